"""The right frame at the right time, however the file stores it and however sparsely it is sampled."""

from pathlib import Path
from unittest.mock import Mock

import av
import numpy as np
import pytest

from paracap.video import Video, cursor, decoding, open_video
from tests.video.footage import B_FRAMES, COUNT, H264, HEVC, OPEN_GOP, RATE, VP9, Studio, number_of

WHOLE_FILMS = {
    "b_frames.mp4": B_FRAMES,
    "b_frames.mkv": B_FRAMES,
    "b_frames.avi": B_FRAMES,
    "b_frames.h264": B_FRAMES,
    "b_frames.flv": B_FRAMES,
    "b_frames.mpg": B_FRAMES,
    "b_frames.ts": B_FRAMES,
    "long_gop.mp4": f"{B_FRAMES} -g 250 -bf 8",
    "open_gop.mp4": OPEN_GOP,
    "open_gop.mkv": OPEN_GOP,
    "open_gop.ts": OPEN_GOP,
    "open_gop.avi": OPEN_GOP,
    "open_gop_hevc.mp4": HEVC,
    "open_gop.hevc": HEVC,
    "intra_refresh.mp4": f"{H264} -intra-refresh 1",
    "no_reorder_times.mp4": f"{B_FRAMES} -bsf:v setts=ts=DTS-STARTDTS",
    "fragmented.mp4": f"{B_FRAMES} -movflags frag_keyframe+empty_moov",
    "start_offset.mp4": f"{H264} -output_ts_offset 10",
    "start_offset.mkv": f"{H264} -output_ts_offset 10",
    "clock_wrap.ts": f"{H264} -output_ts_offset 95439",
    "no_duration.webm": f"{VP9} -live 1",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 25",
    "program_stream.mpg": "-c:v mpeg2video -q:v 3 -bf 2",
    "mpeg4.avi": "-c:v mpeg4 -q:v 3 -bf 2",
    "windows.wmv": "-q:v 3",
    "theora.ogv": "-q:v 8",
    "mjpeg.mov": "-c:v mjpeg",
    "animated.gif": "",
    "wrong_extension.mp4": f"{H264} -f matroska",
    "latin1_title.avi": f"{H264} -metadata title=caf\udce9",
    "audio_longer.mkv": f"-i tone.m4a -map 1 -map 0 -c:a copy {H264}",
    "cover_art.mp4": f"-i cover.jpg -map 0 -map 1 {H264} -c:v:1 copy -disposition:v:1 attached_pic",
    "thumbnail_first.mkv": f"-i cover.jpg -map 1 -map 0 {H264} -c:v:0 copy",
}


def assert_shows(video: Video, numbers: list[int]) -> None:
    """Check every frame in one go, the keyframes alone, and seeded samples of all densities."""
    assert len(video.times) == len(video.is_key) == len(video.packet_sizes) == len(numbers)
    random = np.random.default_rng(0)
    samples = [np.sort(random.integers(len(numbers), size=size)) for size in (1, 1, 2, 3, 5, 8, 20, 60)]
    around_keys = [np.flatnonzero(np.roll(video.is_key, shift)) for shift in (-1, 0, 1)]
    for indices in [np.arange(len(numbers)), *around_keys, *samples]:
        assert [number_of(frame) for frame in video.decode(indices)] == [numbers[i] for i in indices]


def assert_is_whole_film(path: Path) -> None:
    video = open_video(path)
    np.testing.assert_allclose(video.times, np.arange(COUNT) / RATE, atol=1e-6)
    assert video.duration == pytest.approx(COUNT / RATE)
    assert_shows(video, list(range(COUNT)))


@pytest.mark.parametrize("name", WHOLE_FILMS)
def test_formats(studio: Studio, name: str) -> None:
    assert_is_whole_film(studio.made(name, WHOLE_FILMS[name]))


@pytest.mark.parametrize("second_half", ["", "-output_ts_offset 5000", "-s 64x36"])
def test_recordings_joined_end_to_end(studio: Studio, tmp_path: Path, second_half: str) -> None:
    first = studio.made("first_half.ts", f"-t 3 {B_FRAMES}")
    second = studio.encode("second_half.ts", f"-ss 3 {B_FRAMES} {second_half}")
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_is_whole_film(tmp_path / "joined.ts")


