"""`paracap.load`: videos in, paragraphs out."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

from paracap.backbone.preloading import preload
from paracap.captioning.manifest import read_manifest
from paracap.errors import ParacapError, VideoError
from paracap.features.store import Store
from paracap.progress import Progress, silent
from paracap.results import Failure, Paragraph
from paracap.runs.cluster import Cluster
from paracap.runs.run import Run
from paracap.runs.tasks import GivenEvents, Videos, store_tasks, video_tasks
from paracap.runs.updates import Finished
from paracap.storage.files import StrPath, fingerprint
from paracap.storage.hub import BUILTIN, FULL, model_folder, packaged, portable_name
from paracap.transcripts.options import Transcription
from paracap.video.sources import Source, Spool, is_one

if TYPE_CHECKING:
    from paracap.runs.worker import Worker


def load(
    model: StrPath | None = None,
    *,
    device: str | None = None,
    beams: int | None = None,
    no_repeat: int | None = None,
    speech: bool | str = False,
    language: str | None = None,
    screen_text: bool = False,
) -> "Captioner":
    """Load `full`, `builtin`, a folder, or a model on the Hugging Face Hub.

    The default is `full`, and `builtin` for stored features that have no frames.
    `beams` and `no_repeat`, the length of phrase that a paragraph never repeats, default to the model's own.
    `speech`, `language` and `screen_text` add what is said and what is written: see `Transcription`.
    """
    transcription = Transcription(speech, language, screen_text)
    captioner = Captioner(model, device, transcription, beams=beams, paragraph_ngram=no_repeat)
    captioner.worker()
    return captioner


class Captioner:
    """A model and its options. Unlike `load`, this loads it only once a video needs it, and where."""

    def __init__(
        self,
        model: StrPath | None = None,
        device: str | None = None,
        transcription: Transcription | None = None,
        **decoding: object,
    ) -> None:
        self._named, self._device = model, device
        self._model = model or packaged(FULL)
        self._transcription = transcription or Transcription()
        self._decoding = {name: value for name, value in decoding.items() if value is not None}
        self._worker: Worker | None = None

    @overload
    def caption(
        self,
        videos: Source,
        events: GivenEvents | None = ...,
        *,
        detail: float = ...,
        progress: Progress = ...,
    ) -> Paragraph: ...
    @overload
    def caption(
        self,
        videos: list[Any] | tuple[Source, ...],
        events: GivenEvents | None = ...,
        *,
        detail: float = ...,
        progress: Progress = ...,
    ) -> list[Paragraph]: ...

    def caption(
        self,
        videos: Videos,
        events: GivenEvents | None = None,
        *,
        detail: float = 1.0,
        progress: Progress = silent,
    ) -> Paragraph | list[Paragraph]:
        """Describe a video, or each of a list. The first that cannot be described raises `VideoError`.

        Without `events` they are detected, and more `detail` gives more of them.
        """
        if isinstance(videos, str | PathLike) and os.path.isdir(videos):  # noqa: PTH112 (never raises)
            raise VideoError(f"{videos}: is a folder; put it in a list, or use caption_each")
        paragraphs = []
        for result in _results(self.run(videos, events, detail=detail), progress):
            if isinstance(result, Failure):
                raise VideoError(result.message)
            paragraphs.append(result)
        return paragraphs[0] if is_one(videos) else paragraphs

    def caption_each(
        self, videos: Videos, events: GivenEvents | None = None, *, detail: float = 1.0
    ) -> Iterator[Paragraph | Failure]:
        """Describe videos and folders lazily, in order. A bad video gives a `Failure`, and the rest go on."""
        return _results(self.run(videos, events, detail=detail))

    def caption_features(
        self, store: StrPath, events: GivenEvents | None = None, *, detail: float = 1.0
    ) -> Iterator[Paragraph | Failure]:
        """The same for the videos of a feature store."""
        return _results(self.run(store=store, events=events, detail=detail))

    def run(
        self,
        videos: "Videos | None" = None,
        events: GivenEvents | None = None,
        *,
        store: StrPath | None = None,
        detail: float = 1.0,
        cluster: Cluster | None = None,
        clips: bool = False,
    ) -> Run:
        """Plan the captioning of videos, or of a feature store. With `clips`, features are handed over."""
        if (store is None) == (videos is None):
            raise ParacapError("give either videos or a store of features")
        if store and self._transcription:
            raise ParacapError("speech and screen text need the videos themselves, not their features")
        if store and not self._named and not Store(store).recipe.keep_frames:
            fast = Captioner(BUILTIN, self._device, None, **self._decoding)
            return fast.run(store=store, events=events, detail=detail, cluster=cluster, clips=clips)
        spool = Spool()
        tasks = (
            store_tasks(Store(store or ""), events) if videos is None else video_tasks(videos, events, spool)
        )
        return Run(self, tasks, spool, detail, cluster, clips)

    @property
    def model(self) -> StrPath:
        return self._model

    def identity(self) -> str:
        """Changes with the model's files and with any option that changes its sentences."""
        folder = model_folder(self._model).resolve()
        options = sorted(self._decoding.items()), self._transcription.identity()
        return ascii([str(folder), fingerprint(*sorted(folder.glob("*.*"))), *options])

    def portable(self) -> "Captioner":
        """An unloaded copy, for a process with another working directory."""
        model = self._named and portable_name(self._named)
        return Captioner(model, self._device, self._transcription.portable(), **self._decoding)

    def worker(self) -> "Worker":
        if "torch" not in sys.modules:
            preload(read_manifest(self._model).pretrained_parts())

        from paracap.runs.worker import Worker

        self._worker = self._worker or Worker(self._model, self._device, self._decoding, self._transcription)
        return self._worker


def _results(run: Run, progress: Progress = silent) -> Iterator[Paragraph | Failure]:
    with closing(run.updates(progress=progress)) as updates:
        for update in updates:
            if isinstance(update, Finished | Failure):
                yield update if isinstance(update, Failure) else update.paragraph
