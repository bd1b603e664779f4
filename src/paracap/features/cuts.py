"""Where between two snippets the picture changes: guessed from the packets, or found in the pixels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from paracap.features.snippets import Span
from paracap.video import Video

_PIXEL_BUDGET = 1e9  # about a second of decoding
_THUMBNAIL = (32, 32)


def likely_cuts(video: Video, times: NDArray[np.float64]) -> list[float]:
    """One between each two frames, read from the encoder's effort, at no cost.

    At a cut an encoder either starts a keyframe ahead of schedule or spends a keyframe's bytes.
    """
    keys = np.flatnonzero(video.is_key)
    gaps = np.diff(keys)
    effort = video.packet_sizes.astype(np.float64)
    if len(gaps):
        effort[keys[1:][gaps == gaps.max()]] *= 0.3  # due anyway
    cuts = []
    for (before, after), (first, last) in zip(pairwise(times), pairwise(video.index_at(times)), strict=True):
        between = effort[first + 1 : last + 1]
        cuts.append(video.times[first + 1 + between.argmax()] if len(between) else (before + after) / 2)
    return cuts


def on_exact_cuts(video: Video, times: NDArray[np.float64], events: Sequence[Span]) -> Sequence[Span]:
    """Move each border between events to the sharpest change between the snippets on its two sides.

    If that takes too much decoding, the guesses stand.
    """
    borders = [start for start, _ in events[1:]]
    frames = video.index_at(times)
    stretches = [np.arange(frames[after - 1], frames[after] + 1) for after in np.searchsorted(times, borders)]
    if not stretches or sum(map(len, stretches)) * video.width * video.height > _PIXEL_BUDGET:
        return events
    for number, stretch in enumerate(stretches):
        thumbnails = np.stack(list(video.decode(stretch, _THUMBNAIL))).astype(np.int16)
        changes = abs(np.diff(thumbnails, axis=0)).mean((1, 2, 3))
        borders[number] = (
            float(video.times[stretch[1 + changes.argmax()]]) if len(changes) else borders[number]
        )
    return list(pairwise([0.0, *borders, video.duration]))
