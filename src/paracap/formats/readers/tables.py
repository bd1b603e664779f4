"""Events typed in a spreadsheet and saved as CSV or TSV."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath
from typing import NamedTuple

from paracap.errors import ParacapError
from paracap.formats.events import UNNAMED, Annotation, Event
from paracap.formats.readers.fields import located, parse_time, quoted, tidy
from paracap.formats.readers.limits import check_event_count

MAX_TITLE_ROWS = 100

_USUAL_DECIMAL_MARK = {",": ".", ";": ",", "\t": "."}
"""For each delimiter."""
_HEADINGS = {
    "start": r"(start|begin)(time)?(s|secs?|seconds)?",
    "end": r"(end|stop)(time)?(s|secs?|seconds)?",
    "video": r"video(id|name)?|file(name)?",
    "sentence": r"sentences?|captions?|text|description",
}
_UNIT = re.compile(r"[(\[](h?h:)?m?m:ss[.,\w]*[)\]]|[\W_]")
_DECIMAL = re.compile(r"\d*([.,])\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"\d{1,3}([.,'\s])\d{3}(?!\1)[.,]\d+")


class _Row(NamedTuple):
    line: int
    start: str
    end: str
    video: str = UNNAMED
    sentence: str = ""


def parse_table(text: str) -> dict[str, Annotation]:
    delimiter, header_line, header = _find_header(text)
    with located(f"line {header_line}"):
        columns = _columns(header)
    videos: defaultdict[str, list[_Row]] = defaultdict(list)
    for line, cells in _records(text, delimiter):
        if line > header_line and cells != header:
            with located(f"line {line}"):
                row = _Row(line, **_named_cells(cells, columns, len(header)))
                rows = videos[_video_id(row.video)]
                rows.append(row)
                check_event_count(len(rows))

    marks = _proven_decimal_marks(chain(*videos.values())) or {_USUAL_DECIMAL_MARK[delimiter]}
    return {name: Annotation(tuple(_event(row, marks) for row in rows)) for name, rows in videos.items()}


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its first line's number."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ParacapError(f"line {line}: {error}; check the row's quotes") from error


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter is the one that parts `start` from `end`; decimal commas mislead `csv.Sniffer`."""
    for delimiter in _USUAL_DECIMAL_MARK:
        with suppress(ParacapError):  # Under a wrong delimiter, quotes seem misplaced.
            for line, cells in islice(_records(text, delimiter), MAX_TITLE_ROWS + 1):
                if {"start", "end"} <= set(map(_meaning, cells)):
                    return delimiter, line, cells
    raise ParacapError("no header row names the columns start and end")


def _meaning(heading: str) -> str | None:
    letters = _UNIT.sub("", heading.lower())
    return next((name for name, pattern in _HEADINGS.items() if re.fullmatch(pattern, letters)), None)


def _columns(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(header):
        if name := _meaning(heading):
            if name in columns:
                both = f"{quoted(header[columns[name]])} and {quoted(heading)}"
                raise ParacapError(f"{both} could each be the {name} column; rename one")
            columns[name] = index
    return columns


def _named_cells(cells: list[str], columns: dict[str, int], width: int) -> dict[str, str]:
    if any(cells[width:]):
        raise ParacapError("more cells than the header has; put quotes around cells that hold the delimiter")
    row = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
    for name, cell in row.items():
        if not cell and name != "sentence":
            raise ParacapError(f"the {name} cell is empty")
    return row


def _video_id(cell: str) -> str:
    if "." not in cell:
        return cell
    from paracap.video.discovery import VIDEO_SUFFIXES

    file = PurePath(cell)
    return file.stem if file.suffix.lower() in VIDEO_SUFFIXES else cell


def _proven_decimal_marks(rows: Iterable[_Row]) -> set[str]:
    times = (time for row in rows for time in (row.start, row.end))
    return {
        decimal[1]
        for time in times
        if (decimal := _DECIMAL.fullmatch(time)) and not _MAYBE_THOUSANDS.fullmatch(time)
    }


def _event(row: _Row, decimal_marks: set[str]) -> Event:
    with located(f"line {row.line}"):
        return Event(_time(row.start, decimal_marks), _time(row.end, decimal_marks), tidy(row.sentence))


def _time(cell: str, decimal_marks: set[str]) -> float:
    if (number := _MAYBE_THOUSANDS.fullmatch(cell)) and number[1] not in decimal_marks:
        raise ParacapError(f"{quoted(cell)} is ambiguous; write {cell.replace(number[1], '')} or {cell}0")
    if number := _GROUPED.fullmatch(cell):
        cell = cell.replace(number[1], "")
    return parse_time(cell)
