"""Running a tower: in PyTorch, or on x86 processors as an int8 OpenVINO graph derived from it."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from paracap.backbone import engine, graphs, int8, towers
from paracap.backbone.devices import cast_linear_layers, fast_dtype
from paracap.backbone.requests import Requests
from paracap.backbone.towers import Tower
from paracap.storage.hub import model_identity, plain_name


class Runtime(Protocol):
    name: str
    input_shape: tuple[int, ...]  # of one item
    batch_size: int
    workers: int  # calls that should be under way at once

    def __call__(self, batch: NDArray) -> tuple[NDArray[np.float32], ...]: ...


def load_runtime(kind: type[Tower], name: str, device: torch.device, *shape: int) -> Runtime:
    """The fastest way to run this tower here."""
    make, calibration = partial(kind, name, *shape), calibration_file(kind, name)
    if calibration.is_file() and graphs.runs_graphs(device):
        return OpenVinoRuntime(make, calibration, repr([model_identity(name), shape]))
    return TorchRuntime(make(), device, fast_dtype(device))


def calibration_file(kind: type[Tower], name: str) -> Path:
    return Path(__file__).with_name("calibration") / f"{plain_name(name)}.{kind.__name__}.safetensors"


def first_outputs(tower: Runtime, items: NDArray) -> NDArray[np.float32]:
    """For any number of items, on all cores."""
    batches = np.split(items, range(tower.batch_size, len(items), tower.batch_size))
    with ThreadPoolExecutor(tower.workers) as pool:
        return np.concatenate([outputs[0] for outputs in pool.map(tower, batches)])


class TorchRuntime:
    workers = 1

    def __init__(self, tower: Tower, device: torch.device, dtype: torch.dtype) -> None:
        self.name = f"PyTorch {dtype}"
        self.input_shape: tuple[int, ...] = tower.input_shape
        self.batch_size = 4 if device.type == "cpu" else 32
        self._tower, self._device, self._dtype = tower.eval().to(device), device, dtype
        cast_linear_layers(tower, dtype)

    @torch.inference_mode()
    def __call__(self, batch: NDArray) -> tuple[NDArray[np.float32], ...]:
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            outputs = self._tower(torch.from_numpy(batch).to(self._device))
        return tuple(output.float().cpu().numpy() for output in outputs)


class OpenVinoRuntime:
    """After the first use it starts from the cached graph, without importing transformers."""

    name = "OpenVINO int8"
    batch_size = 1  # a fixed shape runs faster, and each core takes its own item

    def __init__(self, make: Callable[[], Tower], calibration: Path, identity: str) -> None:
        files = [
            calibration,
            *(Path(module) for module in (towers.__file__, int8.__file__, __file__)),
        ]
        model = graphs.compiled(
            calibration.stem,
            [identity.encode(), *map(Path.read_bytes, files)],
            lambda: _export(make(), calibration),
            {"PERFORMANCE_HINT": "THROUGHPUT"},
        )
        self.input_shape = tuple(model.input().shape)[1:]
        self.workers = 2 * model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")  # none ever waits
        self._requests = Requests(model, self.workers)

    def __call__(self, batch: NDArray) -> tuple[NDArray[np.float32], ...]:
        return self._requests.take()(batch)


def _export(tower: Tower, calibration: Path) -> Any:
    int8.quantize(tower.eval(), load_file(calibration), convolve=not engine.has_integer_products())
    example = torch.zeros(1, *tower.input_shape, dtype=tower.input_dtype)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = torch.export.export(tower, (example,))
        return engine.import_openvino().convert_model(traced, input=list(example.shape))
