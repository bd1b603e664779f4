"""Plain text: timed lines, and the chapter list of a video's description."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from paracap.formats.writers.display import clock, fine_clock, one_line
from paracap.results import Paragraph, Sentence


def text_heading(video_id: str) -> str:
    return f"# {one_line(video_id)}"


def text_line(sentence: Sentence) -> str:
    return f"[{fine_clock(sentence.start)} - {fine_clock(sentence.end)}] {one_line(sentence.text)}"


def render_text(paragraphs: Sequence[Paragraph]) -> str:
    return _sections(paragraphs, lambda paragraph: map(text_line, paragraph.sentences))


def render_chapters(paragraphs: Sequence[Paragraph]) -> str:
    return _sections(paragraphs, _chapter_lines)


def _sections(paragraphs: Sequence[Paragraph], lines_of: Callable[[Paragraph], Iterable[str]]) -> str:
    sections = []
    for paragraph in paragraphs:
        heading = [text_heading(paragraph.video_id)] if len(paragraphs) > 1 else []
        sections.append("".join(f"{line}\n" for line in [*heading, *lines_of(paragraph)]))
    return "\n".join(sections)


def _chapter_lines(paragraph: Paragraph) -> Iterable[str]:
    # Video sites ignore a list unless it opens at 0:00 and every later time is greater.
    in_order = sorted(paragraph.sentences, key=lambda sentence: sentence.start)
    for index, (second, sentences) in enumerate(groupby(in_order, lambda sentence: int(sentence.start))):
        title = one_line(" ".join(sentence.text for sentence in sentences)).removesuffix(".")
        yield f"{clock(second if index else 0)} {title}"
