"""One pass over a file's packets, which picks the picture stream and lists what it holds."""

from array import array
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from paracap.video.container import decode_packet, prepare_decoder, read_packets
from paracap.video.faults import Fault, check_frame_count, check_picture_size

UNKNOWN = np.iinfo(np.int64).min

PACKET = np.dtype(
    [
        ("pts", np.int64),  # in ticks of the stream's time base, or UNKNOWN
        ("dts", np.int64),
        ("duration", np.int64),
        ("position", np.int64),  # in the file, or UNKNOWN
        ("size", np.int64),
        ("bytes_before", np.int64),  # in the earlier packets of all streams
        ("flags", np.int64),
    ]
)
KEY, HIDDEN, BLANK = 1, 2, 4

_MAX_PACKETS_TO_FIRST_FRAME = 2000
_UNCOMPRESSED = {"rawvideo", "r10k", "r210", "v210", "v410"}  # where zeros are a picture
_ZEROS = bytes(32)


@dataclass(frozen=True, slots=True)
class Scan:
    stream: av.VideoStream
    packets: NDArray[np.void]
    """Rows of PACKET in the file's order. A packet's number is its row."""
    first_frame: av.VideoFrame
    """Its `pts` is the number of its packet."""

    def flagged(self, flag: int) -> NDArray[np.bool_]:
        return self.packets["flags"] & flag != 0


def scan_packets(container: InputContainer) -> Scan:
    logs = {stream.index: _StreamLog(stream) for stream in _picture_streams(container)}
    bytes_before = 0
    for packet in read_packets(container):
        if log := logs.get(packet.stream_index):
            log.add(packet, bytes_before)
        bytes_before += packet.size

    most = max(log.count for log in logs.values())
    films = (log for log in logs.values() if 4 * log.count >= most)  # thumbnails have few frames
    return max(films, key=lambda log: log.preference).finish()


def _picture_streams(container: InputContainer) -> list[av.VideoStream]:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise Fault("has sound but no video" if container.streams.audio else "has no video")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise Fault("its video codec is not supported")
    for stream in streams:
        check_picture_size(stream.width, stream.height)
        check_frame_count(len(stream.index_entries))
    return streams


class _StreamLog:
    """Lists one stream's packets, and decodes them until the first frame comes out."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.count = 0
        self._stream = stream
        self._decoder = prepare_decoder(stream)
        self._is_compressed = self._decoder.name not in _UNCOMPRESSED
        self._rows = array("q")
        self._first_frames: list[av.VideoFrame] = []

    @property
    def preference(self) -> tuple[bool, int]:
        stream = self._stream
        return bool(stream.disposition & Disposition.default), stream.width * stream.height

    def add(self, packet: av.Packet, bytes_before: int) -> None:
        pts, dts, position = packet.pts, packet.dts, packet.pos
        is_blank = self._is_compressed and memoryview(packet)[: len(_ZEROS)] == _ZEROS[: packet.size]
        self._rows.extend(
            (
                UNKNOWN if pts is None else pts,
                UNKNOWN if dts is None else dts,
                packet.duration or 0,
                UNKNOWN if position is None else position,
                packet.size,
                bytes_before,
                KEY * packet.is_keyframe | HIDDEN * packet.is_discard | BLANK * is_blank,
            )
        )
        if not self._first_frames and self.count < _MAX_PACKETS_TO_FIRST_FRAME:
            packet.pts = self.count
            self._first_frames = decode_packet(self._decoder, packet)
        self.count += 1
        check_frame_count(self.count)

    def finish(self) -> Scan:
        frames = self._first_frames or decode_packet(self._decoder, None)
        if not frames:
            raise Fault("its video cannot be decoded" if self.count else "holds no picture data")
        return Scan(self._stream, np.frombuffer(self._rows, PACKET), frames[0])
