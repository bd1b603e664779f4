"""What a model is asked to describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from paracap.captioning.events import Activity
from paracap.features.snippets import Features, Span
from paracap.results import Sentence
from paracap.video import Video


@dataclass(frozen=True)
class Clip:
    """A video that has been read, or the latest part of a long one: its features and its events."""

    video_id: str
    features: Features
    events: Sequence[Span]
    detected: Mapping[Span, Activity] | None = None
    """What goes on in each event so far, if they were detected. Neighbours that say the same then merge."""
    video: Video | None = None
    """Scanned already, so more frames cost only their decoding. None for stored features."""
    slide_changes: Sequence[float] = ()
    """No events are merged across these times."""
    earlier: Sequence[Sentence] = ()
    """Those of the video's earlier parts."""
    goes_on: bool = False
    """Whether another part follows."""

    @property
    def is_one_event(self) -> bool:
        return len(self.events) == 1 and not (self.earlier or self.goes_on)

    def activity(self, event: Span) -> Activity:
        return self.detected[event] if self.detected else Activity.SOME
