"""Web pages that need no server and no network: one for a video, and an index for a folder."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from paracap.formats.writers.display import clock, fine_clock, one_line
from paracap.formats.writers.thumbnails import thumbnails
from paracap.results import Paragraph, Sentence

if TYPE_CHECKING:
    import jinja2

PAGE_THUMBNAIL_SIDE = 400
INDEX_THUMBNAIL_SIDE = 240


def render_page(paragraph: Paragraph, destination: Path | None) -> str:
    frame_times = [sentence.frame_time for sentence in paragraph.sentences]
    page = _templates().get_template("page.html")
    return page.render(
        paragraph=paragraph,
        video_url=paragraph.path and _url(paragraph.path, destination),
        pictures=thumbnails(paragraph.path, frame_times, PAGE_THUMBNAIL_SIDE),
        lanes=_lanes(paragraph.sentences),
    )


def render_index(pages: Sequence[tuple[Paragraph, Path]], destination: Path) -> str:
    """A searchable list of paragraphs, each with the file of its own page."""
    entries = [(paragraph, _url(page, destination), _cover(paragraph)) for paragraph, page in pages]
    return _templates().get_template("index.html").render(entries=entries)


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        clock=clock, fine_clock=fine_clock, one_line=one_line, percent=lambda share: f"{share:.2%}"
    )
    return templates


def _url(target: Path, page: Path | None) -> str:
    if page is None:
        return target.absolute().as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, page.parent)).as_posix()))


def _cover(paragraph: Paragraph) -> str | None:
    longest = sorted(paragraph.sentences, key=lambda sentence: sentence.start - sentence.end)[:1]
    pictures = thumbnails(paragraph.path, [sentence.frame_time for sentence in longest], INDEX_THUMBNAIL_SIDE)
    return next(iter(pictures.values()), None)


def _lanes(sentences: Sequence[Sentence]) -> dict[Sentence, int]:
    """Each sentence's row on the timeline, so that overlapping events do not hide each other."""
    lanes = {}
    lane_ends: dict[int, float] = {}
    for sentence in sorted(sentences, key=lambda sentence: sentence.start):
        lane = next((lane for lane, end in lane_ends.items() if end <= sentence.start), len(lane_ends))
        lanes[sentence] = lane
        lane_ends[lane] = sentence.end
    return lanes
