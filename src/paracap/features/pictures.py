"""What can be told about a frame without a model."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from paracap.features.snippets import Picture
from paracap.video import Frame

Sketch = NDArray[np.float32]  # [side, side, 3]; each cell averages out its pixels' noise

_SKETCH_SIDE = 64
_FLAT = 4  # levels between the darkest and the brightest cell
_SPECK, _SPECK_SIDE, _FEWEST_SPECKS = 40, 720, 12  # stars and small print vanish in a sketch
_REGIONS, _STIRRED = 8, 18  # a side; levels
_DIM = 96
_KEPT_SIDE = 512


def sketch(frame: Frame) -> Sketch:
    return frame.pixels((_SKETCH_SIDE, _SKETCH_SIDE)).astype(np.float32)


def classify(frame: Frame, sketch: Sketch) -> Picture:
    colours = sketch.reshape(-1, 3).T.copy()
    if np.ptp(colours, axis=1).max() > _FLAT:
        return Picture.VISIBLE
    green = frame.pixels((_SPECK_SIDE, _SPECK_SIDE))[..., 1].astype(np.int16)
    if np.count_nonzero(abs(green - int(colours[1].mean())) > _SPECK) >= _FEWEST_SPECKS:
        return Picture.VISIBLE
    return Picture.BLACK if colours.max() < 24 else Picture.BLANK


def changed_cells(before: Sketch, after: Sketch) -> NDArray[np.bool_]:
    """[side, side]: where the picture differs, for its own brightness and apart from a change of exposure."""
    change = (after - before).reshape(-1, 3).T.copy()
    change -= np.median(change[:, ::7], axis=1, keepdims=True)
    threshold = np.clip(after.mean() / 8, 3, 12)
    return (abs(change).max(0) > threshold).reshape(before.shape[:2])


def looks_same(first: Sketch, second: Sketch) -> bool:
    return bool(abs(first - second).mean() < 2 and not changed_cells(first, second).any())


def looks_alike(first: Sketch, second: Sketch) -> bool:
    """Whether things have at most stirred in their places."""
    change = (first - second).reshape(_REGIONS, -1, _REGIONS, _SKETCH_SIDE // _REGIONS, 3).mean((1, 3))
    return bool(abs(change).max() < _STIRRED)


def colour_change(first: Sketch, second: Sketch) -> float:
    """The share of a coarse histogram that differs: much at a cut, and little for a moving camera."""
    return float(abs(_colour_shares(first) - _colour_shares(second)).sum() / 2)


def _colour_shares(sketch: Sketch) -> NDArray[np.float64]:
    bins = (sketch.reshape(-1, 3).astype(np.uint8) // 43).dot(np.array([36, 6, 1], np.uint8))
    return np.bincount(bins, minlength=216) / len(bins)


def as_jpeg(frame: Frame, width: int, height: int) -> bytes:
    file = io.BytesIO()
    pixels = frame.pixels((min(width, _KEPT_SIDE), min(height, _KEPT_SIDE)))
    Image.fromarray(brightened(pixels)).save(file, "JPEG", quality=88)
    return file.getvalue()


def brightened(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A very dark picture raised to a dim one, in which the models can make things out."""
    peak = int(pixels.max())
    return pixels if not _FLAT < peak < _DIM else (pixels * (_DIM / peak)).astype(np.uint8)
