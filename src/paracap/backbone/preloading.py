"""Importing torch takes seconds of one core. Meanwhile another loads the graphs that were used last.

Which graphs are wanted, and how, is not known without torch. So this is a guess, and a wrong one is dropped.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from paracap.backbone import engine
from paracap.storage.files import cache_folder, fingerprint
from paracap.storage.hub import plain_name

_loading: dict[tuple[Path, str], Future[Any]] = {}


def note_use(graph: Path, options: Mapping[str, Any]) -> None:
    with suppress(OSError):  # the cache may be read-only
        graph.with_name(_note_name()).write_text(json.dumps(options))


def preload(parts: Iterable[tuple[str, str]]) -> None:
    """For each model and kind of graph, such as `ImageTower`, in the order in which they are needed."""
    if not any(cache_folder().glob("*/used-*")) or not find_spec("openvino"):
        return
    loader, notes = ThreadPoolExecutor(1), list(cache_folder().glob(f"*/{_note_name()}"))
    for model, kind in parts:
        with suppress(OSError, ValueError):
            uses = (note for note in notes if _name(note) == f"{plain_name(model)}.{kind}")
            latest = max(uses, key=lambda note: note.stat().st_mtime)
            graph, options = latest.with_name("graph.xml"), latest.read_text()
            _loading[graph, options] = loader.submit(_load, graph, json.loads(options))
    loader.shutdown(wait=False)


def preloaded(graph: Path, options: Mapping[str, Any]) -> Any | None:
    """The graph, ready to run, if the guess was right."""
    loading = _loading.pop((graph, json.dumps(options)), None)
    drop(_name(graph))
    return loading.result() if loading and not loading.exception() else None


def drop(name: str | None = None) -> None:
    """All guesses, or those for one model and kind."""
    for key in [key for key in _loading if name in (None, _name(key[0]))]:
        _loading.pop(key).cancel()


@cache
def _note_name() -> str:
    """Beside a graph, the options of its last use. Another processor's could crash this one."""
    return f"used-{zlib.crc32(f'{engine.processor()} {fingerprint(Path(__file__))}'.encode()):08x}"


def _name(file: Path) -> str:
    return file.parent.name.rpartition("-")[0]


def _load(graph: Path, options: Mapping[str, Any]) -> Any:
    model = engine.core().compile_model(graph, "CPU", options)
    # A graph of open shapes arranges its weights only in its first run.
    if any(port.partial_shape.is_dynamic for port in model.inputs):
        shapes = [np.maximum(port.partial_shape.get_min_shape(), 1) for port in model.inputs]
        types = [port.element_type.to_dtype() for port in model.inputs]
        model.create_infer_request().infer(list(map(np.zeros, shapes, types)))
    return model
