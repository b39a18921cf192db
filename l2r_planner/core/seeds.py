"""Independent random streams, so that a resumed run draws what an unbroken one would."""

import zlib

import numpy as np


def stream(purpose: str, *keys: int) -> np.random.Generator:
    """The same generator for the same purpose and keys, whatever was drawn elsewhere."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *keys])
