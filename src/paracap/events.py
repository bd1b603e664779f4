"""Finding the events of a video: change points in its snippets' embeddings."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from paracap.features.snippets import Features, Picture

_PENALTY = 1.2
_SHORTEST = 5.0
_LONGEST = 400  # snippets; bounds the search, so that it is linear in the video's length
_SHORTEST_BLANK = 2.0  # seconds; a shorter one is a transition


def detect_events(features: Features, detail: float = 1.0) -> list[tuple[float, float]]:
    """Spans that cover the video in order, without gaps. More `detail` gives more of them."""
    vectors = (features.environment if features.embedding is None else features.embedding).astype(np.float64)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    blank = (
        np.zeros(len(vectors), bool) if features.pictures is None else features.pictures != Picture.VISIBLE
    )
    edges = features.edges

    runs = [0, *(np.flatnonzero(np.diff(blank)) + 1), len(blank)]
    stops = {0, len(blank)}
    for first, stop in pairwise(runs):
        if blank[first] and edges[stop] - edges[first] >= _SHORTEST_BLANK:
            stops |= {first, stop}
    cuts = set(stops)
    for first, stop in pairwise(sorted(stops)):
        weights = np.diff(edges[first : stop + 1]) * ~blank[first:stop]
        cuts |= {
            first + cut
            for cut in _change_points(vectors[first:stop], weights, _PENALTY / detail, _SHORTEST / detail)
        }
    return [(float(edges[first]), float(edges[stop])) for first, stop in pairwise(sorted(cuts))]


def _change_points(vectors: NDArray, weights: NDArray, penalty: float, shortest: float) -> list[int]:
    return []
