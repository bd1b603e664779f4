import subprocess
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap import Recipe
from paracap.features import pictures
from paracap.features.sampling import even_snippets, even_times, follow_motion
from paracap.features.snippets import STILL, Picture
from paracap.video import open_video
from tests.films import COLOURS, RATE, passing, picture, write_film, write_frames


def snippets_of(path, events=()):
    return [snippet for snippet, *_ in follow_motion(open_video(path), 3, events)]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return write_film(tmp_path_factory.mktemp("film") / "film.mp4", list(COLOURS), 5, keyframes=40)


@pytest.mark.parametrize("keyframes", [1, 7, 1000])
def test_a_short_scene_in_a_long_video_is_seen_whatever_the_keyframes(keyframes, tmp_path):
    snippets = snippets_of(
        write_film(tmp_path / "film.mp4", ["red"] * 101 + ["blue"] * 2 + ["red"] * 90, 1, keyframes)
    )
    cuts = np.array([snippet.start for snippet in snippets if snippet.after_cut])
    assert max(abs(cuts - 101).min(), abs(cuts - 103).min()) < 0.41
    assert ((cuts > 100) & (cuts < 105)).all()
    assert any(101 <= snippet.time < 103 for snippet in snippets)
    assert max(snippet.motion for snippet in snippets if not 100 < snippet.time < 110) < STILL


def test_it_looks_more_often_where_things_move_and_knows_where_they_are(tmp_path):
    still = [picture("blue")] * 12 * RATE
    snippets = snippets_of(write_frames(tmp_path / "film.mp4", still + passing("blue", 6) * 2 + still))
    moving = [snippet for snippet in snippets if snippet.motion >= STILL]
    assert moving[0].start == pytest.approx(12, abs=0.5)
    assert all(11 < snippet.time < 25 for snippet in moving)
    assert len(moving) >= len(snippets) - len(moving)
    left, top, right, _ = moving[1].moving_box
    assert top > 0.55
    assert right - left < 0.5


def test_something_that_passes_in_under_a_second_is_in_a_frame(tmp_path):
    still = [picture("blue")] * 20 * RATE
    snippets = snippets_of(write_frames(tmp_path / "film.mp4", still + passing("blue", 0.8) + still))
    assert any(20 <= snippet.time < 20.8 and snippet.motion >= STILL for snippet in snippets)


def test_stars_and_a_dark_room_are_not_black(tmp_path):
    generator = np.random.default_rng(0)
    stars = np.zeros((720, 1280, 3), np.uint8)
    stars[generator.integers(720, size=80), generator.integers(1280, size=80)] = 200
    room = np.kron(generator.integers(14, size=(6, 8, 1)), np.ones((120, 160, 3))).astype(np.uint8)
    noise = generator.integers(6, size=stars.shape, dtype=np.uint8)
    for pixels, kind in [(stars, Picture.VISIBLE), (room, Picture.VISIBLE), (noise, Picture.BLACK)]:
        assert [
            snippet.picture for snippet in snippets_of(write_frames(tmp_path / "film.mp4", [pixels]))
        ] == [kind]
    assert pictures.brightened(room).max() > 90


def test_the_papers_cut_a_video_into_equal_snippets(film):
    video = open_video(film)
    snippets = [snippet for snippet, *_ in even_snippets(video, even_times(video, Recipe(snippets=10)))]
    np.testing.assert_allclose([(each.start, each.time) for each in snippets], np.arange(20).reshape(10, 2))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.floats(0, 19), st.floats(0.001, 1)), min_size=1, max_size=8))
def test_every_given_event_gets_a_frame_that_is_on_show_during_it(film, spans):
    events = [(start, start + length) for start, length in spans]
    snippets = snippets_of(film, events)
    for start, end in events:
        assert any(start - 1 / RATE <= snippet.time <= end + 1e-3 for snippet in snippets)
    assert all(before.start <= before.time < after.start for before, after in pairwise(snippets))


def glanced_at(path, monkeypatch):
    times, sketch = [], pictures.sketch
    monkeypatch.setattr(pictures, "sketch", lambda frame: times.append(frame.time) or sketch(frame))
    return snippets_of(path), np.array(times)


def test_a_view_at_rest_is_decoded_at_its_keyframes_yet_a_brief_visit_between_them_is_seen(
    tmp_path, monkeypatch
):
    still = [picture("blue")] * 104 * RATE
    film = write_frames(tmp_path / "film.mp4", still + passing("blue", 1) + still, keyframes=10 * RATE)
    snippets, times = glanced_at(film, monkeypatch)
    assert times[(times > 25) & (times < 95)].tolist() == pytest.approx(range(30, 100, 10))
    assert [snippet.start for snippet in snippets if snippet.motion >= STILL] == [pytest.approx(104, abs=0.5)]


def test_a_constant_bitrate_tells_nothing_so_all_of_it_is_watched(tmp_path, monkeypatch):
    still = [picture("blue")] * 54 * RATE
    source = write_frames(tmp_path / "source.mp4", still + passing("blue", 1) + still)
    padded = ["-b:v", "200k", "-maxrate", "200k", "-bufsize", "20k", "-x264-params", "nal-hrd=cbr:keyint=50"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *padded, tmp_path / "film.mkv"], check=True)
    snippets, times = glanced_at(tmp_path / "film.mkv", monkeypatch)
    assert np.diff(times).max() < 0.5
    assert any(snippet.motion >= STILL for snippet in snippets)
