"""Random corpora must score as they do in the scorers behind the published tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor as TheirMeteor
from pycocoevalcap.rouge.rouge import Rouge

from paracap.metrics import cider_scores, consensus_scores, tokenize
from paracap.metrics.bleu import bleu
from paracap.metrics.meteor import Meteor
from paracap.metrics.rouge import rouge_l

Texts = list[list[str]]
RandomCorpus = Callable[[int], tuple[Texts, list[Texts]]]
seeds = pytest.mark.parametrize("seed", range(25))


def their_scores(scorer: Any, candidates: Texts, references: list[Texts], **options: int) -> list[Any]:
    """The corpus score and the items' scores, times 100."""
    truths = {item: [" ".join(text) for text in texts] for item, texts in enumerate(references)}
    guesses = {item: [" ".join(text)] for item, text in enumerate(candidates)}
    return [100 * np.array(scores) for scores in scorer.compute_score(truths, guesses, **options)]


@seeds
def test_bleu(random_corpus: RandomCorpus, seed: int) -> None:
    corpus = random_corpus(seed)
    expected, _ = their_scores(Bleu(4), *corpus, verbose=0)
    # Without a matching 4-gram, their guard against dividing by zero leaves a trace above our 0.
    ours = bleu(*corpus).value
    assert ours == pytest.approx(expected[3], abs=1e-6 if ours else 2)


@seeds
def test_rouge_l(random_corpus: RandomCorpus, seed: int) -> None:
    corpus = random_corpus(seed)
    assert rouge_l(*corpus).value == pytest.approx(their_scores(Rouge(), *corpus)[0])


@seeds
def test_cider(random_corpus: RandomCorpus, seed: int) -> None:
    corpus = random_corpus(seed)
    assert cider_scores(*corpus) == pytest.approx(their_scores(Cider(), *corpus)[1], abs=1e-9)


@seeds
def test_consensus_is_cider_against_the_others(random_corpus: RandomCorpus, seed: int) -> None:
    _, groups = random_corpus(seed)
    # Scoring each caption against its whole group gives them the same document frequencies as we have.
    # Its match with itself is then taken out: 250 for each n-gram order that has an informative n-gram.
    scores = consensus_scores(groups)
    for item, group in enumerate(groups):
        caption = group[-1]
        with_itself = their_scores(Cider(), [caption] * len(groups), groups)[1][item]
        informative_orders = sum(
            bool(ngrams([caption], order) - set.intersection(*(ngrams(texts, order) for texts in groups)))
            for order in range(1, 5)
        )
        expected = (with_itself * len(group) - 250 * informative_orders) / max(len(group) - 1, 1)
        assert scores[item][-1] == pytest.approx(expected, abs=1e-9)


def ngrams(texts: Texts, order: int) -> set[tuple[str, ...]]:
    return {tuple(text[at : at + order]) for text in texts for at in range(len(text) - order + 1)}


def test_meteor(random_corpus: RandomCorpus, meteor_program: Meteor) -> None:
    theirs = TheirMeteor()
    for seed in range(10):
        candidates, references = random_corpus(seed)
        candidates.append(tokenize("A large number of people are going to take part."))
        references.append([tokenize("Many persons will participate.")])  # paraphrases
        corpus_score, item_scores = their_scores(theirs, candidates, references)
        ours = meteor_program.measure(candidates, references)
        assert ours.value == pytest.approx(corpus_score)
        assert ours.score(ours.statistics) == pytest.approx(item_scores)
