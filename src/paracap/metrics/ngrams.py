"""N-gram counts of a whole corpus as flat arrays, which BLEU and CIDEr reduce without a loop over texts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from paracap.metrics.protocols import Tokens
from paracap.metrics.statistics import Integers

MAX_ORDER = 4


@dataclass(frozen=True, slots=True)
class NgramCounts:
    """One entry for each distinct n-gram of each text, sorted by n-gram and then by text."""

    text: Integers
    ngram: Integers
    count: Integers
    slot: Integers
    """Ascending; the same for entries that can match: one n-gram in the texts of one group."""


class Corpus:
    """Groups of texts that describe the same thing. Texts are numbered through all the groups."""

    def __init__(self, groups: Sequence[Sequence[Tokens]]) -> None:
        texts = list(chain.from_iterable(groups))
        vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
        self.words = np.fromiter(map(vocabulary.__getitem__, chain.from_iterable(texts)), np.int64)
        self.lengths = np.fromiter(map(len, texts), np.int64)
        self.group_sizes = np.fromiter(map(len, groups), np.int64)
        self.group_starts = np.cumsum(self.group_sizes) - self.group_sizes
        self.group_of_text = np.repeat(np.arange(len(groups)), self.group_sizes)

    def ngram_counts(self) -> Iterator[NgramCounts]:
        """The counts of 1-grams, 2-grams and so on up to `MAX_ORDER`."""
        text_of_word = np.repeat(np.arange(len(self.lengths)), self.lengths)
        text_ends = np.cumsum(self.lengths)[text_of_word]
        starts, ngrams = np.arange(len(self.words)), self.words
        yield self._count(ngrams, text_of_word)
        for offset in range(1, MAX_ORDER):
            fits = starts + offset < text_ends[starts]
            starts = starts[fits]
            # An n-gram is a shorter one and a word. Numbering them afresh keeps the product within 64 bits.
            pairs = ngrams[fits] * len(self.words) + self.words[starts + offset]
            ngrams = np.unique(pairs, return_inverse=True)[1]
            yield self._count(ngrams, text_of_word[starts])

    def _count(self, ngrams: Integers, texts: Integers) -> NgramCounts:
        pairs, counts = np.unique(ngrams * len(self.lengths) + texts, return_counts=True)
        ngram, text = np.divmod(pairs, len(self.lengths))
        opens_slot = np.diff(ngram * len(self.group_sizes) + self.group_of_text[text], prepend=-1) != 0
        return NgramCounts(text, ngram, counts, slot=np.cumsum(opens_slot) - 1)


class CandidateCorpus(Corpus):
    """A corpus in which each group is one candidate followed by its references."""

    def __init__(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> None:
        super().__init__([(text, *others) for text, others in zip(candidates, references, strict=True)])
        self.is_reference = np.ones(len(self.lengths), dtype=np.bool_)
        self.is_reference[self.group_starts] = False
