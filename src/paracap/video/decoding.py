"""Decoding chosen frames from as few packets as possible."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from paracap.video.container import decode_packet
from paracap.video.cursor import Cursor
from paracap.video.faults import Fault
from paracap.video.reorder import fill_slots, is_order_unknown
from paracap.video.scan import KEY, Scan
from paracap.video.timeline import Timeline

# Not HEVC, whose "non-reference" frames may still serve a higher temporal layer.
_SKIPPING_CODECS = {"h264", "mpeg1video", "mpeg2video"}
_NOT_SHOWN = -1
_MAX_RETREAT = 512  # keyframes
_MAX_STAND_IN = 10.0  # seconds; one lost keyframe can take its whole GOP with it


class FrameSource:
    """Knows which packets each frame needs. It holds no open file, so threads can share it."""

    def __init__(self, path: Path, scan: Scan, timeline: Timeline) -> None:
        self._path = path.absolute()
        self._stream_index = scan.stream.index
        self._packets = scan.packets
        self._times = timeline.times
        self._packet_of = timeline.packet_numbers
        self._frame_of = np.full(len(scan.packets), _NOT_SHOWN)
        self._frame_of[self._packet_of] = np.arange(len(self._packet_of))
        self._entries = np.union1d([0], np.flatnonzero(scan.flagged(KEY)))  # where decoding can start
        self._is_order_unknown = is_order_unknown(scan)
        # The two fields of an interlaced frame can be two packets, and one is no use alone.
        self._can_skip = scan.stream.name in _SKIPPING_CODECS and not (
            scan.first_frame.interlaced_frame or self._is_order_unknown
        )

    def frames(self, batches: Iterable[NDArray[np.intp]]) -> Iterator[av.VideoFrame]:
        """The frame for each of the strictly ascending indices. Batches are taken only as needed."""
        with closing(Cursor(self._path, self._stream_index, self._packets)) as cursor:
            for indices in filter(len, batches):
                entries = self._entries_for(indices)
                reached = np.maximum.accumulate(self._packet_of[indices])
                breaks = np.flatnonzero(self._entries[entries[1:]] > reached[:-1]) + 1
                for run in np.split(indices, breaks):
                    yield from self._decode_run(cursor, deque(run.tolist()))

    def _entries_for(self, indices: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each frame, the place in `_entries` of the keyframe that it is decoded from."""
        entries = np.searchsorted(self._entries, self._packet_of[indices], side="right") - 1
        # In an open GOP, a frame that is stored after a keyframe but shown before it needs the GOP before.
        is_leading = self._frame_of[self._entries[entries]] > indices
        return np.maximum(entries - is_leading, 0)

    def _decode_run(self, cursor: Cursor, wanted: deque[int]) -> Iterator[av.VideoFrame]:
        """Decode frames that share one unbroken stretch of packets."""
        only = set(wanted) if self._can_skip else None
        retreat = 0
        while wanted:
            stretch = self._stretch_for(wanted, retreat)
            yield from self._serve(wanted, self._decode(cursor, stretch, only), stretch.start == 0)
            if wanted and (stretch.start == 0 or retreat >= _MAX_RETREAT):
                raise Fault(f"is damaged: the frame at {self._times[wanted[0]]:.1f} s cannot be decoded")
            retreat = max(1, 2 * retreat)  # the keyframe was damaged, or not enough to start from

    def _stretch_for(self, wanted: deque[int], retreat: int) -> range:
        """The numbers of the packets that the frames need, from `retreat` keyframes earlier."""
        indices = np.array(wanted)
        start = self._entries[max(self._entries_for(indices).min() - retreat, 0)]
        # Without the order there is no telling which packet is the last; the caller stops in time.
        stop = len(self._packets) if self._is_order_unknown else self._packet_of[indices].max() + 1
        return range(start, stop)

    def _decode(
        self, cursor: Cursor, stretch: range, only: set[int] | None
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """The shown frames of a stretch, with their indices."""
        decoded = ((f.pts, f) for f in self._feed(cursor, stretch, only) if f.pts is not None)
        first = max(stretch.start, int(self._packet_of[0]))
        for number, frame in fill_slots(decoded, first) if self._is_order_unknown else decoded:
            if number < len(self._frame_of) and (index := int(self._frame_of[number])) != _NOT_SHOWN:
                yield index, frame

    def _feed(self, cursor: Cursor, stretch: range, only: set[int] | None) -> Iterator[av.VideoFrame]:
        """Frames outside `only` are skipped unless others depend on them."""
        decoder = cursor.move_to(stretch.start)
        for number in stretch:
            packet = cursor.read()
            packet.pts = number  # the decoder hands this on to the packet's frame
            decoder.skip_frame = "DEFAULT" if only is None or self._frame_of[number] in only else "NONREF"
            yield from decode_packet(decoder, packet)
        yield from decode_packet(decoder, None)

    def _serve(
        self, wanted: deque[int], decoded: Iterator[tuple[int, av.VideoFrame]], is_file_start: bool
    ) -> Iterator[av.VideoFrame]:
        """Work through `wanted`. As in a player, the last good frame stands in for a lost one."""
        end = (len(self._times), None)
        for (index, frame), (following, _) in pairwise(chain(decoded, [end])):
            while wanted and wanted[0] < following:
                age = self._times[wanted[0]] - self._times[index]
                if frame is None or abs(age) > _MAX_STAND_IN or (age < 0 and not is_file_start):
                    return
                wanted.popleft()
                yield frame
            if not wanted:
                return
