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
    with path.open("rb") as file:
        if _may_go_on(container, scan, timeline) and _stops_at_hole(file, scan, path.stat().st_size):
            raise Fault(
                f"is damaged or unfinished: its picture gives way to zeros at {timeline.duration:.1f} s"
            )
        if format_of(container) != "mov":  # whose free space is zeros
            lost += _seconds_in_holes(file, scan, timeline, usual_step)
    if lost > max(min(_MAX_LOST_SECONDS, _MAX_LOST_SHARE * timeline.duration), 2 * usual_step):
        raise Fault(f"is damaged or unfinished: about {lost:.1f} s of its picture are missing")


def _count_indexed(stream: av.VideoStream) -> int:
    return sum(entry.size > 0 for entry in stream.index_entries)


def _seconds_in_holes(file: BinaryIO, scan: Scan, timeline: Timeline, usual_step: float) -> float:
    """Demuxers skip zeros silently, which leaves a pause. The pauses of a screen recording have no zeros."""
    order = np.argsort(timeline.packet_numbers)
    numbers = timeline.packet_numbers[order]
    paused = np.maximum.accumulate(timeline.times[order]) - usual_step * np.arange(len(order))  # so far
    starts, firsts = np.unique(scan.packets["position"][numbers], return_index=True)
    starts, firsts = starts[starts != UNKNOWN], firsts[starts != UNKNOWN]

    spans = np.diff(starts)
    unclaimed = spans - np.diff(scan.packets["bytes_before"][numbers[firsts]])
    pauses = np.diff(paused[firsts])
    pauses = np.maximum(pauses, np.roll(pauses, 1))  # ASF reports the position of a hole one step late
    suspects = np.flatnonzero((pauses > 2 * usual_step) & (unclaimed > np.maximum(spans // 2, _MIN_HOLE)))
    return sum(pauses[i] for i in suspects if _holds_zeros(file, starts[i], starts[i + 1]))


def _may_go_on(container: InputContainer, scan: Scan, timeline: Timeline) -> bool:
    """Recorders that reserve space also leave zeros at the end, but they state the true length."""
    if format_of(container) == "mov":
        return scan.stream.frames < len(scan.packets)  # in fragments, which the header does not count
    if has_broadcast_clock(container) or container.duration is None:
        return True
    return container.duration / av.time_base > timeline.duration + _MAX_LOST_SECONDS


def _stops_at_hole(file: BinaryIO, scan: Scan, size: int) -> bool:
    """Whether much of the file follows the last packet, and begins with zeros or is full of them."""
    end = int((scan.packets["position"] + scan.packets["size"]).max()) + scan.bytes_after
    if end <= 0 or size - end < max(_MAX_LOST_SHARE * size, _MIN_HOLE, scan.bytes_after):
        return False
    return _holds_zeros(file, end, end + _MIN_HOLE) or _holds_zeros(file, end, size)


def _holds_zeros(file: BinaryIO, start: int, stop: int) -> bool:
    """Whether over a third of some spot checks find nothing else."""
    zeros = bytes(256)  # longer than a packet of MPEG-TS, whose padding is no hole
    places = np.linspace(start, stop - len(zeros), 16, dtype=np.int64)
    found = 0
    for place in places:
        file.seek(place)
        found += file.read(len(zeros)) == zeros
    return 3 * found > len(places)
