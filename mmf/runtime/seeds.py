"""Random generators named for their purpose."""

import zlib

import numpy as np


def seeded(seed: int, *labels: object) -> np.random.Generator:
    """A generator that depends on what it is for, not on what was drawn before it.

    Bytes count in full; any other label counts by the checksum of its text.
    """
    entropy = [seed]
    for label in labels:
        entropy += label if isinstance(label, bytes) else [zlib.crc32(str(label).encode(errors="replace"))]
    return np.random.default_rng(entropy)
