"""Telling an unfinished download from a whole file with a blemish, without decoding either."""

from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from paracap.video.container import format_of, has_broadcast_clock
from paracap.video.faults import Fault
from paracap.video.scan import BROKEN, UNKNOWN, Scan
from paracap.video.stated_size import stated_size
from paracap.video.timeline import Timeline

_SIZE_SLACK = 16  # bytes; some muxers miscount their own header
_MAX_LOST_SECONDS = 1.0
_MAX_LOST_SHARE = 0.05
_MIN_HOLE = 1024  # bytes
_FULLY_INDEXED_FORMATS = {"avi", "mov"}


def check_not_cut_off(path: Path, container: InputContainer) -> None:
    with path.open("rb") as file:
        expected = stated_size(container, file)
    size = path.stat().st_size
    if expected > size + _SIZE_SLACK:
        raise Fault(f"is cut off: it has {size:,} of {expected:,} bytes")


def check_no_holes(path: Path, container: InputContainer, scan: Scan, timeline: Timeline) -> None:
    """Refuse a file that has lost more than a moment of its picture."""
    usual_step = float(np.median(np.diff(timeline.times, append=timeline.duration)))
    lost_frames = int(scan.flagged(BROKEN).sum())
    if format_of(container) in _FULLY_INDEXED_FORMATS:
        lost_frames += max(_count_indexed(scan.stream) - len(scan.packets), 0)
    lost = lost_frames * usual_step
    if format_of(container) != "mov":  # whose index tells all, and whose free space is zeros
        with path.open("rb") as file:
            lost += _seconds_in_holes(file, scan, timeline, usual_step)
            if _may_go_on(container, timeline) and _ends_in_hole(file, scan, path.stat().st_size):
                raise Fault(f"is cut off: it holds only zeros after {timeline.duration:.1f} s")
    if lost > max(min(_MAX_LOST_SECONDS, _MAX_LOST_SHARE * timeline.duration), 2 * usual_step):
        raise Fault(f"is damaged or unfinished: about {lost:.1f} s of its picture are missing")


def _count_indexed(stream: av.VideoStream) -> int:
    return sum(entry.size > 0 for entry in stream.index_entries)


def _seconds_in_holes(file: BinaryIO, scan: Scan, timeline: Timeline, usual_step: float) -> float:
    """Demuxers skip zeros silently, which leaves a pause. The pauses of a screen recording have no zeros."""
    order = np.argsort(timeline.packet_numbers)
    packets = scan.packets[timeline.packet_numbers[order]]
    pauses = np.diff(np.maximum.accumulate(timeline.times[order])) - usual_step
    placed = np.flatnonzero(packets["position"] != UNKNOWN)
    starts = packets["position"][placed]
    spans = np.diff(starts)
    unclaimed = spans - np.diff(packets["bytes_before"][placed])
    pauses = np.diff(np.r_[0, np.cumsum(pauses)][placed])
    suspects = np.flatnonzero((pauses > usual_step) & (unclaimed > np.maximum(spans // 2, _MIN_HOLE)))
    return sum(pauses[i] for i in suspects if _is_mostly_zeros(file, starts[i], starts[i + 1]))


def _may_go_on(container: InputContainer, timeline: Timeline) -> bool:
    """Recorders that reserve space also leave zeros at the end, but they state the true duration."""
    if has_broadcast_clock(container) or container.duration is None:
        return True
    return container.duration / av.time_base > timeline.duration + _MAX_LOST_SECONDS


def _ends_in_hole(file: BinaryIO, scan: Scan, size: int) -> bool:
    end = int((scan.packets["position"] + scan.packets["size"]).max())
    unclaimed = size - end - scan.bytes_after
    is_large = unclaimed > max(_MAX_LOST_SHARE * size, (size - end) // 2, _MIN_HOLE)
    return end > 0 and is_large and _is_mostly_zeros(file, end, size)


def _is_mostly_zeros(file: BinaryIO, start: int, stop: int) -> bool:
    zeros = bytes(256)  # longer than a packet of MPEG-TS, whose padding is no hole
    places = np.linspace(start, stop - len(zeros), 16, dtype=np.int64)
    found = 0
    for place in places:
        file.seek(place)
        found += file.read(len(zeros)) == zeros
    return 3 * found > len(places)
