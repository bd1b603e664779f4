"""Writing files so that a kill or a full disk never leaves half of one."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from paracap.errors import ParacapError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden file that replaces `path` once the block has ended without an error."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ParacapError(f"{path}: cannot be written: {error.strerror}") from error


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)


def cache_folder() -> Path:
    """Where paracap keeps what it can make again."""
    return Path(os.environ.get("PARACAP_CACHE") or platformdirs.user_cache_path("paracap"))


def fingerprint(*paths: Path) -> str:
    """Changes whenever one of these files does, and costs no reading."""
    stats = [path.stat() if path.exists() else None for path in paths]
    return " ".join(f"{stat.st_size}@{stat.st_mtime_ns}" if stat else "missing" for stat in stats)


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """One path or several, as a list."""
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
