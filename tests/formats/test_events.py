import math

import pytest

from paracap.errors import ParacapError
from paracap.formats import Event, fit_event, match_ids


@pytest.mark.parametrize(
    ("end", "duration", "fitted_end"),
    [(0.001, 10, 0.001), (10.01, 10, 10), (11, 10, 10), (612, 600, 600), (math.inf, 10, 10)],
)
def test_an_end_slightly_past_the_video_is_clamped(end: float, duration: float, fitted_end: float) -> None:
    assert fit_event(Event(0, end, ("a",)), duration) == Event(0, fitted_end, ("a",))


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [
        (5, 5, "from 5 to 5 s does not end after"),
        (6, 5, "from 6 to 5 s does not end after"),
        (-1, 5, "from -1 to 5 s starts before"),
        (10, 10.5, "outside the video, which ends at 10 s"),
        (5, 11.5, "from 5 to 11.5 s is outside"),
        (math.nan, 5, "not a finite number"),
        (0, math.nan, "not a finite number"),
    ],
)
def test_an_event_that_does_not_fit_is_named(start: float, end: float, message: str) -> None:
    with pytest.raises(ParacapError, match=message):
        fit_event(Event(start, end), 10)


@pytest.mark.parametrize(
    ("wanted", "available", "expected"),
    [
        (["v_a", "b", "c"], ["a", "v_b"], {"v_a": "a", "b": "v_b"}),
        (["a", "v_a"], ["v_a", "a"], {"a": "a", "v_a": "v_a"}),
        (["v_a", "a"], ["a"], {"a": "a"}),
        (["v_a"], ["v_v_a"], {"v_a": "v_v_a"}),
        (["v_a"], ["a", "v_v_a"], {}),
        (["a", "v_v_a"], ["v_a"], {}),
        (["a", "a"], ["v_a"], {"a": "v_a"}),
    ],
)
def test_ids_match_only_where_unambiguous(
    wanted: list[str], available: list[str], expected: dict[str, str]
) -> None:
    assert match_ids(iter(wanted), available) == expected
