"""For a language model: which frames show each event, and which events read on from the one before."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from paracap.captioning.batching import Rows, visible_rows
from paracap.captioning.clip import Clip
from paracap.captioning.events import Activity
from paracap.captioning.prompts import View, around
from paracap.features.snippets import STILL, Features, Span
from paracap.model.adapters import Adapters
from paracap.results import Box, Sentence

_LONGEST_PASSAGE = 8  # events; the next starts afresh, so that a long scene can be written side by side
_LARGEST_CROP = 0.8  # of the picture's side; a larger one shows nothing more


@dataclass
class ShownEvent:
    span: Span
    detected: bool
    is_visit: bool  # it borders on an idle stretch, so what moves is not the camera
    picture: NDArray[np.float32]  # the mean embedding
    frame_time: float
    views: list[View]
    agents: tuple[Box, ...]
    before: "ShownEvent | None" = None
    sentence: Sentence | None = None

    def earlier(self) -> list[str]:
        """The sentences of its passage so far."""
        before = self.before
        return [*before.earlier(), before.sentence.text] if before and before.sentence else []


def passages_of(clip: Clip, adapters: Adapters, same_scene: float) -> list[list[ShownEvent]]:
    config, features = adapters.config, clip.features
    assert features.frames
    idle = [span for span in clip.detected or () if clip.activity(span) != Activity.SOME]
    idle_edges = {edge for span in idle for edge in span}

    def reads_on(last: ShownEvent, event: ShownEvent) -> bool:
        """After an idle or black stretch, whoever comes may be somebody else."""
        if config.memory == "none":
            return False
        if clip.detected and (last.span[1] != event.span[0] or event.span[0] in idle_edges):
            return False
        pictures = torch.from_numpy(np.stack([last.picture, event.picture])).to(adapters.sayable.device)
        return bool(adapters.lexicon.centre(pictures).prod(0).sum() >= same_scene)

    passages: list[list[ShownEvent]] = []
    for span in clip.events:
        rows, picture = _typical(features, visible_rows(features, *span), config.max_snippets)
        agents = _moving(features, rows[0]) if config.agents else ()
        views = [View(features.frames[row]) for row in sorted(rows)]
        views += [View(features.frames[rows[0]], box) for box in agents]
        is_visit = clip.activity(span) == Activity.SOME and not idle_edges.isdisjoint(span)
        event = ShownEvent(
            span, bool(clip.detected), is_visit, picture, float(features.times[rows[0]]), views, agents
        )
        if passages and len(passages[-1]) < _LONGEST_PASSAGE and reads_on(passages[-1][-1], event):
            event.before = passages[-1][-1]
            passages[-1].append(event)
        else:
            passages.append([event])
    return passages


def _typical(features: Features, rows: Rows, count: int) -> tuple[Rows, NDArray[np.float32]]:
    """The snippets whose mean comes nearest to the event's, the most typical first; and that mean."""
    assert features.embedding is not None
    weights = np.diff(features.edges)[rows]
    if features.motion is not None:  # what happens matters more than the pauses around it
        weights = weights * np.sqrt(features.motion[rows] + STILL)
    vectors = features.embedding[rows].astype(np.float32)
    picture = np.average(vectors, 0, weights).astype(np.float32)
    chosen: list[int] = []
    while len(chosen) < min(count, len(rows)):
        gaps = np.linalg.norm((vectors + vectors[chosen].sum(0)) / (len(chosen) + 1) - picture, axis=1)
        gaps[chosen] = np.inf
        chosen.append(int(gaps.argmin()))
    return rows[chosen], picture


def _moving(features: Features, row: int) -> tuple[Box, ...]:
    if features.moving_boxes is None:
        return ()
    left, _, right, _ = box = around(features.moving_boxes[row])
    return (box,) if right - left <= _LARGEST_CROP else ()
