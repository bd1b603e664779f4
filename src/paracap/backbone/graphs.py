"""OpenVINO graphs: each is made on first use, and then kept in the cache folder."""

import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from filelock import FileLock

from paracap.backbone import engine, preloading
from paracap.backbone.devices import exact, fast_dtype
from paracap.errors import ParacapError, first_line
from paracap.storage.files import cache_folder

log = logging.getLogger(__name__)

_UNUSED_SECONDS = 7 * 24 * 3600  # until then, another installation or model may still want a graph


def runs_graphs(device: torch.device) -> bool:
    return device.type == "cpu" and not exact() and bool(find_spec("openvino"))


def compiled(
    name: str, sources: Sequence[bytes], build: Callable[[], Any], options: Mapping[str, Any]
) -> Any:
    """The graph that `build` makes, ready to run. It is made again whenever one of its `sources` changes."""
    runtime = f"{engine.import_openvino().__version__} {engine.has_integer_products()}"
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
    if not engine.has_integer_products():
        defaults["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0  # it fails in the same way
    options = defaults | dict(options)
    try:
        if not graph.exists():
            cache_folder().mkdir(parents=True, exist_ok=True)
            with FileLock(cache_folder() / "export.lock"):
                if not graph.exists():
                    log.info("Tuning %s for this processor; this happens once.", name.split("--")[-1])
                    _remove_unused()
                    _save(build(), graph)
        preloading.note_use(graph, options)
        return preloading.preloaded(graph, options) or engine.core().compile_model(graph, "CPU", options)
    except (OSError, RuntimeError) as error:
        raise ParacapError(
            f"{graph.parent}: cannot keep the model here; delete the folder if it is damaged, "
            f"or set PARACAP_CACHE to another place: {first_line(error)}"
        ) from error


def _save(model: Any, graph: Path) -> None:
    with TemporaryDirectory(dir=cache_folder(), prefix=".") as scratch:
        draft = Path(scratch) / "graph"
        engine.import_openvino().save_model(model, draft / graph.name, compress_to_fp16=False)
        draft.rename(graph.parent)


def _remove_unused() -> None:
    for graph in cache_folder().glob("*.*-" + "[0-9a-f]" * 12 + "/graph.xml"):
        if time.time() - max(file.stat().st_mtime for file in graph.parent.iterdir()) > _UNUSED_SECONDS:
            shutil.rmtree(graph.parent, ignore_errors=True)
