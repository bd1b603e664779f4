"""Scores for predicted paragraphs. Nothing here imports torch."""

from paracap.metrics.cider import cider_scores, consensus_scores
from paracap.metrics.protocols import Protocol, tokenize

__all__ = ["Protocol", "cider_scores", "consensus_scores", "tokenize"]
