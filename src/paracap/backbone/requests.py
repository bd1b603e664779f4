"""Running one OpenVINO graph from several threads."""

import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Call = Callable[..., tuple[NDArray, ...]]


class Requests:
    """They are made beforehand, since making one waits for whichever is running."""

    def __init__(self, model: Any, count: int) -> None:
        self._model = model
        self._idle = deque(model.create_infer_request() for _ in range(count))

    def take(self) -> Call:
        """A function from inputs to outputs, with a fresh state of its own for as long as it is kept."""
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._model.create_infer_request()
        request.reset_state()

        def call(*inputs: NDArray) -> tuple[NDArray, ...]:
            # A plain `infer` ties its thread to one of the streams, even if that is busy and another is free.
            request.start_async(inputs)
            request.wait()
            return request.results.to_tuple()

        weakref.finalize(call, self._idle.append, request)
        return call
