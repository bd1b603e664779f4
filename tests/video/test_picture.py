"""The picture that a player would show: upright, with square pixels and true colours."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from paracap.video import open_video, read_frames
from paracap.video.hdr import HDR_TRANSFERS, tone_map
from tests.video.footage import H264, HEIGHT, HEVC, VP9, WIDTH, Studio, difference, picture

TO_HDR = "zscale=min=170m:rin=tv:tin=709:pin=709:m=2020_ncl:r=tv:p=2020:npl=203"
HDR_TAGS = "-colorspace bt2020nc -color_primaries bt2020 -color_trc"
LOOKS = {
    "wide_pixels.mp4": f"-vf scale=96:72,setsar=4/3 {H264}",
    "tall_pixels.mp4": f"-vf scale=128:48,setsar=2/3 {H264}",
    "ten_bit.mp4": f"-pix_fmt yuv420p10le {HEVC}",
    "full_range.webm": f"-vf scale=in_range=tv:out_range=pc -color_range pc {VP9}",
    "bt709.mp4": f"-vf zscale=min=170m:m=709:rin=tv:r=tv -colorspace bt709 {H264}",
    "reserved_tags.mp4": f"{H264} -bsf:v h264_metadata=matrix_coefficients=3:colour_primaries=0",
    "pq.mp4": f"-vf {TO_HDR}:t=smpte2084,format=yuv420p10le {HEVC} {HDR_TAGS} smpte2084",
    "hlg.mp4": f"-vf {TO_HDR}:t=arib-std-b67,format=yuv420p10le {HEVC} {HDR_TAGS} arib-std-b67",
    "rgb.avi": "-c:v rawvideo -pix_fmt bgr24",
}


def assert_looks_right(path: Path) -> None:
    video = open_video(path)
    assert (video.width, video.height) == (WIDTH, HEIGHT)
    for size in (None, (48, 40)):
        [frame] = video.decode([5], size)
        expected = Image.fromarray(picture(5)).resize(size or (WIDTH, HEIGHT), Image.Resampling.BILINEAR)
        assert frame.dtype == np.uint8 and frame.flags.c_contiguous
        assert difference(frame, np.asarray(expected)) < 3


@pytest.mark.parametrize("name", LOOKS)
def test_shapes_and_colours(studio: Studio, name: str) -> None:
    assert_looks_right(studio.encode(name, f"-frames:v 6 {LOOKS[name]}"))


@pytest.mark.parametrize(
    ("stored_as", "matrix"),
    [
        ("transpose=cclock", (0, 1, -1, 0)),
        ("hflip,vflip", (-1, 0, 0, -1)),
        ("transpose=clock", (0, -1, 1, 0)),
        ("hflip", (-1, 0, 0, 1)),
        ("vflip", (1, 0, 0, -1)),
        ("transpose=cclock_flip", (0, 1, 1, 0)),
        ("transpose=clock_flip", (0, -1, -1, 0)),
        ("scale=96:72,setsar=4/3,transpose=cclock", (0, 1, -1, 0)),
    ],
)
def test_orientations(studio: Studio, stored_as: str, matrix: tuple[int, ...]) -> None:
    path = studio.encode("turned.mp4", f"-frames:v 6 -vf {stored_as} {H264} -movflags +faststart")
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert_looks_right(path)


def test_pixel_shape_stated_by_the_container_alone(studio: Studio) -> None:
    studio.encode("narrow.mp4", f"-frames:v 6 -vf scale=96:72,setsar=1 {H264}")
    assert_looks_right(studio.ffmpeg("narrow.mkv", "-i narrow.mp4 -c copy -aspect 16:9"))


def test_odd_size(studio: Studio) -> None:
    [frame] = read_frames(studio.encode("odd.webm", f"-frames:v 1 -s 127x71 -aspect 127:71 {VP9}"), [0])
    assert difference(frame, picture(0)[:71, :127]) < 4


@pytest.mark.parametrize("scan", ["tff", "bff"])
def test_interlaced_frames_show_their_first_moment(studio: Studio, scan: str) -> None:
    options = f"-frames:v 9 -vf interlace={scan}:lowpass=0 {H264} -flags +ildct+ilme"
    [frame] = read_frames(studio.encode("interlaced.mp4", options), [0.32])
    assert difference(frame[4:20, :16], picture(8)[4:20, :16]) < 5  # the bar that frame 9 lights


def test_shrinking_averages_fine_detail(studio: Studio) -> None:
    checks = "color=size=640x360,format=gray,geq=lum='255*mod(X+Y,2)'"
    path = studio.ffmpeg("checks.mkv", f"-f lavfi -i {checks!r} -frames:v 1 -c:v ffv1")
    [frame] = open_video(path).decode([0], (37, 23))
    assert np.abs(frame.astype(int) - 128).max() < 8


@pytest.mark.parametrize("transfer", HDR_TRANSFERS)
def test_hdr_highlights_keep_their_order(transfer: int) -> None:
    greys = np.linspace(0, 2**16 - 1, 11).astype(np.uint16)
    shown = tone_map(np.tile(greys[None, :, None], 3), transfer, primaries=9)[0, :, 1].astype(int)
    assert shown[0] == 0 and shown[-1] > 250
    assert (np.diff(shown) >= 0).all() and (np.diff(shown[:9]) > 0).all()
