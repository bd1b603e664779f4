"""SubRip and WebVTT cues as events."""

import html
import re
from itertools import zip_longest

from paracap.errors import ParacapError
from paracap.formats.events import UNNAMED, Annotation, Event
from paracap.formats.readers.fields import quoted, tidy

_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>|<[\d:.]+>")
_TIMING_LINE = re.compile(r"^[ \t]*-?\d[\d:.,]*[ \t]*-+>.*", re.MULTILINE)
_VTT_CUE = re.compile(r"^.*-->.*(?:\n.+)*", re.MULTILINE)


def parse_srt(text: str) -> dict[str, Annotation]:
    return _parse(text, "srt")


def parse_vtt(text: str) -> dict[str, Annotation]:
    # pysubs2 would add notes and cue identifiers to the text of the cue before them.
    return _parse("\n\n".join(_VTT_CUE.findall(text)), "vtt")


def _parse(text: str, format: str) -> dict[str, Annotation]:
    import pysubs2

    text = _TAG.sub("", text)
    cues = pysubs2.SSAFile.from_string(text, format_=format, keep_html_tags=True)
    for line, cue in zip_longest(_TIMING_LINE.findall(text), cues):
        if line is None or cue is None:
            raise ParacapError(f"a cue's times cannot be read: {quoted(line)}")
    events = tuple(
        Event(cue.start / 1000, cue.end / 1000, tidy(html.unescape(cue.plaintext))) for cue in cues
    )
    return {UNNAMED: Annotation(events)} if events else {}
