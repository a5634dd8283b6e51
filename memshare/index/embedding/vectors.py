"""Unit vectors, and their stored form: one signed byte a dimension."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)


def pack(vector: Vectors) -> bytes:
    return bytes(np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes())


def unpack(packed: Sequence[bytes]) -> Vectors:
    return unit(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32))
