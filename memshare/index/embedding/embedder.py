"""Turn text into a vector with a prepared model."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from memshare import files
from memshare.index.embedding import tokenizer
from memshare.index.embedding.cache import DESCRIPTION
from memshare.index.embedding.vectors import Vectors, unit

_QUERY_TOKENS = 128


def _open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One text at a time on one thread: nothing is padded, and int8 ranges do not depend on a batch's other texts.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        with ThreadPoolExecutor(1) as thread:  # The two take about as long, and the first prompt waits for both.
            loading = thread.submit(tokenizer.load, folder)
            self._session = _open_session(folder / "model.onnx")
        self._tokenize = loading.result()
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def encode(self, text: str, max_tokens: int) -> Vectors:
        ids = self._tokenize(text)
        if len(ids) > max_tokens:
            ids = ids[: max_tokens - 1] + ids[-1:]  # The last token closes the sequence.
        tokens = np.array([ids], dtype=np.int64)
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        return unit(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])


class TorchEncoder:
    """Runs a model that could not be exported to ONNX."""

    def __init__(self, folder: Path) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
        self._lock = threading.Lock()  # Its tokenizer changes its own settings on each call.

    def encode(self, text: str, _max_tokens: int) -> Vectors:
        with self._lock:
            return unit(self._model.encode(text, prompt="", show_progress_bar=False))


class Embedder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._description = orjson.loads((folder / DESCRIPTION).read_bytes())
        self._encoder = OnnxEncoder(folder) if self._description["runtime"] == "onnx" else TorchEncoder(folder)
        self.fingerprint = f"{folder.name}:{self._description['runtime']}"

    def query(self, text: str) -> Vectors:
        max_tokens = min(_QUERY_TOKENS, self._description["max_tokens"])
        return self._encoder.encode(self._description["query_prefix"] + text, max_tokens)

    def passage(self, text: str) -> Vectors:
        return self._encoder.encode(self._description["passage_prefix"] + text, self._description["max_tokens"])

    def cached(self, embed: Callable[[str], Vectors], texts: Sequence[str]) -> Vectors:
        """Return the vectors of texts that every start needs. They are kept beside the model, so pass no user's."""
        path = self.folder / f"vectors-{hashlib.sha256(orjson.dumps(texts)).hexdigest()[:12]}"
        with suppress(OSError, ValueError):
            return np.fromfile(path, np.float32).reshape(len(texts), -1)
        matrix = np.array([embed(text) for text in texts])
        with suppress(OSError):  # The cache folder may be read-only.
            files.replace(path, matrix.tobytes())
        return matrix
