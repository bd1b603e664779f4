"""The errors that users can cause and mend. Anything else that is raised is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager


class ParacapError(Exception):
    """Bad input. The message is short, and names the file and the cause."""


class VideoError(ParacapError):
    """One video cannot be described; the rest of a batch can go on."""


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit into one of ours."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Around the imports of an optional part."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ParacapError(
            f'this needs {error.name}, of the {name} extra: run pip install ".[{name}]" in a clone of paracap'
        ) from error
