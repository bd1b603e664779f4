"""The small parts that every box of the diagram is made of."""

import platform

import torch
from torch import Tensor, nn

from paracap.model.config import ModelConfig
from paracap.model.packing import Packing

_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """In inference on x86, oneDNN's product: on AMD processors PyTorch's default is a third as fast."""
    plain = inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if _ONEDNN and plain and inputs.is_cpu and inputs.numel() and torch.is_inference_mode_enabled():
        # It makes and keeps a kernel for each number of rows, so those are rounded up to a few.
        count = inputs.numel() // inputs.shape[-1]
        rows, spare = inputs.reshape(count, -1), -count % (1 << max(0, count.bit_length() - 3))
        rows = nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows
        # For strided weights it falls back to a kernel that is a thousand times slower.
        outputs = torch.ops.mkldnn._linear_pointwise(rows, weight.contiguous(), bias, "none", [], "")
        return outputs[:count].view(*inputs.shape[:-1], -1)
    return nn.functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.02)
        nn.init.zeros_(self.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


def projection(inputs: int, config: ModelConfig) -> nn.Module:
    """What the papers call an MLP."""
    return nn.Sequential(
        nn.LayerNorm(inputs),
        nn.Dropout(config.dropout),
        Linear(inputs, config.width),
        nn.ReLU(),
        nn.LayerNorm(config.width),
    )


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[..., None] * 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    return torch.cat([angles.sin(), angles.cos()], -1)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor, bias: Tensor | None = None
) -> Tensor:
    """Attention over [sets, heads, items, head width], giving [sets, queries, width].

    Sets this small run several times faster in two plain products than in the fused kernels.
    """
    scores = queries @ keys.mT if bias is None else queries @ keys.mT + bias
    scores = (scores * queries.shape[-1] ** -0.5).masked_fill(
        ~visible[:, None], torch.finfo(scores.dtype).min
    )
    return (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)


def split_heads(padded: Tensor, parts: int, heads: int) -> Tensor:
    """[sets, items, parts * width] becomes [parts, sets, heads, items, head width]."""
    return padded.unflatten(-1, (parts, heads, -1)).permute(2, 0, 3, 1, 4)


class AddNorm(nn.Module):
    """LN(x + Lin(update)): how every sublayer ends."""

    def __init__(self, inputs: int, config: ModelConfig) -> None:
        super().__init__()
        self.project = Linear(inputs, config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, update: Tensor) -> Tensor:
        return self.norm(x + self.dropout(self.project(update)))


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.expand = Linear(config.width, config.feed_forward)
        self.add = AddNorm(config.feed_forward, config)

    def forward(self, x: Tensor) -> Tensor:
        return self.add(x, nn.functional.gelu(self.expand(x)))


class SetBlock(nn.Module):
    """The papers' g: a transformer block without positions, then the mean over each set."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = Linear(config.width, 3 * config.width)
        self.add = AddNorm(config.width, config)
        self.feed_forward = FeedForward(config)

    def forward(self, items: Tensor, packing: Packing, repeats: Tensor | None = None) -> Tensor:
        """Packed items become [sets, width]. With `repeats` the packed items are `items[repeats]`."""
        qkv = self.qkv(items)
        if repeats is not None:
            items, qkv = items.index_select(0, repeats), qkv.index_select(0, repeats)
        queries, keys, values = split_heads(packing.unpack(qkv), 3, self.heads)
        mixed = attend(queries, keys, values, packing.real[:, None])
        hidden = self.feed_forward(self.add(items, packing.pack(mixed)))
        return packing.mean(hidden)

    def fuse(self, *members: Tensor) -> Tensor:
        """g over sets that each take one row of every member."""
        sets = torch.stack(members, 1)
        return self(sets.flatten(0, 1), Packing(sets.new_ones(sets.shape[:2], dtype=torch.bool)))
