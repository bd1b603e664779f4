"""Whisper as two OpenVINO graphs with eight-bit weights. Like the Llama's, they are built, not traced."""

from typing import Any

import numpy as np

from paracap.backbone.engine import import_openvino
from paracap.backbone.rounding import Node, rounded


class WhisperGraphs:
    """Of transformers' WhisperModel."""

    def __init__(self, model: Any) -> None:
        self._model, self._openvino = model, import_openvino()
        self._ops = self._openvino.opset13
        self._width = model.config.d_model

    def encoder(self) -> Any:
        """A spectrogram [1, bands, 3000] becomes what was heard [1, 1500, width]."""
        ops, encoder = self._ops, self._model.encoder
        x = spectrogram = ops.parameter([1, encoder.num_mel_bins, 3000], np.float32)
        for layer in (encoder.conv1, encoder.conv2):
            x = ops.convolution(x, layer.weight.numpy(), layer.stride, [1], [1], [1])
            x = ops.gelu(ops.add(x, layer.bias.numpy()[None, :, None]), "erf")
        x = ops.add(ops.transpose(x, [0, 2, 1]), encoder.embed_positions.weight.numpy()[None])
        for layer in encoder.layers:
            normed = self._norm(x, layer.self_attn_layer_norm)
            x = ops.add(x, self._attend(normed, layer.self_attn, *self._keys_values(normed, layer.self_attn)))
            x = self._feed_forward(x, layer)
        return self._openvino.Model([ops.result(self._norm(x, encoder.layer_norm))], [spectrogram])

    def decoder(self) -> Any:
        """A `Step`, which also takes what was heard. It keeps its own keys and values."""
        ops, decoder = self._ops, self._model.decoder
        token, position = (ops.parameter([1, 1], np.int64) for _ in range(2))
        heard = ops.parameter([1, 1500, self._width], np.float32)
        states: list[Node] = []
        attention = []

        def kept(x: Node, grows: bool) -> Node:
            """What grows gains a slot at each step. What does not is computed at the first one only."""
            _, heads, slots, size = x.shape
            about = self._openvino.op.util.VariableInfo()
            about.data_shape = self._openvino.PartialShape([1, heads, -1 if grows else slots, size])
            about.data_type, about.variable_id = self._openvino.Type.f32, str(len(states))
            variable = self._openvino.op.util.Variable(about)
            past = ops.read_value(np.zeros((1, heads, 0, size), np.float32) if grows else x, variable)
            whole = ops.concat([past, x], 2) if grows else past
            states.append(ops.assign(whole, variable))
            return whole

        x = ops.gather(rounded(decoder.embed_tokens.weight.numpy()), token, 0)
        x = ops.add(x, ops.gather(decoder.embed_positions.weight.numpy(), position, 0))
        for layer in decoder.layers:
            normed = self._norm(x, layer.self_attn_layer_norm)
            own = (kept(part, grows=True) for part in self._keys_values(normed, layer.self_attn))
            x = ops.add(x, self._attend(normed, layer.self_attn, *own))
            normed = self._norm(x, layer.encoder_attn_layer_norm)
            cross = layer.encoder_attn
            keys, values = (kept(part, grows=False) for part in self._keys_values(heard, cross))
            queries = ops.multiply(
                self._heads(normed, cross.q_proj, cross.num_heads), np.float32(cross.scaling)
            )
            attention.append(ops.softmax(ops.matmul(queries, keys, False, True), -1))
            x = ops.add(x, self._joined(ops.matmul(attention[-1], values, False, False), cross))
            x = self._feed_forward(x, layer)
        logits = self._linear(self._norm(x, decoder.layer_norm), decoder.embed_tokens)
        results = [ops.result(logits), ops.result(ops.concat(attention, 0))]
        return self._openvino.Model(results, states, [token, position, heard])

    def _linear(self, x: Node, layer: Any) -> Node:
        x = self._ops.matmul(x, rounded(layer.weight.numpy()), False, True)
        bias = getattr(layer, "bias", None)
        return x if bias is None else self._ops.add(x, bias.numpy()[None, None])

    def _norm(self, x: Node, layer: Any) -> Node:
        x = self._ops.mvn(x, [-1], True, layer.eps, "inside_sqrt")
        return self._ops.add(self._ops.multiply(x, layer.weight.numpy()), layer.bias.numpy())

    def _heads(self, x: Node, layer: Any, count: int) -> Node:
        split = self._ops.reshape(self._linear(x, layer), [0, 0, count, self._width // count], True)
        return self._ops.transpose(split, [0, 2, 1, 3])

    def _keys_values(self, x: Node, attention: Any) -> list[Node]:
        return [self._heads(x, layer, attention.num_heads) for layer in (attention.k_proj, attention.v_proj)]

    def _attend(self, x: Node, attention: Any, *keys_values: Node) -> Node:
        queries = self._heads(x, attention.q_proj, attention.num_heads)
        return self._joined(self._ops.scaled_dot_product_attention(queries, *keys_values), attention)

    def _joined(self, heads: Node, attention: Any) -> Node:
        x = self._ops.reshape(self._ops.transpose(heads, [0, 2, 1, 3]), [0, 0, self._width], True)
        return self._linear(x, attention.out_proj)

    def _feed_forward(self, x: Node, layer: Any) -> Node:
        wide = self._ops.gelu(self._linear(self._norm(x, layer.final_layer_norm), layer.fc1), "erf")
        return self._ops.add(x, self._linear(wide, layer.fc2))
