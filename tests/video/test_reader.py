from pathlib import Path

import numpy as np
import pytest

from paracap.errors import VideoError
from paracap.video import open_video, read_frames
from tests.video.footage import COUNT, RATE, Studio, number_of


def test_times_in_any_order(studio: Studio) -> None:
    times = np.random.default_rng(0).integers(600, size=40) / 100
    assert [number_of(frame) for frame in read_frames(studio.reference, times)] == [
        round(time * 100) * RATE // 100 for time in times
    ]
    assert read_frames(studio.reference, []) == []


def test_the_end_gives_the_last_frame_as_arrays_of_their_own(studio: Studio) -> None:
    first, second = read_frames(studio.reference, [6, 6.3])
    assert number_of(first) == number_of(second) == COUNT - 1
    assert first.flags.writeable and not np.shares_memory(first, second)


@pytest.mark.parametrize("time", [-0.1, 7.5, float("nan"), float("inf")])
def test_times_outside_the_video(studio: Studio, time: float) -> None:
    with pytest.raises(VideoError, match=f"reference.mp4: has no frame at {time} s; it runs from 0 to 6 s"):
        read_frames(studio.reference, [1, time])


@pytest.mark.parametrize("indices", [[2, 1], [-1], [COUNT]])
def test_bad_indices(studio: Studio, indices: list[int]) -> None:
    with pytest.raises(ValueError, match="must ascend"):
        list(open_video(studio.reference).decode(indices))


@pytest.mark.parametrize(
    "name", ["vidéo 视频.MP4", "take1:final.mp4", "-dash.mp4", "it's [1] 100%d.v2.mp4", "a"]
)
def test_odd_names(studio: Studio, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(studio.reference.read_bytes())
    assert number_of(read_frames(name, [2])[0]) == 2 * RATE
