"""Finding a video's events.

Blank screens and a fixed camera's idle stretches are set apart first. In the rest, the two neighbours that
are most alike are joined, again and again, until the sentences would come at a pace fit for reading. So
change is judged against the video's own: a quiet film is split at its gestures, a busy one at its scenes.

Distances are one minus the cosine of centred embeddings: about 0.1 within a shot, and 0.9 between
unrelated videos.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from paracap.features.snippets import STILL, Features, Picture, Span

Floats = NDArray[np.float64]

SHORTEST = 1.0  # seconds
_SHORTEST_BLANK = 2.0  # a shorter one is a transition
_SHORTEST_IDLE, _LONG_IDLE = 3.0, 10.0
_SAME_VIEW, _VISITOR = 0.08, 0.18  # distances
_VIEWS_REMEMBERED = 4
_RESTLESS = 0.02  # the share of the picture that leaves, rain or noise may keep in motion

# Seconds an event, by the video's: people want every step of a short one, and the gist of a long one.
_PACE = ([45, 100, 600], [6.3, 13, 15])
_ALIKE = 0.025  # neighbours as close as this are joined at any pace
_DISTINCT = 3.0  # and those whose joining loses this much squared distance times seconds, at none
_NEW_SCENE, _NEW_SUBJECT = 0.6, 0.8  # distances
_SHORTEST_SCENE = 2.5  # seconds
_UNCENTRED_SCALE = 2.6  # raw embeddings share a large mean, which shrinks their distances by this


class Activity(Enum):
    SOME = auto()
    IDLE = auto()
    """Nothing moves in a view in which, at other times, something does."""
    IDLE_AGAIN = auto()
    """The same, and the view is that of the last idle event."""


def detect_events(
    features: Features,
    mean_picture: NDArray[np.float32],
    detail: float = 1.0,
    slide_changes: Sequence[float] = (),
    duration: float | None = None,
) -> dict[Span, Activity]:
    """Events that cover the features in order, without gaps. More `detail` gives more of them.

    The features may be a part of a video of this `duration`.
    """
    vectors = features.environment if features.embedding is None else features.embedding - mean_picture
    vectors, seconds = _unit(vectors.astype(np.float64)), np.diff(features.edges)
    blank = (
        np.zeros(len(seconds), bool) if features.pictures is None else features.pictures != Picture.VISIBLE
    )
    apart = {run: Activity.SOME for run in _runs(blank) if seconds[run].sum() >= _SHORTEST_BLANK}
    apart |= _idle_runs(features, vectors, blank)

    pace = _pace(duration or features.duration, detail)
    sensitivity = detail * (1 if mean_picture.any() else _UNCENTRED_SCALE)
    starts = {run.start: activity for run, activity in apart.items()}
    rest = np.ones(len(seconds), bool)
    for run in apart:
        rest[run] = False
    for run in _runs(rest):
        if seconds[run].sum() >= SHORTEST or not apart:  # or else a neighbour takes it
            pieces = [_Piece.of(row, seconds[row], None if blank[row] else vectors[row]) for row in run]
            joined = _join_alike(pieces, round(seconds[run].sum() / pace), sensitivity)
            starts |= dict.fromkeys(joined, Activity.SOME)
    rows = sorted(starts)
    times = dict(zip(features.edges[[0, *rows[1:]]].tolist(), map(starts.__getitem__, rows), strict=True))
    times = _with_slides(times, slide_changes, features.duration)
    return {span: times[span[0]] for span in pairwise([*sorted(times), features.duration])}


def snippets_a_frame(duration: float, detail: float) -> int:
    """Longer events need no more frames than those of a short video have."""
    return max(1, round(_pace(duration, detail) / _pace(0, 1)))


def _pace(duration: float, detail: float) -> float:
    return float(np.interp(duration, *_PACE)) / detail


def _with_slides(
    starts: dict[float, Activity], changes: Sequence[float], duration: float
) -> dict[float, Activity]:
    """Slides look alike, so their text tells them apart. A change replaces any border that is too near it."""
    slides = [min(starts)]
    for time in sorted(changes):
        if slides[-1] + SHORTEST <= time <= duration - SHORTEST:
            slides.append(time)
    near = np.array(slides[1:])
    kept = {time: kind for time, kind in starts.items() if (abs(near - time) >= SHORTEST).all()}
    return kept | dict.fromkeys(slides[1:], Activity.SOME)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _runs(marks: NDArray) -> Iterator[range]:
    """The runs of equal marks, other than zero."""
    for mark, rows in groupby(range(len(marks)), marks.__getitem__):
        if mark:
            first, *others = rows
            yield range(first, first + len(others) + 1)


def _idle_runs(features: Features, vectors: Floats, blank: NDArray[np.bool_]) -> dict[range, Activity]:
    """Stills of one view that motion leads into or out of, if they are long or the view comes back.

    Cuts lead to slides and photographs, so those are not idle.
    """
    if features.motion is None or features.cuts is None or blank.all():
        return {}
    motion, seconds = features.motion, np.diff(features.edges)
    usual = np.quantile(motion[~blank], 0.1)
    still = ~blank & (motion < max(STILL, min(2 * usual, motion.max() / 10, _RESTLESS)))
    # For each border, whether motion flows across it.
    flows = np.r_[False, (still[1:] != still[:-1]) & ~(blank[1:] | blank[:-1] | features.cuts[1:]), False]
    views = np.cumsum(np.r_[True, 1 - np.einsum("ij,ij->i", vectors[1:], vectors[:-1]) > _SAME_VIEW])
    runs = [
        run
        for run in _runs(still * views)
        if seconds[run].sum() >= _SHORTEST_IDLE
        and (flows[[run.start, run.stop]].any() or len(run) == len(still))
    ]
    looks = [_unit(seconds[run] @ vectors[run]) for run in runs]
    idle: dict[range, Activity] = {}
    for place, run in enumerate(runs):
        nearby = range(max(0, place - _VIEWS_REMEMBERED), min(place + _VIEWS_REMEMBERED + 1, len(runs)))
        alike = [other for other in nearby if other != place and 1 - looks[other] @ looks[place] < _SAME_VIEW]
        around = vectors[runs[nearby[0]].start : runs[nearby[-1]].stop]
        # Someone who is there throughout, and keeps still now and then, makes no visits.
        if (alike and 1 - (around @ looks[place]).min() > _VISITOR) or seconds[run].sum() >= _LONG_IDLE:
            is_known = bool(idle) and next(reversed(idle)) in (runs[other] for other in alike)
            idle[run] = Activity.IDLE_AGAIN if is_known else Activity.IDLE
    return idle


@dataclass(frozen=True)
class _Piece:
    """Consecutive snippets."""

    rows: range
    seconds: float
    shown: float  # the seconds that are not blank
    total: Floats | float  # of each snippet's vector times its seconds

    @classmethod
    def of(cls, row: int, seconds: float, vector: Floats | None) -> "_Piece":
        if vector is None:
            return cls(range(row, row + 1), seconds, 0.0, 0.0)
        return cls(range(row, row + 1), seconds, seconds, vector * seconds)

    def __add__(self, later: "_Piece") -> "_Piece":
        rows = range(self.rows.start, later.rows.stop)
        return _Piece(rows, self.seconds + later.seconds, self.shown + later.shown, self.total + later.total)


def _join_alike(pieces: list[_Piece], wanted: int, sensitivity: float) -> list[int]:
    """Join neighbours, much as Ward's clustering does. Gives the first row of each piece that is left."""
    starting, ending = {p.rows.start: p for p in pieces}, {p.rows.stop: p for p in pieces}

    def rank(border: int) -> tuple[bool, float, bool, int]:
        """Whether joining here is optional, how late its turn comes, whether it loses too much, and where."""
        before, after = ending[border], starting[border]
        if not (before.shown and after.shown):
            return False, 0.0, False, border
        means = np.array([before.total / before.shown, after.total / after.shown])
        gap, distance = sensitivity * np.square(np.diff(means, axis=0)).sum(), 1 - _unit(means).prod(0).sum()
        loss, shorter = gap / (1 / before.shown + 1 / after.shown), min(before.seconds, after.seconds)
        if shorter < SHORTEST or gap / 2 <= _ALIKE:
            return False, gap, False, border
        # Short pieces go first, or odd moments would stand between very long events; but not across scenes.
        turn = np.sqrt(gap) * before.shown * after.shown * (1 + (distance / _NEW_SCENE) ** 8)
        is_new_subject = distance * min(sensitivity, 1) > _NEW_SUBJECT and shorter >= _SHORTEST_SCENE
        return True, turn, loss > _DISTINCT or is_new_subject, border

    queue = sorted(map(rank, starting.keys() & ending.keys()))
    while queue:
        optional, _, distinct, border = entry = heapq.heappop(queue)
        if border not in starting or entry != rank(border):  # a side has grown since
            continue
        if optional and (len(starting) <= wanted or distinct):
            continue
        both = ending.pop(border) + starting.pop(border)
        starting[both.rows.start] = ending[both.rows.stop] = both
        for outer in (both.rows.start, both.rows.stop):
            if outer in starting and outer in ending:
                heapq.heappush(queue, rank(outer))
    return list(starting)
