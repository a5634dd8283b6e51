"""Turn text into token ids for an exported model.

The `tokenizers` library runs any model's tokenizer, but needs 280 MB and a second to load a multilingual vocabulary.
SentencePiece needs a fraction of both, so it is used where the model ships its file and the two are seen to agree.
"""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from sentencepiece import SentencePieceProcessor

_GENERAL = "tokenizer.json"
_PIECES = "pieces.model"
_PIECE_IDS = "piece-ids.npy"  # The model's id for each piece, then for its opening and closing tokens.


def load(folder: Path) -> Callable[[str], list[int]]:
    if not (folder / _PIECES).exists():
        tokenizer = _general(folder)
        return lambda text: tokenizer.encode(text).ids
    pieces = SentencePieceProcessor(model_file=str(folder / _PIECES))
    ids = np.load(folder / _PIECE_IDS)
    return lambda text: ids[[-2, *pieces.encode(text), -1]].tolist()


def save(definition: str, source: Path, target: Path, checks: Sequence[str]) -> None:
    """Write the tokenizer's files. `definition` is its JSON, and `source` the folder with the model's own files."""
    (target / _GENERAL).write_bytes(orjson.dumps({**orjson.loads(definition), "padding": None, "truncation": None}))
    tokenizer = _general(target)
    frame = tokenizer.encode("").ids
    pieces_file = next(source.glob("*.model"), None)
    if pieces_file is None or len(frame) != 2:
        return
    pieces = SentencePieceProcessor(model_file=str(pieces_file))
    ids = [tokenizer.token_to_id(pieces.id_to_piece(number)) or 0 for number in range(pieces.get_piece_size())]
    np.save(target / _PIECE_IDS, np.array(ids + frame, dtype=np.int32))
    shutil.copyfile(pieces_file, target / _PIECES)
    encode = load(target)
    if any(encode(text) != tokenizer.encode(text).ids for text in checks):
        (target / _PIECES).unlink()


def _general(folder: Path) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(folder / _GENERAL))
