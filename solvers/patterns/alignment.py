"""Arrays that start on a cache line."""

import numpy as np
from numpy.typing import NDArray


def aligned_zeros(size: int) -> NDArray[np.uint8]:
    """Bytes that start on a cache line. The system commits only the pages that get used."""
    block = np.zeros(size + 64, np.uint8)
    start = -block.ctypes.data % 64
    return block[start : start + size]
