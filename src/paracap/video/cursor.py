"""Reaching packets by their number, exactly, in formats that seek well and in those that do not."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from paracap.video.container import format_of, open_container, prepare_decoder, read_packets
from paracap.video.faults import Fault

_INDEXED_FORMATS = {"mov", "matroska"}  # in others a seek can land late, or inside a packet
_MIN_SEEK_PACKETS = 32  # reading through fewer is as quick


class Cursor:
    """An open file and a place in its picture stream."""

    def __init__(self, path: Path, stream_index: int, packets: NDArray[np.void]) -> None:
        self._path = path
        self._stream_index = stream_index
        self._table = packets
        self._open()
        # A landing place is recognised by its position in the file.
        self._positions = np.ascontiguousarray(packets["position"])
        self._can_seek = format_of(self._container) in _INDEXED_FORMATS and bool(
            (self._positions[1:] > self._positions[:-1]).all()
        )

    def close(self) -> None:
        self._container.close()

    def read(self, start: int, stop: int) -> Iterator[tuple[int, av.Packet]]:
        """The packets numbered from `start` up to `stop`, each with its number."""
        if self._can_seek and not 0 <= start - self._next < _MIN_SEEK_PACKETS:
            self._can_seek = self._seek(start)
        if self._next > start:
            self.close()
            self._open()
        settings = None
        while (number := self._next) < stop:
            packet = next(self._packets, None)
            if packet is None or packet.size != self._table["size"][number]:
                raise Fault("has changed since it was opened")
            self._next += 1
            # Joined clips announce new decoder settings once, maybe on a packet that is passed over.
            if number <= start and packet.has_sidedata("new_extradata"):
                settings = packet.get_sidedata("new_extradata")
            if number == start and settings:
                packet.set_sidedata(settings)
            if number >= start:
                yield number, packet

    def _open(self) -> None:
        self._container = open_container(self._path)
        streams = {stream.index: stream for stream in self._container.streams.video}
        if self._stream_index not in streams:
            self.close()
            raise Fault("has changed since it was opened")
        self._stream = streams[self._stream_index]
        self._packets = read_packets(self._container, self._stream)
        self._next = 0
        self.decoder = prepare_decoder(self._stream)

    def _seek(self, target: int) -> bool:
        """Try to land at or before a packet. If lost, count the place as past the end."""
        self._next = len(self._table)
        with suppress(av.FFmpegError, StopIteration):
            self._container.seek(int(self._table["pts"][target]), stream=self._stream)
            packets = read_packets(self._container, self._stream)
            landing = next(packets)
            number = int(np.searchsorted(self._positions, landing.pos or 0))
            if number <= target and self._positions[number] == landing.pos:
                self._packets, self._next = chain([landing], packets), number
        return self._next <= target
