"""Eight-bit weights for the graphs that are built, not traced."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paracap.backbone import engine

Node = Any

WEIGHT_LIMIT = 63  # seven bits: processors without VNNI add pairs of products in 16 bits
REACH = 4.5  # standard deviations


def rounded(matrix: NDArray[np.float32], rows: Node | None = None) -> Node:
    """Stored as bytes, with a scale for each row. With `rows`, only those are turned back into floats."""
    ops = engine.import_openvino().opset13
    scale = abs(matrix).max(1, keepdims=True).clip(1e-12) / 127
    levels = ops.constant(np.rint(matrix / scale + 128).astype(np.uint8))
    zero = ops.constant(np.full(scale.shape, 128, np.uint8))
    if rows is not None:
        levels, zero, scale = (ops.gather(part, rows, 0) for part in (levels, zero, scale))
    return ops.multiply(ops.subtract(ops.convert(levels, np.float32), ops.convert(zero, np.float32)), scale)


def integer_products(x: Node) -> Callable[[NDArray[np.float32]], Node]:
    """Round `x` [rows, slots, width], whose values are about standard normal, to multiply it by matrices."""
    ops = engine.import_openvino().opset13
    convolve, shape = (
        not engine.has_integer_products(),
        ops.concat([ops.gather(ops.shape_of(x), [0, 1], 0), np.array([-1])], 0),
    )
    if convolve:
        width = x.get_output_partial_shape(0)[2].get_length()
        x = ops.transpose(ops.reshape(x, [1, 1, -1, width], False), [0, 3, 1, 2])
    x = ops.fake_quantize(x, *np.array([-REACH * 127 / 128, REACH] * 2, np.float32), 256)

    def product(matrix: NDArray[np.float32]) -> Node:
        scale = abs(matrix).max(1, keepdims=True).clip(1e-12) / WEIGHT_LIMIT
        levels = np.rint(matrix / scale).astype(np.int8)
        if convolve:
            levels, scale = levels[..., None, None], scale[..., None, None]
        weights = ops.multiply(ops.convert(ops.constant(levels), np.float32), scale)
        if not convolve:
            return ops.matmul(x, weights, False, True)
        picture = ops.convolution(x, weights, [1, 1], [0, 0], [0, 0], [1, 1])
        return ops.reshape(ops.transpose(picture, [0, 2, 3, 1]), shape, False)

    return product
