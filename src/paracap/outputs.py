"""Where a caption run's results go, so that no input is overwritten and no finished work is lost."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from paracap.errors import ParacapError
from paracap.files import write_atomically
from paracap.formats import FORMATS, render, render_index
from paracap.journal import Journal
from paracap.results import Paragraph
from paracap.tasks import Task
from paracap.video.discovery import VIDEO_SUFFIXES

_INDEX = "index.html"


class Output:
    """One file, or a folder with a file for each video."""

    def __init__(self, path: Path, format: str, several: bool, settings: str) -> None:
        self._format = format
        self._is_folder = format != "json" and (several or path.is_dir())
        self._path = path
        self.journal = Journal(
            path / ".journal" if self._is_folder else path.with_name(f".{path.name}.journal"), settings
        )

    def file_of(self, video_id: str) -> Path:
        if not self._is_folder:
            return self._path
        name = video_id + FORMATS[self._format].suffix
        return self._path / (f"{video_id}.video.html" if name.lower() == _INDEX else name)

    def check(
        self, tasks: Iterable[Task], inputs: Iterable[Path], ours: Collection[str], overwrite: bool
    ) -> None:
        """Unless asked to, refuse to write over an input, or over what is likely the user's own work."""
        if self._path.exists() and self._path.is_dir() != self._is_folder:
            needed = "several videos need a folder" if self._is_folder else "json needs a file, not a folder"
            raise ParacapError(f"{self._path}: {needed}")
        protected = {path.resolve() for path in inputs}
        for task in tasks:
            target = self.file_of(task.video_id)
            if overwrite or not target.exists():
                continue
            beside_video = target.resolve().with_name(task.source.name) == task.source.resolve()
            own_subtitles = (
                beside_video and target.name.startswith(task.video_id) and task.video_id not in ours
            )
            if target.resolve() in protected or own_subtitles or _is_precious(target):
                raise ParacapError(
                    f"{target}: is an input or your own work; write elsewhere, or add --overwrite"
                )

    def add(self, paragraph: Paragraph) -> None:
        if self._is_folder:
            self._write(self.file_of(paragraph.video_id), [paragraph])

    def finish(self, paragraphs: Sequence[Paragraph]) -> None:
        if paragraphs and not self._is_folder:
            self._write(self._path, paragraphs)
        elif paragraphs and self._format == "html":
            pages = [(paragraph, self.file_of(paragraph.video_id)) for paragraph in paragraphs]
            write_atomically(self._path / _INDEX, render_index(pages, self._path / _INDEX).encode())
        self.journal.delete()

    def _write(self, path: Path, paragraphs: Sequence[Paragraph]) -> None:
        write_atomically(path, render(self._format, paragraphs, path).encode())


def _is_precious(path: Path) -> bool:
    """A video, weights, or JSON that we did not write as results: annotations, a model, a store."""
    if path.suffix.lower() == ".json" and path.is_file():
        with path.open("rb") as file:
            opening = file.read(1024)
        return bool(opening.strip()) and b'"results"' not in opening
    return path.suffix.lower() in {*VIDEO_SUFFIXES, ".safetensors"}
