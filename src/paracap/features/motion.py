"""Glances: a few cheap looks a second, which tell what moves and where the cuts are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paracap.features import pictures
from paracap.features.snippets import Picture
from paracap.results import Box
from paracap.video import Frame

WHOLE_PICTURE: Box = (0.0, 0.0, 1.0, 1.0)

_SPIKE = 2.5  # a cut changes this many times as much as the steps before and after it
_CUT_CELLS = 0.02  # a keyframe that only renews a still picture changes fewer
_CUT_LEVELS, _CUT_COLOURS = 2.0, 0.15  # and at least this, in mean levels or in the share of colours


@dataclass(frozen=True)
class Glance:
    frame: Frame
    sketch: pictures.Sketch
    picture: Picture
    motion: float
    """The share of the picture that changes both before and after it. So a cut is no motion."""
    changed: NDArray[np.bool_]
    after_cut: bool


class _Step(NamedTuple):
    """From one frame to the next."""

    changed: NDArray[np.bool_]
    levels: float = 0.0
    colours: float = 0.0


def glances(frames: Iterable[Frame]) -> Iterator[Glance]:
    earlier = None
    for (frame, sketch, step), (*_, later) in pairwise(chain(_steps(frames), [(None, None, None)])):
        assert frame is not None and sketch is not None and step is not None
        earlier, later = earlier or step, later or step
        jumps = step.levels > max(_CUT_LEVELS, _SPIKE * earlier.levels, _SPIKE * later.levels)
        recolours = step.colours > max(_CUT_COLOURS, _SPIKE * earlier.colours, _SPIKE * later.colours)
        yield Glance(
            frame,
            sketch,
            pictures.classify(frame, sketch),
            float(min(step.changed.mean(), later.changed.mean())),
            step.changed | later.changed,
            (jumps or recolours) and bool(step.changed.mean() > _CUT_CELLS),
        )
        earlier = step


def _steps(frames: Iterable[Frame]) -> Iterator[tuple[Frame, pictures.Sketch, _Step]]:
    """Each frame, with the step that leads to it."""
    last = None
    for frame in frames:
        sketch = pictures.sketch(frame)
        last = sketch if last is None else last
        levels = float(abs(sketch - last).mean())
        yield (
            frame,
            sketch,
            _Step(pictures.changed_cells(last, sketch), levels, pictures.colour_change(last, sketch)),
        )
        last = sketch


def moving_box(glance: Glance) -> Box:
    """Around most of what moves; the whole picture if nothing does."""
    if not glance.motion:
        return WHOLE_PICTURE
    rows, columns = np.nonzero(glance.changed)
    (left, top), (right, bottom) = np.quantile([columns, rows], [0.04, 0.96], axis=1)
    side = len(glance.changed)
    return left / side, top / side, (right + 1) / side, (bottom + 1) / side
