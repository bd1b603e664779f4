"""SubRip and WebVTT cues as events."""

import html
import re

from paracap.errors import ParacapError
from paracap.formats.events import UNNAMED, Annotation, Event
from paracap.formats.readers.fields import quoted, tidy
from paracap.formats.readers.limits import check_event_count

_MARKUP = re.compile(r"</?[a-zA-Z][^<>\n]*>|<[\d:.]+>|\{\\[^{}\n]*\}")
_ENTITY = re.compile(r"&#?\w{1,32};")
_TIMING_LINE = re.compile(r"\s*\d[\d:.,]*\s*-+>\s*\d")
_VTT_CUE = re.compile(r"^.*-->.*(?:\n.+)*", re.MULTILINE)
# pysubs2 takes a number that ends a cue for the next cue's index, so there must always be one.
_NEXT_INDEX = "\n\n0\n"


def parse_srt(text: str) -> dict[str, Annotation]:
    text = _MARKUP.sub("", text)
    _check_timing_lines(text, "srt")
    # pysubs2 takes quadratic time over a run of blank lines.
    return _events(re.sub(r"\n{3,}", "\n\n", text) + _NEXT_INDEX, "srt")


def parse_vtt(text: str) -> dict[str, Annotation]:
    _check_timing_lines(_MARKUP.sub("", text), "vtt")
    # pysubs2 would add notes and cue identifiers to the text of the cue before them.
    return _events("".join(_MARKUP.sub("", cue) + _NEXT_INDEX for cue in _VTT_CUE.findall(text)), "vtt")


def _check_timing_lines(text: str, format: str) -> None:
    """pysubs2 starts a cue at any line with two timestamps, and takes a damaged timing line for text."""
    from pysubs2.formats import SubripFormat, WebVTTFormat

    timestamp = (SubripFormat if format == "srt" else WebVTTFormat).TIMESTAMP
    cue_count = 0
    for number, line in enumerate(text.split("\n"), 1):
        starts_cue = len(timestamp.findall(line)) == 2
        if starts_cue != bool(_TIMING_LINE.match(line)):
            raise ParacapError(f"line {number}: {quoted(line)} is not a cue's start --> end")
        cue_count += starts_cue
        check_event_count(cue_count)


def _events(cues: str, format: str) -> dict[str, Annotation]:
    from pysubs2 import SSAFile

    try:
        subtitles = SSAFile.from_string(cues, format_=format, keep_html_tags=True)
    except ValueError as error:
        raise ParacapError("a cue's time has no number before its first colon") from error
    events = tuple(Event(cue.start / 1000, cue.end / 1000, _sentence(cue.text)) for cue in subtitles)
    return {UNNAMED: Annotation(events)} if events else {}


def _sentence(cue_text: str) -> tuple[str, ...]:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cue_text.replace(r"\N", " "))
    return tidy(text.replace("\N{WORD JOINER}", ""))
