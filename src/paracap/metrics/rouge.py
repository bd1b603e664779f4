"""ROUGE-L (Lin 2004) as captioning uses it: precision and recall are each maximised over the references."""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.protocols import Tokens
from paracap.metrics.statistics import Metric, f_score, mean_over_videos

BETA = 1.2


def rouge_l(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Metric:
    precision, recall = np.transpose(list(map(_precision_and_recall, candidates, references)))
    return mean_over_videos(100 * f_score(precision, recall, BETA))


def _precision_and_recall(candidate: Tokens, references: Sequence[Tokens]) -> tuple[float, float]:
    common = [_longest_common_subsequence(candidate, reference) for reference in references]
    recalls = (length / max(len(text), 1) for length, text in zip(common, references, strict=True))
    return max(common) / max(len(candidate), 1), max(recalls)


def _longest_common_subsequence(first: Tokens, second: Tokens) -> int:
    """The bit-parallel form of the usual table: a row is an integer whose zero bits mark its steps up."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = all_places = (1 << len(first)) - 1
    for word in second:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & all_places
    return len(first) - row.bit_count()
