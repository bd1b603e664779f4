"""Videos become features. One thread decodes, running ahead across videos, while others run the backbone."""

from bisect import bisect
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Semaphore

import numpy as np
import torch
from numpy.typing import NDArray

from paracap.backbone.runtime import load_runtime
from paracap.backbone.towers import ImageTower
from paracap.errors import VideoError
from paracap.features import pictures
from paracap.features.gathering import Gathering, Seen, Views
from paracap.features.recipe import Recipe
from paracap.features.repeats import Repeats
from paracap.features.sampling import Needs, even_snippets, even_times, follow_motion
from paracap.features.snippets import Features
from paracap.features.stretches import Stretch, horizons, joined
from paracap.video import Frame, Video, open_video

_STRETCHES_AHEAD = 4
_REPORT_SECONDS = 0.2


class Extractor:
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe = recipe
        self._detector = self._cnn = None
        if recipe.cnn:
            from paracap.features.cnn import SnippetCnn

            self._cnn = SnippetCnn(recipe.cnn, recipe.cnn_weights, device)
        if recipe.detector:
            from paracap.features.agents import Detector

            self._detector = Detector(recipe.detector, device)
        self._tower = load_runtime(ImageTower, recipe.backbone, device)

    def extract(self, paths: Sequence[Path]) -> Iterator[Features | VideoError]:
        """Each video's features, or why it has none, in order."""
        stretches: list[Features] = []
        for item in self.read(paths):
            if isinstance(item, VideoError):
                yield item
                stretches = []
            elif isinstance(item, Stretch):
                stretches.append(item.features)
                if item.is_last:
                    yield joined(stretches)
                    stretches = []

    def read(
        self, paths: Sequence[Path], needs: Callable[[int, float], Needs] = lambda *_: Needs()
    ) -> Generator[float | Stretch | VideoError, None, None]:
        """Each video's stretches in turn, up to its last or an error; between them, the share that is read.

        `needs` is given a video's number and duration.
        """
        workers = 1 if self._detector else self._tower.workers  # PyTorch takes all cores for one call
        readers, models = ThreadPoolExecutor(1), ThreadPoolExecutor(workers)
        room, stopped = Semaphore(workers + 4), Event()
        shares = [0.0] * len(paths)

        def report(number: int, share: float) -> None:
            if stopped.is_set():
                raise InterruptedError
            shares[number] = share

        def submit(batch: list[Views]) -> Future[list[Seen]]:
            room.acquire()  # so that frames never pile up
            future = models.submit(self._see, batch)
            future.add_done_callback(lambda _: room.release())
            return future

        def read_all() -> Generator[Callable[[], Stretch] | VideoError, None, None]:
            for number, path in enumerate(paths):
                try:
                    yield from self._read(path, partial(needs, number), partial(report, number), submit)
                except VideoError as error:
                    yield error

        reading, number = read_all(), 0
        advance = partial(readers.submit, next, reading, None)
        try:
            pending = deque([advance()])  # no more until the first is used, or reading on would slow that
            while number < len(paths):
                while not wait([pending[0]], _REPORT_SECONDS).done:
                    yield shares[number]
                result = pending.popleft().result()
                assert result
                yield (item := result if isinstance(result, VideoError) else result())
                number += isinstance(item, VideoError) or item.is_last
                pending.extend(advance() for _ in range(_STRETCHES_AHEAD - len(pending)))
        finally:
            stopped.set()
            readers.shutdown(cancel_futures=True)
            models.shutdown(cancel_futures=True)
            reading.close()

    def _read(
        self,
        path: Path,
        needs_for: Callable[[float], Needs],
        report: Callable[[float], None],
        submit: Callable[[list[Views]], Future[list[Seen]]],
    ) -> Iterator[Callable[[], Stretch]]:
        """Hand a video's frames to the models. For each stretch, give the function that waits for them."""
        video = open_video(path)
        needs, times = needs_for(video.duration), even_times(video, self.recipe)
        times = needs.times if times is None else times
        snippets = (
            follow_motion(video, self.recipe.every, needs.spans)
            if times is None
            else even_snippets(video, times)
        )
        cnn_maps = self._cnn.maps(video, times) if self._cnn and times is not None else None
        start = partial(Gathering, video, submit, self._tower.batch_size, has_motion=times is None)
        stretch, repeats, ends = start(), Repeats(needs.stride), horizons(video.duration)
        for snippet, frame, sketch in snippets:
            if stretch.snippets and bisect(ends, snippet.start) > bisect(ends, stretch.snippets[-1].start):
                yield stretch.ending(snippet.start)
                stretch, repeats = start(), Repeats(needs.stride)
            # A 3D CNN sees motion around the frame, so for it no two snippets are the same.
            if cnn_maps or not repeats(snippet, sketch):
                stretch.show(self._views(video, frame, next(cnn_maps) if cnn_maps else None))
            stretch.add(snippet)
            report(snippet.time / video.duration)
        yield stretch.ending(video.duration)

    def _views(self, video: Video, frame: Frame, cnn_map: NDArray[np.float32] | None) -> Views:
        side, detector = self._tower.input_shape[0], self._detector
        return Views(
            pictures.brightened(frame.pixels((side, side))),
            frame.pixels(detector.size_for(video.width, video.height)) if detector else None,
            cnn_map,
            pictures.as_jpeg(frame, video.width, video.height) if self.recipe.keep_frames else None,
        )

    def _see(self, batch: list[Views]) -> list[Seen]:
        embeddings, maps = self._tower(np.stack([views.pixels for views in batch]))
        embeddings = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
        if self._cnn:
            maps = np.array([views.cnn_map for views in batch])
        pooled, jpegs = maps.mean((1, 2)).astype(np.float16), [views.jpeg for views in batch]
        seen = list(map(Seen, embeddings.astype(np.float16), pooled, jpegs))
        if not self._detector:
            return seen

        from paracap.features.agents import pool_boxes

        detections = self._detector(np.array([views.detector_pixels for views in batch]))
        return [
            replace(
                frame,
                agents=pool_boxes(map_, found.people).astype(np.float16),
                boxes=found.people,
                objects=found.objects,
            )
            for frame, map_, found in zip(seen, maps, detections, strict=True)
        ]
