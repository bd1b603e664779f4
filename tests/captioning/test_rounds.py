from hypothesis import given, settings
from hypothesis import strategies as st

from paracap.captioning.rounds import plan_rounds


def passages_of(lengths):
    return [[(passage, place) for place in range(length)] for passage, length in enumerate(lengths)]


@settings(derandomize=True)
@given(st.lists(st.integers(1, 8), max_size=60), st.integers(1, 8), st.integers(1, 3))
def test_each_event_is_written_once_and_after_the_one_before_it_in_the_same_lane(lengths, size, lanes):
    written = {}
    for lane, events in plan_rounds(passages_of(lengths), size, lanes):
        assert 0 < len(events) <= size
        assert 0 <= lane < lanes
        for passage, place in events:
            assert (passage, place) not in written
            assert place == 0 or written[passage, place - 1] == lane
        written |= dict.fromkeys(events, lane)
    assert len(written) == sum(lengths)


def test_a_long_passage_is_not_left_over():
    assert len(list(plan_rounds(passages_of([1, 1, 1, 1, 4]), 2, 1))) == 4


def test_lanes_take_turns():
    assert [lane for lane, _ in plan_rounds(passages_of([1] * 8), 2, 2)] == [0, 1, 0, 1]
