"""Scoring predictions against references, alone or beside a baseline."""

from collections.abc import Sequence

from paracap.errors import ParacapError
from paracap.metrics.inputs import (
    PredictionSource,
    References,
    ReferenceSource,
    load_predictions,
    load_references,
)
from paracap.metrics.measurement import Measurement
from paracap.metrics.meteor import MeteorError, running_meteor
from paracap.metrics.protocols import Protocol
from paracap.metrics.scores import Comparison, Difference, Scores
from paracap.metrics.statistics import interval, p_value


def evaluate(
    predictions: PredictionSource,
    references: ReferenceSource,
    *,
    protocol: Protocol = "mart",
    dense: bool = False,
    only_predicted: bool = False,
    meteor: bool = True,
    intervals: bool = True,
) -> Scores:
    """Score one paragraph a video against every annotator's paragraph.

    Parameters
    ----------
    predictions
        A file of timed sentences, or the paragraphs that a captioner returned.
    references
        One file, or one for each annotator: paragraphs, annotations or MSR-VTT's layout.
    protocol
        The tokenisation. Scores under different protocols are not comparable.
    dense
        Also score the events' times. The references must have times.
    only_predicted
        Leave out reference videos without a prediction, which otherwise count as empty.
    meteor
        Compute METEOR and SODA_c, which need Java and take most of the time.
    intervals
        Compute 95% bootstrap intervals.
    """
    [measurement] = _measure(
        [predictions], load_references(references, protocol, dense), only_predicted, meteor
    )
    return measurement.scores(measurement.resample() if intervals else {})


def compare(
    predictions: PredictionSource,
    baseline: PredictionSource,
    references: ReferenceSource,
    *,
    protocol: Protocol = "mart",
    dense: bool = False,
    only_predicted: bool = False,
    meteor: bool = True,
) -> Comparison:
    """Score two sets of predictions, and test their differences with a paired bootstrap.

    The options are those of `evaluate`; `only_predicted` keeps the videos that both sets have.
    """
    truth = load_references(references, protocol, dense)
    ours, theirs = _measure([predictions, baseline], truth, only_predicted, meteor)
    if len(ours.video_ids) == 1:
        raise ParacapError("a comparison needs more than one video")
    our_samples, their_samples = ours.resample(), theirs.resample()
    differences = {}
    for name, metric in ours.metrics.items():
        if name in theirs.metrics:
            samples = our_samples[name] - their_samples[name]
            value = metric.value - theirs.metrics[name].value
            differences[name] = Difference(value, interval(samples), p_value(samples))
    return Comparison(ours.scores(our_samples), theirs.scores(their_samples), differences)


def _measure(
    sources: Sequence[PredictionSource], references: References, only_predicted: bool, meteor: bool
) -> list[Measurement]:
    systems = [load_predictions(source, references) for source in sources]
    video_ids = [
        video_id
        for video_id in references.paragraphs
        if not only_predicted or all(video_id in system.events for system in systems)
    ]
    if not video_ids:
        raise ParacapError("the predictions and the baseline have no reference video in common")
    measurements = [Measurement(system, references, video_ids, only_predicted) for system in systems]
    if meteor:
        try:
            with running_meteor() as program:
                for measurement in measurements:
                    measurement.add_meteor(program)
        except MeteorError as error:
            for measurement in measurements:
                measurement.meteor_fault = str(error)
    return measurements
