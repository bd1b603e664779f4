"""A Llama language model as an OpenVINO graph with eight-bit weights, which keeps its own keys and values.

It is built from the weights directly: tracing the PyTorch model takes ten times as long, and the pattern
that OpenVINO fuses into cached attention does not survive it.

The states between the layers are kept turned by a fixed rotation (QuaRot, Ashkboos et al. 2024). It spreads
the few huge channels over all, so that the normalised states can be rounded to eight bits as well.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paracap.backbone.engine import import_openvino
from paracap.backbone.rounding import REACH, Node, integer_products, rounded

_MIXED = 32


def llama_graph(config: Any, weight: Callable[[str], NDArray[np.float32]]) -> Any:
    """Takes what `TorchLanguage` takes. `weight` gives each by its name in transformers' LlamaModel."""
    openvino = import_openvino()
    ops = openvino.opset13
    heads, groups, size = config.num_attention_heads, config.num_key_value_heads, config.head_dim
    inputs = {
        "tokens": ([-1, -1], np.int64),
        "frames": ([-1, -1, config.hidden_size], np.float32),
        "positions": ([-1, -1], np.int64),
        "mask": ([-1, 1, -1, -1], np.float32),
        "parents": ([-1], np.int32),
    }
    parameters = [ops.parameter(*kind, name=name) for name, kind in inputs.items()]
    tokens, frames, positions, mask, parents = parameters
    rows = ops.gather(ops.shape_of(tokens), [0], 0)
    states = []

    random = np.random.default_rng(0).normal(size=(config.hidden_size, config.hidden_size))
    rotation = np.linalg.qr(random).Q.astype(np.float32)

    def normalised(x: Node) -> Node:
        square = ops.reduce_mean(ops.power(x, np.float32(2)), [-1], True)
        inverse = ops.power(ops.sqrt(ops.add(square, np.float32(config.rms_norm_eps))), np.float32(-1))
        # Without a gain the pattern would not be fused.
        return ops.multiply(np.ones((1, 1, config.hidden_size), np.float32), ops.multiply(x, inverse))

    def reading(name: str, norm: str) -> NDArray[np.float32]:
        return (weight(f"{name}.weight") * weight(f"{norm}.weight")) @ rotation

    def read(x: Node, norm: str, names: Iterable[str]) -> list[Node]:
        product = integer_products(normalised(x))
        return [product(reading(name, norm)) for name in names]

    def write(x: Node, update: Node, name: str, mixed: int = 1) -> Node:
        """`mixed` neighbouring channels are turned first, to spread the huge ones among them."""
        matrix = rotation.T @ weight(f"{name}.weight")
        if mixed > 1:
            turn = _hadamard(mixed)
            turned = ops.matmul(
                ops.reshape(update, [0, 0, matrix.shape[1] // mixed, mixed], True), turn, False, False
            )
            update = ops.reshape(turned, [0, 0, matrix.shape[1]], True)
            matrix = (matrix.reshape(len(matrix), -1, mixed) @ turn).reshape(matrix.shape)
        # Slots differ a thousandfold, so each is rounded on its own scale.
        scale = ops.multiply(ops.reduce_max(ops.abs(update), [-1], True), np.float32(1 / REACH))
        scale = ops.add(scale, np.float32(1e-9))
        product = integer_products(ops.multiply(update, ops.power(scale, np.float32(-1))))
        return ops.add(x, ops.multiply(product(matrix), scale))

    def split(x: Node, count: int) -> Node:
        return ops.transpose(ops.reshape(x, [0, 0, count, size], True), [0, 2, 1, 3])

    rates = np.tile(config.rope_parameters["rope_theta"] ** -np.arange(0, 1, 2 / size), 2)
    angles = np.arange(config.max_position_embeddings)[:, None] * rates
    cosine, sine = (
        ops.unsqueeze(ops.gather(table.astype(np.float32), positions, 0), 1)
        for table in (np.cos(angles), np.sin(angles))
    )

    def rotated(x: Node) -> Node:
        low, high = ops.slice(x, [0], [size // 2], [1], [3]), ops.slice(x, [size // 2], [2**31 - 1], [1], [3])
        turned = ops.concat([ops.multiply(high, np.float32(-1)), low], -1)
        return ops.add(ops.multiply(x, cosine), ops.multiply(turned, sine))

    def cached(x: Node, name: str) -> Node:
        """With the earlier slots of each row's parent, and once for each head that shares it."""
        about = openvino.op.util.VariableInfo()
        about.data_shape, about.data_type = openvino.PartialShape([-1, groups, -1, size]), openvino.Type.f32
        about.variable_id = name
        variable = openvino.op.util.Variable(about)
        empty = ops.broadcast(np.float32(0), ops.concat([rows, np.array([groups, 0, size])], 0))
        joined = ops.concat([ops.gather(ops.read_value(empty, variable), parents, 0), x], 2)
        states.append(ops.assign(joined, variable))
        shared = ops.multiply(ops.unsqueeze(joined, 2), np.ones((1, 1, heads // groups, 1, 1), np.float32))
        return ops.reshape(shared, [0, heads, -1, size], True)

    x = ops.add(rounded(weight("embed_tokens.weight"), tokens), frames)
    x = ops.matmul(x, rotation, False, False)
    layers = [f"layers.{index}" for index in range(config.num_hidden_layers)]
    for layer in layers:
        query, key, value = read(
            x, f"{layer}.input_layernorm", (f"{layer}.self_attn.{name}_proj" for name in "qkv")
        )
        attended = ops.scaled_dot_product_attention(
            rotated(split(query, heads)),
            cached(rotated(split(key, groups)), f"{layer}.key"),
            cached(split(value, groups), f"{layer}.value"),
            mask,
        )
        attended = ops.reshape(ops.transpose(attended, [0, 2, 1, 3]), [0, 0, heads * size], True)
        if layer == layers[-1]:  # of the earlier slots, only the keys and values are of further use
            x, attended = ops.gather(x, [-1], 1), ops.gather(attended, [-1], 1)
        x = write(x, attended, f"{layer}.self_attn.o_proj")
        gate, up = read(
            x, f"{layer}.post_attention_layernorm", [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"]
        )
        x = write(
            x,
            ops.multiply(ops.swish(gate), up),
            f"{layer}.mlp.down_proj",
            math.gcd(_MIXED, config.intermediate_size),
        )
    logits = ops.matmul(normalised(x), rounded(reading("head", "norm")), False, True)
    return openvino.Model([ops.result(logits)], states, parameters)


def _hadamard(size: int) -> NDArray[np.float32]:
    signs = np.bitwise_count(np.arange(size)[:, None] & np.arange(size)) % 2
    return np.where(signs, -1, 1).astype(np.float32) / math.sqrt(size)
