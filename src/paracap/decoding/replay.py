"""A step of many small kernels, recorded once as a CUDA graph. Launching them takes longer than running."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

# A thread's next graph takes over the memory of its last. PyTorch would keep a pool for each.
_latest: dict[tuple[int, torch.device], tuple[torch.cuda.Stream, torch.cuda.CUDAGraph]] = {}


class Replay:
    """For the calls of one step, on inputs of fixed shapes. A thread can use one replay at a time.

    Whatever else the step reads must be changed in place, and its output lasts until the next call.
    """

    def __init__(self) -> None:
        self._inputs: list[Tensor] = []

    def __call__(self, step: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        if not inputs[0].is_cuda:
            return step(*inputs)
        if not self._inputs:
            self._inputs = [torch.empty_like(tensor) for tensor in inputs]
            self._record(step, inputs[0].device)
        for held, tensor in zip(self._inputs, inputs, strict=True):
            held.copy_(tensor)
        self._graph.replay()
        return self._output

    def _record(self, step: Callable[..., Tensor], device: torch.device) -> None:
        key = threading.get_ident(), device
        stream, last = _latest.get(key) or (torch.cuda.Stream(device), None)
        self._graph = torch.cuda.CUDAGraph()
        # torch.cuda.graph would also wait for the device and empty its cache.
        with torch.cuda.stream(stream):
            # Other threads may go on embedding frames meanwhile.
            self._graph.capture_begin(last.pool() if last else None, capture_error_mode="thread_local")
            try:
                self._output = step(*self._inputs)
            finally:
                self._graph.capture_end()
        _latest[key] = stream, self._graph
