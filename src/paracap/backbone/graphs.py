"""OpenVINO graphs: each is made on first use, and then kept in the cache folder."""

import hashlib
import logging
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from paracap.backbone.devices import exact, fast_dtype
from paracap.errors import ParacapError, first_line
from paracap.storage.files import cache_folder

log = logging.getLogger(__name__)

_UNUSED_SECONDS = 7 * 24 * 3600  # until then, another installation or model may still want a graph


def runs_graphs(device: torch.device) -> bool:
    return device.type == "cpu" and not exact() and bool(find_spec("openvino"))


def plain_name(model: str) -> str:
    """A model's name or folder as part of a file's name."""
    return "--".join(Path(model.partition("@")[0]).parts[-2:]).strip("/")


def import_openvino() -> ModuleType:
    # On import OpenVINO reports to its makers' analytics, unless its telemetry package seems to be missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def _core() -> Any:
    """One for the life of the process.

    Each core installs a stack for signals, and on its end puts back the one that it found. Of two that end
    in the wrong order, the second puts back freed memory, and the next signal kills the process.
    """
    return import_openvino().Core()


@cache
def has_integer_products() -> bool:
    """Whether OpenVINO has a good kernel for int8 matrix products here, which takes VNNI or AVX-512.

    Its other one is slower than float32, yet the same product as a 1 x 1 convolution is twice as fast.
    It is asked, because the processor's flags do not show that oneDNN has been capped.
    """
    openvino = import_openvino()
    ops = openvino.opset13
    rows = ops.parameter([64, 64], np.uint8)
    weights = ops.multiply(ops.convert(ops.constant(np.ones((64, 64), np.int8)), np.float32), np.float32(2))
    rounded = ops.fake_quantize(ops.convert(rows, np.float32), *np.array([0, 255] * 2, np.float32), 256)
    probe = openvino.Model([ops.matmul(rounded, weights, False, True)], [rows])
    model = _core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    # OpenVINO's bindings set themselves up in their first call, and deadlock if two threads make it.
    model(np.zeros((64, 64), np.uint8))
    nodes = model.get_runtime_model().get_ops()
    return any("brgemm" in node.get_rt_info()["primitiveType"].astype(str) for node in nodes)


def compiled(
    name: str, sources: Sequence[bytes], build: Callable[[], Any], options: Mapping[str, Any]
) -> Any:
    """The graph that `build` makes, ready to run. It is made again whenever one of its `sources` changes."""
    openvino = import_openvino()
    runtime = f"{openvino.__version__} {has_integer_products()}"
    key = hashlib.sha256(b"".join([runtime.encode(), *sources])).hexdigest()[:12]
    graph = cache_folder() / f"{name}-{key}" / "graph.xml"
    native = fast_dtype(torch.device("cpu")) == torch.bfloat16
    defaults = {
        # Left to itself it picks bfloat16 even where oneDNN has been capped below it, and fails.
        "INFERENCE_PRECISION_HINT": "bf16" if native else "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,  # the cores are shared with the video decoder
        "CACHE_DIR": str(graph.parent),  # of the graph as compiled for this processor
    }
    if not has_integer_products():
        defaults["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0  # it fails in the same way
    try:
        if not graph.exists():
            cache_folder().mkdir(parents=True, exist_ok=True)
            with FileLock(cache_folder() / "export.lock"):
                if not graph.exists():
                    log.info("Tuning %s for this processor; this happens once.", name.split("--")[-1])
                    _remove_unused()
                    _save(build(), graph)
        with suppress(OSError):  # the cache may be read-only
            (graph.parent / "used").touch()
        return _core().compile_model(graph, "CPU", defaults | dict(options))
    except (OSError, RuntimeError) as error:
        raise ParacapError(
            f"{graph.parent}: cannot keep the model here; delete the folder if it is damaged, "
            f"or set PARACAP_CACHE to another place: {first_line(error)}"
        ) from error


def _save(model: Any, graph: Path) -> None:
    with TemporaryDirectory(dir=cache_folder(), prefix=".") as scratch:
        draft = Path(scratch) / "graph"
        import_openvino().save_model(model, draft / graph.name, compress_to_fp16=False)
        draft.rename(graph.parent)


def _remove_unused() -> None:
    for graph in cache_folder().glob("*.*-" + "[0-9a-f]" * 12 + "/graph.xml"):
        if time.time() - max(file.stat().st_mtime for file in graph.parent.iterdir()) > _UNUSED_SECONDS:
            shutil.rmtree(graph.parent, ignore_errors=True)
