"""Which frames of a video are looked at."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paracap.features.cuts import likely_cuts
from paracap.features.recipe import Recipe
from paracap.features.snippets import Span
from paracap.video import Video

_FEWEST_SNIPPETS = 5  # unless that is more than one a second
_LONG_VIDEO = 180.0  # seconds, beyond which decoding would cost more than the backbone
_LONG_REACH = 1.7  # snippets that a long video's frame may move to be a keyframe: 5 s by default


def plan_snippets(
    video: Video, recipe: Recipe, events: Sequence[Span] = ()
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The times of the snippets' frames [n] and their edges [n + 1]. Given events each get a frame."""
    if recipe.snippets:
        edges = np.linspace(0, video.duration, recipe.snippets + 1)
        return (edges[:-1] + edges[1:]) / 2, edges
    times = _spread(video, recipe.every)
    if events:
        starts, ends = np.array(events).T
        missed = np.searchsorted(times, starts) == np.searchsorted(times, ends)
        times = np.union1d(times, (starts + ends)[missed] / 2)
    return times, np.array([0, *likely_cuts(video, times), video.duration])


def _spread(video: Video, every: float) -> NDArray[np.float64]:
    """Evenly spread frames, each moved to a keyframe if one is near: those decode by themselves."""
    count = max(round(video.duration / every), min(math.ceil(video.duration), _FEWEST_SNIPPETS))
    step = video.duration / count
    middles = (np.arange(count) + 0.5) * step
    keys = np.r_[-np.inf, video.times[video.is_key], np.inf]
    after = np.searchsorted(keys, middles)
    nearest = np.where(keys[after] - middles < middles - keys[after - 1], keys[after], keys[after - 1])
    reach = step * (_LONG_REACH if video.duration > _LONG_VIDEO else 0.49)
    chosen = np.where(abs(nearest - middles) <= reach, nearest, video.times[video.index_at(middles)])
    return np.unique(chosen)
