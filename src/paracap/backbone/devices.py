"""Where models run, and at what precision."""

import os

import torch

from paracap.errors import ParacapError


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else the machine's accelerator (CUDA, Apple MPS), or else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if name is None:
        return accelerator
    usable = {"cpu", accelerator.type}
    usable |= {f"{accelerator.type}:{index}" for index in range(torch.accelerator.device_count())}
    if name not in usable:
        raise ParacapError(f"no device {name!r} here; choose from {', '.join(sorted(usable))}")
    return torch.device(name)


def exact() -> bool:
    """Whether the user wants plain float32 everywhere."""
    return bool(os.environ.get("PARACAP_EXACT"))


def cast_linear_layers(module: torch.nn.Module, dtype: torch.dtype) -> None:
    """Once, where autocast would convert them at every call."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.to(dtype)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = (
            device.type == "cpu"
            and torch.backends.cpu.get_cpu_capability() == "AVX512"
            and torch.cpu.get_capabilities().get("avx512_bf16", False)
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # unless oneDNN has been capped
        )
    return torch.bfloat16 if native and not exact() else torch.float32
