"""Times and sentences as people write them, and faults that say where they are."""

import math
import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

from paracap.errors import ParacapError

_SECONDS = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(\d+:[0-5]?\d|\d+):[0-5]?\d(\.\d+)?")
_LONGEST_TIME = 32

_excerpts = reprlib.Repr()
_excerpts.maxstring = 60
quoted = _excerpts.repr


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` before the message of any fault in the block."""
    try:
        yield
    except ParacapError as error:
        raise ParacapError(f"{place}: {error}") from error


def parse_time(value: str | float) -> float:
    """Seconds, from `12.5`, `12,5`, `m:ss` or `h:mm:ss`."""
    text = str(value).strip().replace(",", ".")
    if len(text) <= _LONGEST_TIME and (_SECONDS.fullmatch(text) or _CLOCK.fullmatch(text)):
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
        if math.isfinite(seconds):
            return seconds
    raise ParacapError(f"{quoted(value)} is not a time; write seconds or hh:mm:ss")


def tidy(*texts: str) -> tuple[str, ...]:
    """The texts that are not blank, with single blanks between their words."""
    return tuple(" ".join(words) for text in texts if (words := text.split()))
