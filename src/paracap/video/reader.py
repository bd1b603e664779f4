"""The public face of a video file: its timeline, and its frames on demand."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paracap.errors import VideoError
from paracap.storage.files import StrPath
from paracap.video.container import open_container
from paracap.video.decoding import FrameSource
from paracap.video.faults import Fault, NotAVideo, blaming, check_duration, check_picture_size
from paracap.video.integrity import check_no_holes, check_not_cut_off
from paracap.video.picture import Frame, FrameConverter, Orientation, display_size
from paracap.video.scan import KEY, scan_packets
from paracap.video.sources import Source, Spool
from paracap.video.timeline import build_timeline

if TYPE_CHECKING:
    from paracap.video.photographs import Photograph

_ROUNDING = 1e-3  # seconds; many files round their timestamps to this
_PHOTOGRAPH_SECONDS = 1.0
_MAX_OVERSHOOT = 1.0  # seconds past the end, where the last frame is still given


@dataclass(frozen=True, slots=True, eq=False)
class Video:
    """An indexed video. It holds no open file. Times are seconds from the first shown frame."""

    path: Path
    duration: float
    """Of the picture, to the end of the last frame."""
    width: int
    height: int
    times: NDArray[np.float64] = field(repr=False)
    """When each frame is shown, ascending from 0."""
    is_key: NDArray[np.bool_] = field(repr=False)
    """The frames that cost one packet to decode."""
    packet_sizes: NDArray[np.int64] = field(repr=False)
    """The compressed bytes of each frame."""
    origins: NDArray[np.float64] = field(repr=False)
    """What the file's own clock reads at time 0, for each stretch between its jumps."""
    _source: "FrameSource | Photograph" = field(repr=False)
    _orientation: Orientation = field(repr=False)
    codec: str = ""
    stated_rate: float = 0.0
    """Frames a second, as far as the file tells."""
    timecode: str | None = None
    """Of the first frame, as cameras record it."""
    is_photograph: bool = False

    def size_within(self, longest_side: int) -> tuple[int, int]:
        scale = min(1.0, longest_side / max(self.width, self.height))
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def index_at(self, times: ArrayLike) -> NDArray[np.intp]:
        """The frame on show at each time: the first before the start, and the last after the end."""
        return np.searchsorted(self.times[1:], np.asarray(times) + _ROUNDING / 2, side="right")

    def decode(self, indices: ArrayLike, size: tuple[int, int] | None = None) -> Iterator[NDArray[np.uint8]]:
        """Stream the frames at ascending indices as upright H x W x 3 RGB, squashed to (width, height)."""
        return (frame.pixels(size or (self.width, self.height)) for frame in self.frames(indices))

    def frames(self, indices: ArrayLike) -> Iterator[Frame]:
        """The same before they are converted, for a caller that wants several sizes, or only some frames."""
        indices = np.asarray(indices, np.intp)
        if (np.diff(indices, prepend=0, append=len(self.times) - 1) < 0).any():
            raise ValueError(f"frame indices must ascend within 0 to {len(self.times) - 1}")
        distinct, repeats = np.unique(indices, return_counts=True)
        for count, frame in zip(repeats, self.frames_as_chosen([distinct]), strict=True):
            yield from [frame] * count

    def frames_as_chosen(self, batches: Iterable[NDArray[np.intp]]) -> Iterator[Frame]:
        """For strictly ascending indices, of which each batch may depend on the frames of those before.

        A batch that does not begin at a keyframe decodes some packets again.
        """
        converter, (batches, copies) = FrameConverter(self._orientation), tee(batches)
        with blaming(self.path):
            for frame, index in zip(self._source.frames(batches), chain.from_iterable(copies), strict=True):
                yield Frame(float(self.times[index]), frame, converter, self.path)


def open_video(path: StrPath) -> Video:
    """Check and index a file in one pass over its packets, decoding only the first frame."""
    path = Path(path)
    with blaming(path):
        try:
            return _open_film(path)
        except NotAVideo:
            if photograph := _open_photograph(path):
                return photograph
            raise


def _open_photograph(path: Path) -> Video | None:
    from paracap.video.photographs import Photograph, read_photograph

    if (picture := read_photograph(path)) is None:
        return None
    return Video(
        path=path,
        duration=_PHOTOGRAPH_SECONDS,
        width=picture.width,
        height=picture.height,
        times=np.zeros(1),
        is_key=np.ones(1, bool),
        packet_sizes=np.array([path.stat().st_size]),
        origins=np.zeros(1),
        _source=Photograph(path.absolute()),
        _orientation=Orientation(),
        is_photograph=True,
    )


def _open_film(path: Path) -> Video:
    with open_container(path) as container:
        check_not_cut_off(path, container)
        scan = scan_packets(path, container)
        width, height = display_size(scan.first_frame, scan.stream.sample_aspect_ratio)
        check_picture_size(width, height)
        timeline = build_timeline(container, scan)
        check_duration(timeline.duration)
        check_no_holes(path, container, scan, timeline)
        return Video(
            path=path,
            duration=timeline.duration,
            width=width,
            height=height,
            times=timeline.times,
            is_key=scan.flagged(KEY)[timeline.packet_numbers],
            packet_sizes=scan.packets["size"][timeline.packet_numbers],
            origins=timeline.origins,
            _source=FrameSource(path, scan, timeline),
            _orientation=Orientation.of(scan.first_frame),
            codec=scan.stream.codec_context.codec.canonical_name,
            stated_rate=float(scan.stream.guessed_rate or 0),
            timecode=scan.stream.metadata.get("timecode") or container.metadata.get("timecode"),
        )


def read_frames(path: Source, times: ArrayLike) -> list[NDArray[np.uint8]]:
    """The upright H x W x 3 RGB picture on show at each time, in seconds and in any order."""
    with closing(Spool()) as spool:
        try:
            return _frames_at(open_video(spool.path_of(path)), times)
        except VideoError as error:
            raise VideoError(spool.hidden_in(str(error))) from error.__cause__


def _frames_at(video: Video, times: ArrayLike) -> list[NDArray[np.uint8]]:
    times = np.asarray(times, np.float64).ravel()
    with blaming(video.path):
        for time in times:
            if not 0 <= time <= video.duration + _MAX_OVERSHOOT:
                raise Fault(f"has no frame at {time:g} s; it runs from 0 to {video.duration:g} s")
    order = np.argsort(times)
    pictures = list(video.decode(video.index_at(times[order])))
    return [pictures[place] for place in np.argsort(order)]
