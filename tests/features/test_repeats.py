import numpy as np
import pytest

from paracap.captioning.events import snippets_a_frame
from paracap.features.repeats import Repeats
from paracap.features.sampling import Snippet
from paracap.features.snippets import Picture

MOVING = 0.1


def sketch(left, ground=60):
    pixels = np.full((64, 64, 3), ground, np.float32)
    pixels[24:40, left : left + 8] = 255
    return pixels


WALK = [sketch(8 * step) for step in range(6)]


def fresh(stride, sketches, motions=(MOVING,) * 6, cut=None):
    """The snippets that get a frame of their own."""
    repeats = Repeats(stride)
    return [
        n
        for n, (shown, motion) in enumerate(zip(sketches, motions, strict=True))
        if not repeats(Snippet(n, n + 0.5, Picture.VISIBLE, motion, after_cut=n == cut), shown)
    ]


@pytest.mark.parametrize(("stride", "expected"), [(None, range(6)), (1, range(6)), (2, [0, 2, 4])])
def test_in_a_steady_shot_a_frame_serves_a_stride(stride, expected):
    assert fresh(stride, WALK) == list(expected)


@pytest.mark.parametrize("stride", [None, 2])
def test_a_picture_that_stays_the_same_is_looked_at_once(stride):
    assert fresh(stride, WALK[:1] * 6) == [0]


def test_a_cut_gets_a_frame_even_if_it_was_missed():
    assert fresh(9, WALK, cut=3) == [0, 3]
    assert fresh(9, WALK[:3] + [sketch(0, ground=160)] * 3) == [0, 3]


def test_whoever_comes_after_a_rest_is_looked_at_twice():
    assert fresh(9, WALK, [0] + [MOVING] * 5) == [0, 1, 2]


def test_only_longer_events_share_their_frames():
    assert [snippets_a_frame(seconds, 1) for seconds in (15, 60, 600, 6000)] == [1, 1, 2, 2]
    assert snippets_a_frame(600, 4) == 1
