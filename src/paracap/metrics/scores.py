"""What scoring returns. All scores are on the scale of the papers' tables: 100 times the raw value."""

from dataclasses import dataclass

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Scores:
    """The scores of one set of predictions. A score is None where it was not computed."""

    bleu4: float | None
    meteor: float | None
    rouge_l: float | None
    cider: float | None
    div2: float | None
    r4: float | None
    signature: str
    """The settings and a fingerprint of the references, to be quoted with the scores."""
    reference_videos: int
    missing_videos: int
    """Reference videos without a prediction."""
    scored_videos: int
    dense: dict[str, float | None]
    """If asked for: `precision@0.5`, `recall@0.5`, `f1@0.5` and so on, their means, and `soda_c`."""
    intervals: dict[str, Interval]
    """95% bootstrap intervals, under the names of the scores."""
    notes: tuple[str, ...]
    """Why a score is None, and what else a reader of the scores should know."""


@dataclass(frozen=True, slots=True)
class Difference:
    """The predictions' score less the baseline's."""

    value: float
    interval: Interval
    p_value: float


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two sets of predictions, scored on the same videos."""

    scores: Scores
    baseline: Scores
    differences: dict[str, Difference]
    """For each score that both have."""
