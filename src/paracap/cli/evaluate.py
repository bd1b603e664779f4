"""`paracap evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from rich.table import Table

    from paracap.metrics import Comparison, Scores

_PARAGRAPH_LABELS = {
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr-D",
    "div2": "Div@2",
    "r4": "R@4",
}
_LABELS = {**_PARAGRAPH_LABELS, "soda_c": "SODA_c"}


def evaluate(
    predictions: Path,
    *references: Path,
    protocol: Literal["mart", "vltint"] = "mart",
    dense: bool = False,
    only_predicted: bool = False,
    baseline: Path | None = None,
    meteor: bool = True,
    json: bool = False,
) -> None:
    """Score predicted captions against references.

    Reports BLEU-4, METEOR, ROUGE-L, CIDEr-D, Div@2 and R@4, times 100, with 95% intervals.

    Examples:

        paracap evaluate predictions.json annotator1.json annotator2.json
        paracap evaluate detected.json annotations.json --dense --json
        paracap evaluate new.json references.json --baseline old.json

    Parameters
    ----------
    predictions
        Timed sentences, as `paracap caption --format json` writes them.
    references
        One file for each annotator: paragraphs, annotations or MSR-VTT's layout.
    protocol
        The tokenisation: `mart` keeps only the letters a-z; `vltint` keeps every script and counts full
        stops as words. Their scores are not comparable.
    dense
        Also score detected events: precision, recall and F1 of their times, and SODA_c.
    only_predicted
        Leave out reference videos without a prediction, which otherwise count as empty.
    baseline
        Other predictions to compare with, by a paired bootstrap.
    meteor
        Compute METEOR and SODA_c, which need Java and take most of the time.
    json
        Print one JSON object in place of the table.
    """
    from dataclasses import asdict
    from json import dumps

    from rich.console import Console

    from paracap import metrics

    comparison = None
    if baseline is None:
        scores = metrics.evaluate(
            predictions,
            references,
            protocol=protocol,
            dense=dense,
            only_predicted=only_predicted,
            meteor=meteor,
        )
    else:
        comparison = metrics.compare(
            predictions,
            baseline,
            references,
            protocol=protocol,
            dense=dense,
            only_predicted=only_predicted,
            meteor=meteor,
        )
        scores = comparison.scores

    errors = Console(stderr=True, highlight=False)
    for note in _notes(scores, comparison):
        errors.out(note, style="yellow")

    if json:
        report = asdict(comparison) if comparison else {"scores": asdict(scores)}
        print(dumps(report.pop("scores") | report, indent=2))
    else:
        # Wider than the table can be, so that a row stays one line for grep and in logs.
        Console(width=120).print(_table(scores, comparison))
        print(f"\nVideos scored: {scores.scored_videos:,} of {scores.reference_videos:,}", end="; ")
        print(f"without a prediction: {scores.missing_videos:,}\nSignature: {scores.signature}")


def _notes(scores: "Scores", comparison: "Comparison | None") -> list[str]:
    notes = [f"note: {note}" for note in scores.notes]
    if comparison:
        notes += [f"note: baseline: {note}" for note in comparison.baseline.notes if note not in scores.notes]
    return notes


def _table(scores: "Scores", comparison: "Comparison | None") -> "Table":
    from rich.table import Column, Table

    headings = ["Score", "95% interval"]
    if comparison:
        headings += ["Baseline", "Difference", "95% interval", "p"]
    table = Table("Metric", *(Column(text, justify="right") for text in headings), box=None, pad_edge=False)
    for name, value in _values(scores).items():
        cells = [_number(value), _span(scores.intervals.get(name))]
        if comparison:
            cells.append(_number(_values(comparison.baseline)[name]))
            if difference := comparison.differences.get(name):
                cells += [f"{difference.value:+.2f}", _span(difference.interval), f"{difference.p_value:.3f}"]
        table.add_row(_LABELS.get(name, name.capitalize()), *cells)
    return table


def _values(scores: "Scores") -> dict[str, float | None]:
    return {name: getattr(scores, name) for name in _PARAGRAPH_LABELS} | scores.dense


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f}"


def _span(interval: tuple[float, float] | None) -> str:
    return "" if interval is None else f"{interval[0]:.2f} to {interval[1]:.2f}"
