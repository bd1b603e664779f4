"""The loaded models, at work on tasks: in the caller's process, or in one of Ray's."""

import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial

import msgspec

from paracap.backbone import graphs, preloading
from paracap.backbone.devices import pick_device
from paracap.captioning.clip import Clip
from paracap.captioning.events import snippets_a_frame
from paracap.captioning.language_writer import LanguageWriter
from paracap.captioning.network_writer import NetworkWriter
from paracap.captioning.paragraphs import compose
from paracap.captioning.serial import Serial
from paracap.captioning.trained import TrainedModel
from paracap.decoding.options import DecodingOptions
from paracap.errors import ParacapError
from paracap.features.extractor import Extractor
from paracap.features.sampling import Needs, gist_times
from paracap.features.snippets import Features
from paracap.features.store import Store
from paracap.features.stretches import Stretch, in_stretches, joined
from paracap.features.timing import timed
from paracap.results import Failure, Sentence
from paracap.runs.resources import return_free_memory
from paracap.runs.tasks import Task
from paracap.runs.updates import Finished, Progressed, Update, Written
from paracap.storage.files import StrPath
from paracap.transcripts.options import Transcription
from paracap.video import Video

# Videos are described together, but no finished one waits long for company.
_BATCH_VIDEOS = 32
_BATCH_SECONDS = 10.0

Reading = Generator[float | Stretch | ParacapError, None, None]


class Worker:
    def __init__(
        self, model: StrPath, device: str | None, decoding: Mapping[str, object], transcription: Transcription
    ) -> None:
        trained = TrainedModel.load(model)
        try:
            options = msgspec.convert(
                {**msgspec.structs.asdict(trained.decoding), **decoding}, DecodingOptions
            )
        except msgspec.ValidationError as error:
            raise ParacapError(f"bad decoding option: {error}") from error
        self._recipe, self._device = trained.recipe, pick_device(device)
        if not graphs.runs_graphs(self._device):
            preloading.drop()
        self._mean_picture = trained.network.lexicon.picture_mean.cpu().numpy()
        self._shape = shape = trained.network.config
        trained.network.to(self._device)
        self._writer = (
            LanguageWriter(trained, options, self._device)
            if shape.language_model
            else NetworkWriter(trained, options)
        )
        self._transcribing = None
        if transcription:
            from paracap.runs.transcribing import Transcriber, with_transcripts

            self._transcribing = partial(with_transcripts, Transcriber(transcription, self._device))

    def updates(self, tasks: Sequence[Task], detail: float, clips: bool) -> Iterator[Update]:
        """The tasks are all of files, or all of one store."""
        describe = partial(self._updates, detail=detail, clips=clips)
        return self._transcribing(describe, tasks) if self._transcribing else describe(tasks)

    def _updates(self, tasks: Sequence[Task], detail: float, clips: bool) -> Iterator[Update]:
        waiting: list[Clip | Failure] = []
        since = time.monotonic()
        with closing(
            self._read_store(tasks) if tasks[0].stored_as else self._read_files(tasks, detail, clips)
        ) as reading:
            for task in tasks:
                earlier: Sequence[Sentence] = ()
                for item in self._clips(task, reading, detail, clips):
                    if isinstance(item, float):
                        yield Progressed(task.video_id, item)
                        continue
                    waiting.append(replace(item, earlier=earlier) if isinstance(item, Clip) else item)
                    is_due = len(waiting) == _BATCH_VIDEOS or time.monotonic() - since > _BATCH_SECONDS
                    if is_due or task is tasks[-1] or (isinstance(item, Clip) and item.goes_on):
                        earlier = yield from self._describe(waiting, clips)
                        waiting, since = [], time.monotonic()
                        return_free_memory()

    @cached_property
    def _extractor(self) -> Extractor:
        if self._recipe.imported:
            raise ParacapError(
                "this model was trained on imported features, and captions only those; give --features"
            )
        return Extractor(self._recipe, self._device)

    def _read_files(self, tasks: Sequence[Task], detail: float, hand_over: bool) -> Reading:
        def needs(number: int, duration: float) -> Needs:
            spans, shape = tasks[number].shown(duration), self._shape
            if not spans:
                return Needs(stride=snippets_a_frame(duration, detail) if shape.sums_up_events else None)
            is_gist = len(spans) == 1 and shape.sums_up_events and not (shape.language_model or hand_over)
            return Needs(spans, gist_times(*spans[0]) if is_gist else None)

        return self._extractor.read([task.source for task in tasks], needs)

    def _read_store(self, tasks: Sequence[Task]) -> Reading:
        store = Store(tasks[0].source)
        self._recipe.require(store.recipe, store.folder)
        for task in tasks:
            try:
                features = timed(store.read(task.stored_as or task.video_id), task.annotation, task.video_id)
            except ParacapError as error:
                yield error
            else:
                yield from in_stretches(features)

    def _clips(
        self, task: Task, reading: Reading, detail: float, hand_over: bool
    ) -> Iterator[float | Clip | Failure]:
        """From `reading`, one video's share. Given events, which come in any order, wait for all of it."""
        serial, kept = None, []
        for item in reading:
            if isinstance(item, float):
                yield item
                continue
            if isinstance(item, ParacapError):
                yield Failure(task.video_id, str(item))
                return
            if task.annotation or hand_over:
                kept.append(item.features)
            if item.is_last:
                yield 1.0
            if not task.annotation:
                serial = serial or Serial(
                    task.video_id, item.duration, self._mean_picture, detail, task.slide_changes
                )
                if clip := serial.add(item.features):
                    features = joined(kept) if hand_over and item.is_last else clip.features
                    yield replace(clip, features=features, video=item.video)
            elif item.is_last:
                yield _with_given_events(task, joined(kept), item.video)
            if item.is_last:
                return

    def _describe(
        self, batch: list[Clip | Failure], hand_over: bool
    ) -> Generator[Update, None, Sequence[Sentence]]:
        """The last clip may go on. Its sentences so far are then returned."""
        so_far: Sequence[Sentence] = ()
        clips = [item for item in batch if isinstance(item, Clip)]
        ended: dict[str, Update] = {item.video_id: item for item in batch if isinstance(item, Failure)}
        due = deque(item.video_id for item in batch)
        for number, part in compose(self._writer, clips):
            clip = clips[number]
            if isinstance(part, Sentence):
                yield Written(clip.video_id, part)
            elif clip.goes_on:
                so_far = part.sentences
            else:
                whole = replace(clip, events=list(clip.detected or clip.events), earlier=())
                ended[clip.video_id] = Finished(clip.video_id, part, whole if hand_over else None)
            while due and due[0] in ended:
                yield ended[due.popleft()]
        yield from (ended[video_id] for video_id in due if video_id in ended)
        return so_far


def _with_given_events(task: Task, features: Features, video: Video | None) -> Clip | Failure:
    try:
        return Clip(task.video_id, features, task.spans(features.duration), video=video)
    except ParacapError as error:
        return Failure(task.video_id, str(error))
