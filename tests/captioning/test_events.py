from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from paracap.captioning.events import Activity, detect_events
from paracap.captioning.serial import Serial
from paracap.features.snippets import Features
from paracap.features.stretches import in_stretches

MEAN = np.full(64, 0.1, np.float32)
SOME, IDLE, AGAIN = Activity


def detect(directions, detail=1.0, jitter=0.01, seconds=3.0, **features):
    vectors = MEAN + np.array(directions) + np.random.default_rng(0).normal(0, jitter, (len(directions), 64))
    edges = np.r_[0, np.cumsum(np.broadcast_to(seconds, len(vectors)))]
    features = {name: np.array(values) for name, values in features.items()}
    if "motion" in features:
        features.setdefault("cuts", np.zeros(len(vectors), bool))
    return detect_events(Features(edges[:-1], edges, vectors, vectors, **features), MEAN, detail)


def turned(distance, towards=1):
    return (1 - distance) * np.eye(64)[0] + np.sqrt(1 - (1 - distance) ** 2) * np.eye(64)[towards]


def test_unrelated_scenes_are_split_where_they_meet_even_in_quick_succession():
    assert list(detect(np.eye(64)[[0] * 4 + [1] * 7 + [2] * 3])) == [(0, 12), (12, 33), (33, 42)]
    assert list(detect(np.eye(64)[:3], seconds=4)) == [(0, 4), (4, 8), (8, 12)]


def test_a_join_survives_clips_that_are_themselves_made_of_short_shots():
    shots = [
        np.eye(64)[clip] + 0.9 * np.eye(64)[10 + 3 * clip + shot] for clip in range(6) for shot in range(3)
    ]
    starts = [start for start, _ in detect(shots, seconds=1.5)]
    assert starts == [4.5 * clip for clip in range(6)]


def test_small_changes_count_in_a_quiet_video_and_not_in_a_busy_one():
    gestures = [turned(0.05, towards) for towards in (1, 1, 2, 2)]
    assert list(detect(gestures)) == [(0, 6), (6, 12)]
    assert (0, 12) in detect([*gestures, *np.eye(64)[10:14]])


def test_a_change_of_slide_starts_an_event_but_none_under_a_second():
    vectors, edges = MEAN + np.eye(64)[[0, 0, 1, 1]], np.arange(0.0, 13, 3)
    features = Features(edges[:-1], edges, vectors, vectors)
    events = detect_events(features, MEAN, slide_changes=[0.5, 2, 2.5, 6.5, 11.5])
    assert list(events) == [(0, 2), (2, 6.5), (6.5, 12)]


def test_a_steady_picture_is_one_event_however_long():
    assert list(detect([turned(0)] * 100)) == [(0, 300)]


def test_detail_sets_the_pace():
    steps = [np.cos(angle) * turned(0) + np.sin(angle) * turned(1) for angle in np.arange(12) * 0.3]
    assert [len(detect(steps, detail)) for detail in (0.5, 1, 2)] == [3, 6, 11]


def test_a_blank_stretch_is_an_event_of_its_own_unless_it_is_a_transition():
    assert list(detect([turned(0)] * 5, pictures=[0, 0, 1, 0, 0])) == [(0, 6), (6, 9), (9, 15)]
    assert list(detect([turned(0)] * 5, pictures=[0, 0, 1, 0, 0], seconds=1.5)) == [(0, 7.5)]


def test_a_fixed_camera_has_an_event_for_each_visit_and_is_idle_between():
    visits = np.array([0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0])
    expected = {(0, 6): IDLE, (6, 9): SOME, (9, 15): AGAIN, (15, 21): SOME, (21, 30): AGAIN}
    expected |= {(30, 33): SOME, (33, 36): AGAIN}
    views = [turned(0.2 * visit) for visit in visits]
    assert detect(views, motion=0.1 * visits) == expected
    assert detect(views, motion=0.1 * visits + 0.008) == expected  # in the rain


def test_a_visitor_who_keeps_still_is_not_taken_for_the_empty_view():
    views = [turned(0.3 * present) for present in (0, 1, 1, 1, 0)]
    assert detect(views, motion=[0, 0.1, 0, 0.1, 0]) == {(0, 3): IDLE, (3, 12): SOME, (12, 15): AGAIN}


def test_slides_are_not_idle_even_beside_a_speaker():
    shown = np.repeat([0, 1, 2, 1], 4)
    events = detect(np.eye(64)[shown], motion=0.1 * (shown == 2), cuts=np.diff(shown, prepend=0) != 0)
    assert list(events.values()) == [SOME] * 4


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), st.sampled_from([0, 0, 0, 1, 2]), st.sampled_from([0, 0.1]), st.floats(0.1, 6)
        ),
        min_size=1,
        max_size=40,
    ),
    st.floats(0.1, 10),
)
def test_events_cover_the_video_in_order_and_last_a_second(snippets, detail):
    scenes, pictures, motion, seconds = zip(*snippets, strict=True)
    events = list(detect(np.eye(64)[list(scenes)], detail, seconds=seconds, pictures=pictures, motion=motion))
    assert (events[0][0], events[-1][1]) == (0, np.cumsum(seconds)[-1])
    assert len(events) == 1 or all(end - start > 0.999 for start, end in events)
    assert all(before[1] == after[0] for before, after in pairwise(events))


def serially(features, **options):
    serial = Serial("long", features.duration, MEAN, 1.0, **options)
    return [clip for stretch in in_stretches(features) if (clip := serial.add(stretch.features))]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 60)), min_size=1, max_size=40), st.randoms())
@settings(deadline=None, derandomize=True, max_examples=40)
def test_the_parts_of_a_long_video_cover_it_and_keep_its_scenes_apart(scenes, random):
    directions = np.repeat(*zip(*scenes, strict=True))
    edges = np.r_[0, np.cumsum([random.uniform(2.6, 4) for _ in directions])]
    vectors = MEAN + np.eye(64)[directions]
    clips = serially(Features(edges[:-1], edges, vectors, vectors))
    assert [clip.goes_on for clip in clips] == [True] * (len(clips) - 1) + [False]
    changes = edges[np.flatnonzero(np.diff(directions, prepend=-1, append=-1))]
    assert [event for clip in clips for event in clip.events] == list(pairwise(changes))


def test_an_idle_view_is_known_again_in_later_parts_which_hold_only_recent_snippets():
    visit = [0] * 10 + [1] * 2
    vectors, edges = MEAN + np.eye(64)[visit * 100], np.arange(1201) * 3.0
    motion, cuts = np.array(visit * 100) / 10, np.zeros(1200, bool)
    clips = serially(Features(edges[:-1], edges, vectors, vectors, motion=motion, cuts=cuts))
    assert [clip.activity(event) for clip in clips for event in clip.events] == [IDLE, SOME] + [
        AGAIN,
        SOME,
    ] * 99
    assert max(len(clip.features.times) for clip in clips) < 300
