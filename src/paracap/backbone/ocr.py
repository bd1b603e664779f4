"""RapidOCR, with the two PP-OCR models in its package: one finds lines of text, and one reads them."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from paracap.backbone.devices import fast_dtype
from paracap.backbone.engine import import_openvino
from paracap.errors import needs_extra

Pixels = NDArray[np.uint8]
Corners = NDArray[np.float32]  # [4, 2], x and y, clockwise from the top left

_FINDING_SIDE = 960  # lines are found in a picture no larger than this, and read at full size
_IN_USE = Lock()


@cache
def _engine() -> Any:
    """It holds OpenVINO cores, which must not end before the process does: see `engine.core`."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime, which stands in off x86, reports by default
    has_openvino = find_spec("openvino") and import_openvino()

    with needs_extra("screen"):
        import rapidocr

    engine = rapidocr.EngineType("openvino" if has_openvino else "onnxruntime")
    precision = "bf16" if fast_dtype(torch.device("cpu")) == torch.bfloat16 else "f32"
    models = Path(rapidocr.__file__).with_name("models")  # named, so that it never downloads others
    return rapidocr.RapidOCR(
        params={
            "Global.log_level": "critical",
            "Det.engine_type": engine,
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": _FINDING_SIDE,
            "Rec.engine_type": engine,
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Rec.rec_batch_num": 1,  # a batch is padded to its longest line
            "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
            "EngineConfig.openvino.inference_num_threads": torch.get_num_threads(),
            "EngineConfig.openvino.inference_precision_hint": precision,
            "EngineConfig.openvino.enable_cpu_pinning": False,
        }
    )


class Ocr:
    def __init__(self) -> None:
        self._ocr = _engine()

    def find(self, pixels: Pixels) -> list[Corners]:
        """The lines of an RGB picture, from the top."""
        with _IN_USE:
            boxes = self._ocr(_bgr(pixels), use_det=True, use_cls=False, use_rec=False).boxes
        return [] if boxes is None else list(boxes.astype(np.float32))

    def read(self, pixels: Pixels, lines: list[Corners]) -> list[tuple[str, float]]:
        """Each line's text, and how sure that is, from 0 to 1."""
        if not lines:
            return []
        with _IN_USE:
            result = self._ocr.recognize_txt(self._ocr.crop_text_regions(_bgr(pixels), np.array(lines)))
        return list(zip(result.txts, result.scores, strict=True))


def _bgr(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels[..., ::-1])
