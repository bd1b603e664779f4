"""A decoded frame becomes the upright RGB picture that a player would show."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray

_HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}
_SCALING = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND


@dataclass(frozen=True, slots=True)
class Orientation:
    """One of the eight ways to turn and mirror a picture: a transposition, then flips."""

    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The stored point (x, y) is shown at (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return cls(transposed, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def turn_size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.transposed else (width, height)

    def turn(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        pixels = pixels.swapaxes(0, 1) if self.transposed else pixels
        return pixels[:: self.row_step, :: self.column_step]


def display_size(frame: av.VideoFrame, pixel_aspect: Fraction | None) -> tuple[int, int]:
    """Width and height with square pixels, upright. The stretch comes before the turn."""
    width = max(1, round(frame.width * (pixel_aspect or 1)))
    return Orientation.of(frame).turn_size(width, frame.height)


class Painter:
    """Converts frames to one size. It keeps swscale's tables, which are costly to make for HDR."""

    def __init__(self, orientation: Orientation, size: tuple[int, int]) -> None:
        self._orientation = orientation
        self._width, self._height = orientation.turn_size(*size)
        self._reformatter = VideoReformatter()

    def paint(self, frame: av.VideoFrame) -> NDArray[np.uint8]:
        if frame.interlaced_frame:
            frame = _first_field(frame)
        is_hdr = frame.color_trc in _HDR_TRANSFERS
        rgb = self._reformatter.reformat(
            frame,
            self._width,
            self._height,
            "rgb24",
            interpolation=_SCALING,
            dst_color_trc=ColorTrc.BT709 if is_hdr else None,
            dst_color_primaries=ColorPrimaries.BT709 if is_hdr else None,
            threads=1,
        )
        # A copy, so that the caller owns contiguous pixels that no decoder still refers to.
        return self._orientation.turn(np.asarray(rgb.to_ndarray(), np.uint8)).copy()


def _first_field(frame: av.VideoFrame) -> av.VideoFrame:
    """The earlier of the two moments that an interlaced frame weaves together, at full height."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("bwdif", mode="send_frame"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
