"""`paracap caption`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from paracap.cli.options import (
    Device,
    FormatName,
    Overwrite,
    Ray,
    Results,
    ScreenText,
    Speech,
    SpeechLanguage,
    SpeechModel,
    WordsPerMinute,
    Workers,
    cluster_from,
)
from paracap.errors import ParacapError
from paracap.results import Failure, Paragraph

if TYPE_CHECKING:
    from paracap.runs.run import Run


def caption(
    *videos: Path,
    events: Path | None = None,
    model: str | None = None,
    format: FormatName = None,
    output: Results = None,
    detail: float = 1.0,
    speech: Speech = False,
    speech_model: SpeechModel = None,
    language: SpeechLanguage = None,
    screen_text: ScreenText = False,
    features: Path | None = None,
    beams: int | None = None,
    no_repeat: int | None = None,
    words_per_minute: WordsPerMinute = 160,
    overwrite: Overwrite = False,
    device: Device = None,
    ray: Ray = None,
    workers: Workers = None,
) -> int:
    """Describe videos, one timed sentence for each event.

    Examples:

        paracap caption holiday.mp4
        paracap caption holiday.mp4 --detail 2 -o holiday.srt
        paracap caption lecture.mp4 --speech --screen-text
        paracap caption videos/ --format html -o pages/
        paracap caption --features store/ --events val.json --model model/ -o predictions.json

    Parameters
    ----------
    videos
        Video files, folders of them, and photographs.
    events
        A JSON file, spreadsheet or subtitles of events, each of which gets one sentence. Without it they are
        detected.
    model
        full, the default; builtin, which is faster and less true; a model's folder; or a name on the Hugging
        Face Hub. Stored features without frames get builtin.
    detail
        Above 1 for more, shorter events; below 1 for fewer.
    features
        Caption the videos of this feature store, in place of video files.
    beams
        The width of the beam search. By default the model's own.
    no_repeat
        Never repeat a phrase of this many words across given events; 0 is off.
    """
    from paracap.cli.printing import stream_for
    from paracap.cli.terminal import messages, status_after
    from paracap.features.store import Store
    from paracap.formats import FORMATS
    from paracap.runs.captioner import Captioner
    from paracap.runs.outputs import Output, format_for, writable
    from paracap.runs.resources import share_cores
    from paracap.transcripts.options import Transcription

    cluster = cluster_from(ray, workers)
    if bool(videos) == bool(features):
        raise ParacapError("name either videos and folders, or a store with --features")
    if videos:
        share_cores()
    chosen: str = format or format_for(output)
    speech = speech or (FORMATS[chosen].needs_speech and not features)
    transcription = Transcription(speech_model or speech, language, screen_text)
    captioner = Captioner(model, device, transcription, beams=beams, paragraph_ngram=no_repeat)
    run = captioner.run(videos or None, events, store=features, detail=detail, cluster=cluster)
    several = len(run.tasks) > 1 or any(video.is_dir() for video in videos) or (output or "").endswith("/")
    failures: list[Failure] = []
    if stream := stream_for(output):
        with stream, messages():
            _print(run, chosen, several, words_per_minute, failures)
    else:
        target = Output(Path(str(output)), chosen, several, overwrite, words_per_minute)
        store = Store(features) if features else None
        inputs = [*(task.source for task in run.tasks), *filter(None, [events])]
        target.check({task.video_id: task.origin(store) for task in run.tasks}, inputs)
        try:
            with messages():  # a single file is written after the run
                target.write(writable(_paragraphs(run, failures, target.journal), chosen, failures))
        except ParacapError:
            status_after(failures, len(run.tasks))  # they may be why a file cannot be replaced
            raise
        if not failures:  # or else the next run need only try those again
            target.journal.unlink(missing_ok=True)
    return status_after(failures, len(run.tasks))


def _print(run: "Run", format: str, several: bool, words_per_minute: float, failures: list[Failure]) -> None:
    from paracap.cli.printing import check_printable, print_paragraphs
    from paracap.formats import transcript_lines
    from paracap.runs.outputs import writable

    check_printable(format, len(run.tasks))
    if format == "text" and not several:
        for paragraph in _paragraphs(run, failures, print_sentences=True):
            print(*(f"{line}\n" for line in transcript_lines(paragraph)), sep="", end="")
    else:
        print_paragraphs(
            writable(_paragraphs(run, failures), format, failures), format, several, words_per_minute
        )


def _paragraphs(
    run: "Run", failures: list[Failure], journal: Path | None = None, print_sentences: bool = False
) -> Iterator[Paragraph]:
    from paracap.cli.terminal import reporting
    from paracap.formats import text_line
    from paracap.runs.updates import Finished, Written

    with reporting() as progress, closing(run.updates(journal, progress)) as updates:
        for update in updates:
            if isinstance(update, Finished):
                yield update.paragraph
            elif isinstance(update, Failure):
                failures.append(update)
            elif isinstance(update, Written) and print_sentences:
                print(text_line(update.sentence), flush=True)
