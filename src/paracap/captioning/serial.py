"""A video's stretches, as they are read, become clips of the events that can no longer change."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from paracap.captioning.clip import Clip
from paracap.captioning.events import SHORTEST, Activity, detect_events
from paracap.features.snippets import Features, Span
from paracap.features.stretches import cut, joined

_LOOKED_BACK = 9  # events, among which an idle view is recognised again


class Serial:
    """Each stretch is judged with the events before it. Its last event stays open, for it may go on."""

    def __init__(
        self,
        video_id: str,
        duration: float,
        mean_picture: NDArray[np.float32],
        detail: float,
        slide_changes: Sequence[float] = (),
    ) -> None:
        self._video_id, self._duration, self._mean_picture = video_id, duration, mean_picture
        self._detail, self._slide_changes = detail, slide_changes
        self._window: list[Features] = []
        self._settled: dict[Span, Activity] = {}

    def add(self, stretch: Features) -> Clip | None:
        window = joined([*self._window, stretch])
        found = detect_events(window, self._mean_picture, self._detail, self._slide_changes, self._duration)
        _, begin = next(reversed(self._settled), (0.0, 0.0))
        later = [start for start, _ in found if start > begin and (not begin or start >= begin + SHORTEST)]
        spans = list(pairwise([begin, *later, window.duration]))
        detected = self._settled | dict(zip(spans, list(found.values())[-len(spans) :], strict=True))

        goes_on = window.duration < self._duration
        events = spans[:-1] if goes_on else spans
        self._settled |= {event: detected[event] for event in events}
        earliest, _ = list(detected)[-_LOOKED_BACK:][0]
        self._window = [
            cut(window, int(np.searchsorted(window.edges[1:], earliest, "right")), len(window.times))
        ]
        if not events:
            return None
        return Clip(
            self._video_id, window, events, detected, slide_changes=self._slide_changes, goes_on=goes_on
        )