def test_frames_hidden_by_an_edit_list_are_not_shown(studio: Studio) -> None:
    source = studio.made("open_gop.mp4", OPEN_GOP)
    video = open_video(studio.ffmpeg("trimmed.mp4", f"-ss 1.6 -i {source.name} -c copy"))
    assert video.duration == pytest.approx(4.4)
    assert_shows(video, list(range(40, COUNT)))


def test_broadcast_that_starts_between_keyframes(studio: Studio, tmp_path: Path) -> None:
    source = studio.made("open_gop.ts", OPEN_GOP)
    with av.open(source) as container:
        position = [packet.pos for packet in container.demux()][10]
    (tmp_path / "late.ts").write_bytes(source.read_bytes()[position:])
    video = open_video(tmp_path / "late.ts")
    assert (video.times[0], video.duration) == (0, pytest.approx((COUNT - 24) / RATE))
    assert_shows(video, list(range(24, COUNT)))


@pytest.mark.parametrize("name", ["paused.mp4", "paused.mkv", "paused.avi", "paused.ts"])
def test_variable_rate_with_a_still_stretch(studio: Studio, name: str) -> None:
    thin = "select='lt(n,25)+gte(n,125)+eq(n,30)'"
    video = open_video(studio.encode(name, f"-vf {thin!r} -fps_mode vfr {H264}"))
    numbers = [*range(25), 30, *range(125, COUNT)]
    np.testing.assert_allclose(video.times, np.array(numbers) / RATE, atol=1e-6)
    assert video.duration == pytest.approx(6)
    assert video.index_at([-1, 0, 1.19, 1.2, 4.99, 5, 99]).tolist() == [0, 0, 24, 25, 25, 26, 50]
    assert_shows(video, numbers)


def test_packed_b_frames(studio: Studio) -> None:
    video = open_video(studio.encode("xvid.avi", "-c:v libxvid -q:v 3 -bf 2"))
    assert_shows(video, list(range(COUNT - 2)))  # the encoder keeps back its last two frames


def test_single_frame(studio: Studio) -> None:
    video = open_video(studio.encode("single.mp4", f"-frames:v 1 {B_FRAMES}"))
    assert video.duration == pytest.approx(1 / RATE)
    assert_shows(video, [0])


def test_a_change_of_decoder_settings_on_a_skipped_packet(studio: Studio) -> None:
    halves = [
        studio.encode("a.flv", f"-t 3 {H264}"),
        studio.encode("b.flv", f"-ss 3 {H264} -s 64x36 -coder 0"),
    ]
    joined = studio.folder / "joined.flv"
    joined.write_bytes(halves[0].read_bytes() + halves[1].read_bytes()[13:])  # less the file header
    assert [number_of(frame) for frame in open_video(joined).decode([3, 130])] == [3, 130]


@pytest.mark.parametrize("name", ["b_frames.mp4", "b_frames.mkv", "b_frames.ts"])
def test_only_the_needed_packets_are_decoded(
    studio: Studio, monkeypatch: pytest.MonkeyPatch, name: str
) -> None:
    video = open_video(studio.made(name, B_FRAMES))
    fed, made = [], []
    decode_packet = decoding.decode_packet

    def spy(decoder: av.VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
        frames = decode_packet(decoder, packet)
        fed.extend([] if packet is None else [packet.size])
        made.extend(frames)
        return frames

    monkeypatch.setattr(decoding, "decode_packet", spy)
    assert np.flatnonzero(video.is_key).tolist() == [0, 25, 50, 75, 100, 125]
    list(video.decode([25, 50, 125]))
    assert fed == video.packet_sizes[[25, 50, 125]].tolist()

    fed.clear()
    made.clear()
    list(video.decode([112]))
    assert len(made) < len(fed) <= 13


@pytest.mark.parametrize("name", ["open_gop.hevc", "open_gop.ts", "open_gop.mkv", "intra_refresh.mp4"])
def test_sampling_opens_the_file_once(studio: Studio, monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    video = open_video(studio.made(name, WHOLE_FILMS[name]))
    opener = Mock(wraps=cursor.open_container)
    monkeypatch.setattr(cursor, "open_container", opener)
    list(video.decode(np.flatnonzero(video.is_key)))
    assert opener.call_count == 1


@pytest.mark.parametrize("name", ["open_gop.hevc", "intra_refresh.mp4"])
def test_steps_back_past_the_recent_packets(
    studio: Studio, monkeypatch: pytest.MonkeyPatch, name: str
) -> None:
    monkeypatch.setattr(cursor, "_RECENT_PACKETS", 2)
    assert_is_whole_film(studio.made(name, WHOLE_FILMS[name]))
