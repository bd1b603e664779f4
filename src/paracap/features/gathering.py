"""A stretch's frames on their way through the models, and the features that they become."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from paracap.features.sampling import Snippet
from paracap.features.snippets import Features
from paracap.features.stretches import Stretch
from paracap.video import Video


@dataclass(frozen=True)
class Views:
    """One frame as each model takes it. The backbone's view is the same with or without the others."""

    pixels: NDArray[np.uint8]
    detector_pixels: NDArray[np.uint8] | None
    cnn_map: NDArray[np.float32] | None
    jpeg: bytes | None


@dataclass(frozen=True)
class Seen:
    """What the models made of one frame."""

    embedding: NDArray[np.float16]
    environment: NDArray[np.float16]
    jpeg: bytes | None
    agents: NDArray[np.float16] | None = None
    boxes: NDArray[np.float32] | None = None
    objects: list[str] | None = None


class Gathering:
    """Each snippet is added once its frame has been shown, unless it repeats the last."""

    def __init__(
        self,
        video: Video,
        submit: Callable[[list[Views]], Future[list[Seen]]],
        batch_size: int,
        has_motion: bool,
    ) -> None:
        self.snippets: list[Snippet] = []
        self._video, self._submit, self._batch_size, self._has_motion = video, submit, batch_size, has_motion
        self._futures: list[Future[list[Seen]]] = []
        self._batch: list[Views] = []
        self._shown: list[int] = []  # for each snippet, which of the distinct frames
        self._distinct = 0

    def show(self, views: Views) -> None:
        self._batch.append(views)
        self._distinct += 1
        if len(self._batch) == self._batch_size:
            self._send()

    def add(self, snippet: Snippet) -> None:
        self.snippets.append(snippet)
        self._shown.append(self._distinct - 1)

    def ending(self, end: float) -> Callable[[], Stretch]:
        if self._batch:
            self._send()
        return partial(self._gather, end)

    def _send(self) -> None:
        self._futures.append(self._submit(self._batch))
        self._batch = []

    def _gather(self, end: float) -> Stretch:
        distinct = [frame for future in self._futures for frame in future.result()]
        features = _features([distinct[index] for index in self._shown], self.snippets, end, self._has_motion)
        return Stretch(features, self._video.duration, self._video)


def _features(frames: list[Seen], snippets: list[Snippet], end: float, has_motion: bool) -> Features:
    features = Features(
        times=np.array([snippet.time for snippet in snippets]),
        edges=np.array([*(snippet.start for snippet in snippets), end]),
        environment=np.stack([frame.environment for frame in frames]),
        embedding=np.stack([frame.embedding for frame in frames]),
        pictures=np.array([snippet.picture for snippet in snippets], np.uint8),
        frames=[frame.jpeg for frame in frames if frame.jpeg] or None,
    )
    if has_motion:
        features = replace(
            features,
            motion=np.array([snippet.motion for snippet in snippets], np.float32),
            moving_boxes=np.array([snippet.moving_box for snippet in snippets], np.float32),
            cuts=np.array([snippet.after_cut for snippet in snippets]),
        )
    agents = [frame.agents for frame in frames if frame.agents is not None]
    if not agents:
        return features
    return replace(
        features,
        agents=np.concatenate(agents),
        agent_counts=np.array([len(people) for people in agents], np.int32),
        boxes=np.concatenate([frame.boxes for frame in frames if frame.boxes is not None]),
        objects=[frame.objects or [] for frame in frames],
    )
