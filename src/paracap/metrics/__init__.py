"""Scores for predicted paragraphs. Nothing here imports torch."""

from paracap.metrics.cider import cider_scores, consensus_scores
from paracap.metrics.evaluation import compare, evaluate
from paracap.metrics.protocols import Protocol, tokenize
from paracap.metrics.scores import Comparison, Difference, Scores

__all__ = [
    "Comparison",
    "Difference",
    "Protocol",
    "Scores",
    "cider_scores",
    "compare",
    "consensus_scores",
    "evaluate",
    "tokenize",
]
