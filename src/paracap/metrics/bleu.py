"""Corpus BLEU-4 (Papineni et al. 2002): closest reference length, no smoothing."""

from collections.abc import Sequence

import numpy as np

from paracap.metrics.ngrams import MAX_ORDER, CandidateCorpus
from paracap.metrics.protocols import Tokens
from paracap.metrics.statistics import Floats, Metric, ratio


def bleu(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Metric:
    corpus = CandidateCorpus(candidates, references)
    matches = []
    for counts in corpus.ngram_counts():
        most_in_a_reference = np.zeros_like(counts.count)
        np.maximum.at(most_in_a_reference, counts.slot, counts.count * corpus.is_reference[counts.text])
        clipped = np.minimum(counts.count, most_in_a_reference[counts.slot])
        matches.append(np.bincount(counts.text, clipped, minlength=len(corpus.lengths))[corpus.group_starts])
    attempts = [np.maximum(corpus.lengths[corpus.group_starts] - offset, 0) for offset in range(MAX_ORDER)]
    reference_lengths = list(map(_closest_length, candidates, references))
    return Metric(np.column_stack([*matches, *attempts, reference_lengths]).astype(np.float64), _score)


def _closest_length(candidate: Tokens, references: Sequence[Tokens]) -> int:
    return min(map(len, references), key=lambda length: (abs(length - len(candidate)), length))


def _score(sums: Floats) -> Floats:
    matches, attempts = sums[..., :MAX_ORDER], sums[..., MAX_ORDER:-1]
    length, reference_length = attempts[..., 0], sums[..., -1]
    brevity = np.exp(np.minimum(0, 1 - ratio(reference_length, length)))
    return 100 * brevity * ratio(matches, attempts).prod(axis=-1) ** (1 / MAX_ORDER)
