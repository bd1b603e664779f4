"""Which frames get a glance: a few a second, but only keyframes while a view keeps still.

Packet sizes alone cannot tell stillness, since one camera's noise takes more bytes than another's action.
So a view is first watched, and what it takes at rest is the measure for the packets that follow.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from paracap.features.motion import Glance
from paracap.features.snippets import STILL
from paracap.video import Video

Indices = NDArray[np.intp]

_WATCHED_SECONDS = 10
_KEYFRAME_SECONDS = 2.0  # between two glances at rest, at least
_LEEWAY = 1.25  # a second may take this many times the bytes of the busiest one at rest
_RESPONSIVE = 2.0  # if no second at all takes this many times as much, the bitrate may be constant
_NEGLIGIBLE = 0.25  # of a keyframe's bytes; an encoder that is filling a bitrate spends more


class Schedule:
    """Iterate for each keyframe's group of frames, and `note` each glance before asking for many more."""

    def __init__(self, video: Video, usual: Indices, needed: Indices) -> None:
        self._video, self._usual, self._needed = video, np.union1d(usual, needed), np.unique(needed)
        self._loads = np.bincount(video.times.astype(np.intp), video.packet_sizes * ~video.is_key)  # a second
        self._heaviest = self._loads.max()
        self._still_since, self._latest, self._at_rest = 0.0, 0.0, 0.0

    def __iter__(self) -> Iterator[Indices]:
        video, last_key = self._video, -np.inf
        for first, stop in pairwise(np.union1d(np.flatnonzero(video.is_key), [0, len(video.times)])):
            resting = self._rests(first, stop)
            indices = self._needed if resting else self._usual
            indices = indices[slice(*np.searchsorted(indices, [first, stop]))]
            if resting and video.times[first] >= last_key + _KEYFRAME_SECONDS:
                indices, last_key = np.union1d(indices, [first]), video.times[first]
            yield indices

    def note(self, glance: Glance) -> None:
        time = glance.frame.time
        if glance.motion >= STILL or glance.after_cut:
            self._still_since, self._at_rest = time, 0.0
        elif time - self._latest < _KEYFRAME_SECONDS / 2 and time >= self._still_since + 3:
            self._at_rest = max(self._at_rest, self._loads[int(time) - 1])  # that second was watched whole
        self._latest = time

    def _rests(self, first: int, stop: int) -> bool:
        video, at_rest = self._video, self._at_rest
        if not at_rest or self._latest < self._still_since + _WATCHED_SECONDS:
            return False
        if self._heaviest < _RESPONSIVE * at_rest and at_rest > _NEGLIGIBLE * video.packet_sizes[first]:
            return False
        seconds = slice(int(video.times[first]) - 1, int(video.times[stop - 1]) + 2)
        return bool(self._loads[seconds].max() <= _LEEWAY * at_rest)
