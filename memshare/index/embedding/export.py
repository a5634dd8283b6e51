"""Export a sentence-transformers model to int8 ONNX, and check it. Run this module with SOURCE and TARGET."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from memshare.index.embedding import telemetry  # noqa: F401 (switches telemetry off, so it must come before the libraries)

# isort: split
import numpy as np
import orjson
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sentence_transformers import SentenceTransformer

from memshare.index.embedding import tokenizer
from memshare.index.embedding.cache import DESCRIPTION
from memshare.index.embedding.embedder import OnnxEncoder

_LEAST_AGREEMENT = 0.95
# These differ in length from the traced example, since a trace can fix a length by mistake.
_CHECKS = (
    "ok",
    "支付回调被处理了两次",
    "The provider retries a callback when `handleWebhook` is slow, so the same order is inserted twice.\n" * 4
    + "Ｏｋ 🙂",
)


class _WholeModel(torch.nn.Module):  # type: ignore[misc]
    """Puts pooling and any dense layers into the graph, so the server need not know which the model has."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model({"input_ids": input_ids, "attention_mask": attention_mask})["sentence_embedding"]


def main(source: str, target: Path) -> None:
    model = SentenceTransformer(source, device="cpu").float().eval()
    max_tokens = min(model.max_seq_length or 256, 256)
    try:
        agreement = _export(model, Path(source), target, max_tokens)
    except Exception:  # Architectures fail to export in many ways, and all of them can still run on torch.
        agreement = 0.0
    if needs_torch := not agreement >= _LEAST_AGREEMENT:
        shutil.rmtree(target, ignore_errors=True)
        model.save(str(target))
    description = {
        "runtime": "torch" if needs_torch else "onnx",
        "agreement": agreement,
        "max_tokens": max_tokens,
        "query_prefix": model.prompts.get("query") or "",
        "passage_prefix": model.prompts.get("document") or model.prompts.get("passage") or "",
    }
    (target / DESCRIPTION).write_bytes(orjson.dumps(description))


def _export(model: Any, source: Path, target: Path, max_tokens: int) -> float:
    """Export the model, and return the lowest cosine between its vectors and the original's."""
    target.mkdir()
    example = model.tokenizer(["An example of a sentence to trace."], return_tensors="pt")
    inputs = ["input_ids", "attention_mask"]
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        full_size = f"{scratch}/model.onnx"
        torch.onnx.export(
            _WholeModel(model).eval(),
            tuple(example[name] for name in inputs),
            full_size,
            input_names=inputs,
            output_names=["vector"],
            dynamic_axes={name: {1: "tokens"} for name in inputs},
            opset_version=17,
            dynamo=False,
        )
        # Without reduce_range, products overflow on x86 processors that lack VNNI, and the vectors are noise.
        # Weights in a file of their own are mapped, not read, so only the words in use take memory.
        quantize_dynamic(
            full_size,
            target / "model.onnx",
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
            use_external_data_format=True,
        )
    tokenizer.save(model.tokenizer.backend_tokenizer.to_str(), source, target, _CHECKS)
    encoder = OnnxEncoder(target)
    expected = model.encode(list(_CHECKS), prompt="", normalize_embeddings=True)
    cosines = [encoder.encode(text, max_tokens) @ vector for text, vector in zip(_CHECKS, expected, strict=True)]
    return float(np.min(cosines))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
