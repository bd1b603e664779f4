"""A run's output folder: its record, its checkpoint, and the guard against overwriting a model."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec
import torch
from filelock import FileLock, Timeout

from paracap.captioning.manifest import MANIFEST
from paracap.captioning.trained import WEIGHTS
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.storage.arrays import read_arrays, read_json, write_arrays, write_json
from paracap.training.optimizer import Optimizer
from paracap.training.settings import Settings, Table


class Plan(msgspec.Struct, frozen=True):
    """Two runs with the same plan give the same model."""

    settings: Settings
    recipe: Recipe
    base: str | None
    files: dict[str, str]  # the SHA-256 of each annotation file
    features: str | None  # a digest of those that are used


class RunState(msgspec.Struct):
    """How far a run has come."""

    step: int = 0
    ciders: list[float] = []  # one an epoch
    finished: bool = False
    base_cider: float | None = None  # of the model that fine-tuning started from

    @property
    def best_epoch(self) -> int:
        """Counted from 1; 0 is the starting model. Of equal ones the latest, which has learnt the most."""
        ciders = [-1.0 if self.base_cider is None else self.base_cider, *self.ciders]
        return max(range(len(ciders)), key=lambda epoch: (ciders[epoch], epoch))

    @property
    def best_cider(self) -> float:
        return max([self.base_cider or 0.0, *self.ciders])


class Record(msgspec.Struct):
    plan: Plan
    validated: bool
    parameters: int
    left_out: dict[str, list[str]]
    versions: dict[str, str]
    state: RunState = msgspec.field(name="standing")
    defaults: Table | None = None  # what the user's settings were laid over


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._record, self._checkpoint = path / "run.json", path / "checkpoint.safetensors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise ParacapError(f"{self.path}: another run is training into this folder") from error
        except OSError as error:
            raise ParacapError(f"{self.path}: cannot hold a model: {error.strerror}") from error
        with lock:
            yield

    def defaults_of_stopped_tuning(self, base: str) -> Table | None:
        """If a stopped run from this base has saved a model. It keeps its defaults when paracap's change."""
        if not all(path.exists() for path in (self._record, self._checkpoint, self.path / MANIFEST)):
            return None
        record = read_json(self._record, Record)
        if record.plan.base != base:
            return None
        return record.defaults or msgspec.to_builtins(record.plan.settings) | {"data": [], "val": []}

    def earlier_record(self, plan: Plan, overwrite: bool) -> Record | None:
        """The record of this very run, if it has been started here. Another run's work needs `overwrite`."""
        has_work = any(
            path.exists() for path in (self._checkpoint, self.path / MANIFEST, self.path / WEIGHTS)
        )
        if has_work and self._record.exists():
            with suppress(ParacapError) if overwrite else nullcontext():
                record = read_json(self._record, Record)
                if self._checkpoint.exists():
                    read_arrays(self._checkpoint, RunState)  # if it is damaged, say so before any work
                if record.plan == plan and not (record.state.finished and overwrite):
                    return record
        if has_work and not overwrite:
            raise ParacapError(
                f"{self.path}: holds another run's model; choose another folder, or add --overwrite"
            )
        return None

    def start(self, record: Record) -> None:
        self._checkpoint.unlink(missing_ok=True)
        write_json(self._record, record)

    def save(self, optimizer: Optimizer, state: RunState) -> None:
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in optimizer.state().items()}
        write_arrays(self._checkpoint, arrays, state)

    def restore(self, optimizer: Optimizer) -> RunState:
        if not self._checkpoint.exists():
            return RunState()
        arrays, state = read_arrays(self._checkpoint, RunState)
        optimizer.restore({name: torch.tensor(array) for name, array in arrays.items()})
        return state

    def finish(self, record: Record) -> None:
        write_json(self._record, record)
        for leftover in (self._checkpoint, *self.path.glob(".*.part")):
            leftover.unlink(missing_ok=True)
