"""Cutting a video into snippets, of each of which the models see one frame."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paracap.features import pictures
from paracap.features.motion import WHOLE_PICTURE, Glance, glances, moving_box
from paracap.features.recipe import Recipe
from paracap.features.schedule import Schedule
from paracap.features.snippets import STILL, Picture, Span
from paracap.results import Box
from paracap.video import Frame, Video

_FEWEST_SNIPPETS = 5  # unless that is more than one a second
_GLANCE_SECONDS, _MOST_GLANCES = 1 / 3, 9  # a snippet; their frames are held until it ends
_SHORTEST = 0.95  # seconds
_GIST_FRAMES, _GIST_SECONDS = 4, 5.0
_USUAL_FRAMES = 30
_STIRRING, _LIVELY = 0.004, 0.01  # shares of the picture in motion


@dataclass(frozen=True)
class Snippet:
    start: float
    time: float
    picture: Picture
    motion: float = 0.0
    moving_box: Box = WHOLE_PICTURE
    after_cut: bool = False


@dataclass(frozen=True)
class Needs:
    """What the one who reads a video's features needs of them. By default, all that the recipe says."""

    spans: Sequence[Span] = ()
    """Each of these gets a frame."""
    times: NDArray[np.float64] | None = None
    """Frames at just these times will do."""
    stride: int | None = None
    """In a steady shot, one frame will do for this many snippets, and for more while they look alike."""


Sampled = tuple[Snippet, Frame, pictures.Sketch]


def even_times(video: Video, recipe: Recipe) -> NDArray[np.float64] | None:
    """The middles of equal snippets, if the recipe wants those: the papers' sampling, and a 3D CNN's."""
    if not (recipe.snippets or recipe.cnn):
        return None
    return _middles(0, video.duration, recipe.snippets or _count(video, recipe.every))


def gist_times(start: float, end: float) -> NDArray[np.float64]:
    """A few evenly spread moments, for a model that sees only their mean."""
    count = max(min(math.ceil(end - start), _GIST_FRAMES), round((end - start) / _GIST_SECONDS), 1)
    return _middles(start, end, count)


def _middles(start: float, end: float, count: int) -> NDArray[np.float64]:
    return start + (np.arange(count) + 0.5) * (end - start) / count


def even_snippets(video: Video, times: NDArray[np.float64]) -> Iterator[Sampled]:
    starts = np.r_[0, (times[:-1] + times[1:]) / 2]
    for start, time, frame in zip(starts, times, video.frames(video.index_at(times)), strict=True):
        sketch = pictures.sketch(frame)
        yield Snippet(start, time, pictures.classify(frame, sketch)), frame, sketch


def follow_motion(video: Video, every: float, events: Sequence[Span] = ()) -> Iterator[Sampled]:
    """Snippets of `every` seconds where things move, and twice that elsewhere.

    One ends early at a cut, and where motion starts or stops. Given events each get a frame.
    """
    length = video.duration / _count(video, every)
    times = np.arange(0, video.duration, max(min(_GLANCE_SECONDS, length), length / _MOST_GLANCES))
    spans = np.array(events).reshape(-1, 2)
    middles = video.index_at(spans.mean(1))
    borders = np.union1d(
        spans, np.minimum(spans[:, 0], video.times[middles])
    )  # an event may lie within a frame
    held: list[Glance] = []
    start, at_rest = 0.0, None
    schedule = Schedule(video, video.index_at(times), middles)
    for glance in glances(video.frames_as_chosen(schedule)):
        schedule.note(glance)
        if held:
            passed = np.searchsorted(borders, [held[-1].frame.time, glance.frame.time], "right")
            if passed[0] < passed[1] or _ends(held, glance, length):
                snippet, frame, sketch = _sampled(start, held, at_rest)
                yield snippet, frame, sketch
                at_rest = sketch if snippet.motion < STILL else None
                start, held = _border(video, held[-1], glance), []
        held.append(glance)
    yield _sampled(start, held, at_rest)


def _count(video: Video, every: float) -> int:
    return max(round(video.duration / every), min(math.ceil(video.duration), _FEWEST_SNIPPETS))


def _ends(held: list[Glance], following: Glance, length: float) -> bool:
    age = following.frame.time - held[0].frame.time
    if following.picture != held[-1].picture or following.after_cut:
        return True
    if age < min(_SHORTEST, length * _SHORTEST):
        return False
    peak = max(glance.motion for glance in held)
    starts = peak < STILL and following.motion > _STIRRING
    stops = peak > _LIVELY and following.motion < STILL
    # With under two frames a second there is no telling motion from cuts.
    lively = peak > _STIRRING or len(held) < 2 * age
    return starts or stops or age > length * (1 if lively else 2) - _GLANCE_SECONDS / 2


def _sampled(start: float, held: list[Glance], at_rest: pictures.Sketch | None) -> Sampled:
    motion = float(np.mean([glance.motion for glance in held]))
    shown = held[len(held) // 2]
    if at_rest is not None and motion >= STILL:  # whatever came may have gone again by the middle
        shown = max(held, key=lambda glance: pictures.changed_cells(at_rest, glance.sketch).sum())
    snippet = Snippet(start, shown.frame.time, shown.picture, motion, moving_box(shown), held[0].after_cut)
    return snippet, shown.frame, shown.sketch


def _border(video: Video, before: Glance, after: Glance) -> float:
    """Between two glances, a cut is at the frame on which the encoder spent far more bytes than usual."""
    if not after.after_cut and after.picture == before.picture:
        return after.frame.time
    first, stop = np.searchsorted(video.times, [before.frame.time, after.frame.time], "right")
    largest = first + video.packet_sizes[first:stop].argmax()
    usual = np.median(video.packet_sizes[max(0, first - _USUAL_FRAMES) : stop])
    return float(video.times[largest]) if video.packet_sizes[largest] > 3 * usual else after.frame.time
