"""HDR to ordinary sRGB-like pixels, after ITU-R BT.2100 and BT.2408.

swscale has a conversion of its own, but it takes seconds to set up for each video.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc
from numpy.typing import NDArray

_WHITE_NITS = 203  # a sheet of paper in HDR, which becomes ordinary white
_KNEE = 0.75  # light above this share of white is squeezed in, so that highlights are not cut off
_DISPLAY_GAMMA = 2.4
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def _pq_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2  # on a display of 1000 nits


HDR_TRANSFERS: dict[int, Callable[[NDArray[np.float64]], NDArray[np.float64]]] = {
    ColorTrc.SMPTE2084: _pq_nits,
    ColorTrc.ARIB_STD_B67: _hlg_nits,
}


def tone_map(pixels: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    light = _light_table(transfer)[pixels]  # H x W x 3, with white at 1
    if primaries != ColorPrimaries.BT709:
        light = np.maximum(np.einsum("hwc,rc->hwr", light, _BT2020_TO_BT709), 0)
    # One gain for the three channels keeps the hue.
    peak = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    excess = (peak - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
    return np.rint(255 * light ** (1 / _DISPLAY_GAMMA)).astype(np.uint8)


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    return (HDR_TRANSFERS[transfer](np.linspace(0, 1, 2**16)) / _WHITE_NITS).astype(np.float32)
