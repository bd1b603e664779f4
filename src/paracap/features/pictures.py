"""What can be told about a frame without a model."""

import numpy as np
from numpy.typing import NDArray

from paracap.features.snippets import Picture

_BLOCK = 4  # pixels a side; averaging them takes out sensor and compression noise


def sketch(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A small, denoised copy of a frame."""
    rows, columns = (side // _BLOCK for side in pixels.shape[:2])
    bands = pixels[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, -1).sum(1, np.float32)
    return bands.reshape(rows, columns, _BLOCK, 3).sum(2) / _BLOCK**2


def looks_same(first: NDArray[np.float32], second: NDArray[np.float32]) -> bool:
    change = abs(first - second)
    return bool(change.mean() < 1 and change.max() < 12)


def classify(sketch: NDArray[np.float32]) -> Picture:
    colours = sketch.reshape(-1, 3)
    if colours.max() < 24 and colours.std(0).max() < 4:
        return Picture.BLACK
    return Picture.BLANK if np.ptp(colours, axis=0).max() < 10 else Picture.VISIBLE
