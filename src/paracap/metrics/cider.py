"""CIDEr-D (Vedantam et al. 2015), on the scale of the papers' tables: 100 times pycocoevalcap's value."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from paracap.metrics.ngrams import MAX_ORDER, CandidateCorpus, Corpus
from paracap.metrics.protocols import Tokens
from paracap.metrics.statistics import Floats, Integers, ratio

LENGTH_SIGMA = 6.0
SCALE = 1000.0  # CIDEr-D's own factor of 10, and the tables' 100


def cider_scores(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> Floats:
    """Each candidate's CIDEr-D against its references, with document frequencies from `references`.

    With a single item every n-gram occurs in every document, so the score is 0 whatever the words.
    """
    corpus = CandidateCorpus(candidates, references)
    return _score(corpus, ~corpus.is_reference, corpus.is_reference)[corpus.group_starts]


def consensus_scores(groups: Sequence[Sequence[Tokens]]) -> list[Floats]:
    """Each caption's CIDEr-D against the others of its group, with document frequencies over groups.

    A caption that is alone in its group scores 0.
    """
    corpus = Corpus(groups)
    every_text = np.ones(len(corpus.lengths), dtype=np.bool_)
    return np.split(_score(corpus, every_text, every_text), np.cumsum(corpus.group_sizes))[:-1]


def _score(corpus: Corpus, is_candidate: NDArray[np.bool_], is_reference: NDArray[np.bool_]) -> Floats:
    """The score of each candidate text against the reference texts of its group, itself excepted."""
    texts, groups = len(corpus.lengths), len(corpus.group_sizes)
    similarity = np.zeros(texts)
    for counts in corpus.ngram_counts():
        candidates = np.flatnonzero(is_candidate[counts.text])
        references = np.flatnonzero(is_reference[counts.text])

        once_per_group = references[np.diff(counts.slot[references], prepend=-1) != 0]
        documents = np.bincount(counts.ngram[once_per_group], minlength=len(counts.ngram))
        weight = counts.count * np.log(groups / np.maximum(documents[counts.ngram], 1))
        norm = np.sqrt(np.bincount(counts.text, weight**2, minlength=texts))

        ours, theirs = _matches(counts.slot, candidates, references)
        candidate, reference = counts.text[ours], counts.text[theirs]
        clipped = np.minimum(weight[ours], weight[theirs]) * weight[theirs]
        cosine = ratio(clipped, norm[candidate] * norm[reference])
        length_gap = corpus.lengths[candidate] - corpus.lengths[reference]
        penalty = np.exp(-(length_gap**2) / (2 * LENGTH_SIGMA**2))
        similarity += np.bincount(candidate, cosine * penalty, minlength=texts)

    references_in_group = np.bincount(corpus.group_of_text[is_reference], minlength=groups)
    return SCALE / MAX_ORDER * ratio(similarity, references_in_group[corpus.group_of_text] - is_reference)


def _matches(slot: Integers, candidates: Integers, references: Integers) -> tuple[Integers, Integers]:
    """Every pair of a candidate entry and another, reference entry in the same slot."""
    slot_sizes = np.bincount(slot[references], minlength=len(slot))
    partners = slot_sizes[slot[candidates]]
    # Slots ascend, so a candidate's partners are the run of references that ends where its slot ends.
    shift = np.cumsum(slot_sizes)[slot[candidates]] - np.cumsum(partners)
    ours = np.repeat(candidates, partners)
    theirs = references[np.arange(len(ours)) + np.repeat(shift, partners)]
    distinct = ours != theirs
    return ours[distinct], theirs[distinct]
