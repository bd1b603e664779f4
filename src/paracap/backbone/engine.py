"""OpenVINO itself, and what it can do on this processor. Nothing here imports torch."""

import os
import sys
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np


def import_openvino() -> ModuleType:
    # On import OpenVINO reports to its makers' analytics, unless its telemetry package seems to be missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def core() -> Any:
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
    model = core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    # OpenVINO's bindings set themselves up in their first call, and deadlock if two threads make it.
    model(np.zeros((64, 64), np.uint8))
    nodes = model.get_runtime_model().get_ops()
    return any("brgemm" in node.get_rt_info()["primitiveType"].astype(str) for node in nodes)


def processor() -> str:
    """Changes with anything that decides which kernels OpenVINO has here."""
    caps = [os.environ.get(f"{name}_MAX_CPU_ISA") for name in ("ONEDNN", "DNNL")]
    about = [core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    return repr([import_openvino().__version__, has_integer_products(), *about, *caps])
