"""Time paracap's scoring beside pycocoevalcap's, in one run on the same files.

    python benchmarks/scoring.py predictions.json annotator1.json annotator2.json

Both sides are timed from the files to the scores, with the same reader and tokeniser. paracap's time also
covers Div@2, R@4 and the bootstrap intervals, which pycocoevalcap does not have.
"""

import statistics
import time
from pathlib import Path

import cyclopts
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from paracap.metrics import Protocol, evaluate
from paracap.metrics.inputs import load_predictions, load_references, sentences_of
from paracap.metrics.protocols import tokenize_prediction


def with_paracap(
    predictions: Path, references: tuple[Path, ...], protocol: Protocol, meteor: bool
) -> dict[str, float]:
    scores = evaluate(predictions, references, protocol=protocol, meteor=meteor)
    values = {name: getattr(scores, name) for name in ("bleu4", "meteor", "rouge_l", "cider")}
    return {name: value for name, value in values.items() if value is not None}


def with_pycocoevalcap(
    predictions: Path, references: tuple[Path, ...], protocol: Protocol, meteor: bool
) -> dict[str, float]:
    loaded = load_references(references, protocol, dense=False)
    events = load_predictions(predictions, loaded).events
    truths = {video: [" ".join(tokens) for tokens in texts] for video, texts in loaded.paragraphs.items()}
    guesses = {
        video: [" ".join(tokenize_prediction(sentences_of(events.get(video, ())), protocol))]
        for video in truths
    }
    scores = {"bleu4": 100 * Bleu(4).compute_score(truths, guesses, verbose=0)[0][3]}
    scorers = ({"meteor": Meteor} if meteor else {}) | {"rouge_l": Rouge, "cider": Cider}
    return scores | {name: 100 * make().compute_score(truths, guesses)[0] for name, make in scorers.items()}


def main(
    predictions: Path, *references: Path, protocol: Protocol = "mart", meteor: bool = False, repeats: int = 3
) -> None:
    """Print each scorer's median time and its scores.

    Parameters
    ----------
    meteor
        Include METEOR, for which both sides run the same Java program.
    repeats
        How often to run each scorer. They take turns, so that a busy machine slows both.
    """
    scorers = {"paracap": with_paracap, "pycocoevalcap": with_pycocoevalcap}
    seconds: dict[str, list[float]] = {name: [] for name in scorers}
    scores = {}
    for _ in range(repeats):
        for name, score in scorers.items():
            started = time.perf_counter()
            scores[name] = score(predictions, references, protocol, meteor)
            seconds[name].append(time.perf_counter() - started)

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        values = "  ".join(f"{metric} {value:.4f}" for metric, value in scores[name].items())
        print(f"{name:<14}{median:7.2f} s  {values}")
    print(f"paracap takes {medians['paracap'] / medians['pycocoevalcap']:.0%} of pycocoevalcap's time")


if __name__ == "__main__":
    cyclopts.run(main)
