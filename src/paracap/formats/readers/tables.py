"""Events typed in a spreadsheet and saved as CSV or TSV."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from paracap.errors import ParacapError
from paracap.formats.events import UNNAMED, Annotation, Event
from paracap.formats.readers.fields import located, parse_time, quoted, tidy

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

Row = dict[str, str]


def parse_table(text: str) -> dict[str, Annotation]:
    delimiter, header_line, header = _find_header(text)
    with located(f"line {header_line}"):
        columns = _columns(header)
    rows = {}
    for line, cells in _records(text, delimiter):
        if line > header_line and cells != header:
            with located(f"line {line}"):
                rows[line] = _row(cells, columns, len(header))

    decimal_marks = _proven_decimal_marks(rows) or {_USUAL_DECIMAL_MARK[delimiter]}
    events: dict[str, list[Event]] = {}
    for line, row in rows.items():
        with located(f"line {line}"):
            start, end = (_time(row[column], decimal_marks) for column in ("start", "end"))
        events.setdefault(row.get("video", UNNAMED), []).append(
            Event(start, end, tidy(row.get("sentence", "")))
        )
    return {video_id: Annotation(tuple(found)) for video_id, found in events.items()}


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


def _row(cells: list[str], columns: dict[str, int], width: int) -> Row:
    if any(cells[width:]):
        raise ParacapError("more cells than the header has; put quotes around cells that hold the delimiter")
    row = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
    for name, cell in row.items():
        if not cell and name != "sentence":
            raise ParacapError(f"the {name} cell is empty")
    return row


def _proven_decimal_marks(rows: dict[int, Row]) -> set[str]:
    times = (row[column] for row in rows.values() for column in ("start", "end"))
    return {
        decimal[1]
        for time in times
        if (decimal := _DECIMAL.fullmatch(time)) and not _MAYBE_THOUSANDS.fullmatch(time)
    }


def _time(cell: str, decimal_marks: set[str]) -> float:
    if (number := _MAYBE_THOUSANDS.fullmatch(cell)) and number[1] not in decimal_marks:
        raise ParacapError(f"{quoted(cell)} is ambiguous; write {cell.replace(number[1], '')} or {cell}0")
    return parse_time(cell)
