"""A long video is read in stretches, so that its first sentences need not wait for its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, pairwise

import numpy as np

from paracap.features.snippets import Features
from paracap.video import Video

_FIRST, _LONGEST, _SHORTEST_LAST = 20.0, 480.0, 90.0  # seconds; a long one fills a model's batches better
_BY_AGENT = ("agents", "boxes")
_BY_SNIPPET = [field.name for field in fields(Features) if field.name not in ("edges", "captions", "timed")]


@dataclass(frozen=True)
class Stretch:
    features: Features
    duration: float
    """Of the whole video."""
    video: Video | None = None
    """None for stored features."""

    @property
    def is_last(self) -> bool:
        return self.features.duration == self.duration


def horizons(duration: float) -> list[float]:
    """A new stretch begins with the first snippet that starts at or after each of these times."""
    times, time = [], _FIRST
    while time + _SHORTEST_LAST < duration:
        times.append(time)
        time += min(time + _FIRST, _LONGEST)
    return times


def in_stretches(features: Features) -> Iterator[Stretch]:
    rows = np.union1d(
        np.searchsorted(features.edges[:-1], horizons(features.duration)), [0, len(features.times)]
    )
    return (Stretch(cut(features, first, stop), features.duration) for first, stop in pairwise(rows))


def cut(features: Features, first: int, stop: int) -> Features:
    """Some of the snippets, which keep their times."""
    counts = np.zeros(0, int) if features.agent_counts is None else features.agent_counts
    agents = slice(counts[:first].sum(), counts[:stop].sum())
    parts = {
        name: values[agents if name in _BY_AGENT else slice(first, stop)]
        for name in _BY_SNIPPET
        if (values := getattr(features, name)) is not None
    }
    return replace(features, edges=features.edges[first : stop + 1], **parts)


def joined(stretches: Sequence[Features]) -> Features:
    first, parts = stretches[0], {}
    for name in _BY_SNIPPET:
        values = [getattr(stretch, name) for stretch in stretches]
        if values[0] is not None:
            parts[name] = list(chain(*values)) if isinstance(values[0], list) else np.concatenate(values)
    edges = np.concatenate([first.edges[:1], *(stretch.edges[1:] for stretch in stretches)])
    return replace(first, edges=edges, **parts)  # type: ignore[arg-type]
