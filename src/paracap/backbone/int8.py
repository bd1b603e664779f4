"""Eight-bit linear layers for a tower, calibrated on the ranges of their inputs.

Plain int8 wrecks these embeddings, because a few channels are hundreds of times larger than the rest. So
each channel's range is partly moved into the weights (SmoothQuant), and the touchiest layers stay in float.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from paracap.backbone.rounding import WEIGHT_LIMIT

_SMOOTHING = 0.55  # the power of a channel's range that moves into the weights
_GELU_FLOOR = -0.2
_TOUCHY = 5  # times the mean layer's harm


@torch.inference_mode()
def calibrate(tower: nn.Module, batches: Sequence[Tensor]) -> dict[str, Tensor]:
    """The ranges of the layers that bear rounding. Each is tried alone on the last batch."""
    ranges, (exact, *_) = _ranges(tower, batches[:-1]), tower(batches[-1])
    harms = {}
    for name, statistics in ranges.items():
        layer = tower.get_submodule(name)
        quantize(tower, {name: statistics}, convolve=False)
        harms[name] = float(1 - torch.cosine_similarity(tower(batches[-1])[0], exact, -1).mean())
        tower.set_submodule(name, layer)
    limit = _TOUCHY * sum(harms.values()) / len(harms)
    return {name: ranges[name] for name, harm in harms.items() if harm <= limit}


def _ranges(tower: nn.Module, batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """The lowest, highest and mean value [3, channels] of each linear layer's input."""
    seen: dict[str, list[Tensor]] = {}

    def watch(name: str, layer: nn.Module) -> torch.utils.hooks.RemovableHandle:
        def record(_: nn.Module, inputs: tuple[Tensor]) -> None:
            rows = inputs[0].flatten(0, -2)
            seen.setdefault(name, []).append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))

        return layer.register_forward_pre_hook(record)

    hooks = [
        watch(name, layer)
        for name, layer in tower.named_modules()
        if isinstance(layer, nn.Linear) and ".layers." in name
    ]
    for batch in batches:
        tower(batch)
    for hook in hooks:
        hook.remove()

    ranges = {}
    for name, records in seen.items():
        low, high, mean = torch.stack(records).unbind(1)
        ranges[name] = torch.stack([low.amin(0), high.amax(0), mean.mean(0)]).half()
    return ranges


def quantize(tower: nn.Module, ranges: dict[str, Tensor], convolve: bool) -> None:
    for name, statistics in ranges.items():
        layer = tower.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        tower.set_submodule(name, Int8Linear(layer, convolve, *statistics.float()))


class Int8Linear(nn.Module):
    """Spells out the rounding in float, in the pattern that OpenVINO turns into an integer product."""

    @torch.no_grad()
    def __init__(self, layer: nn.Linear, convolve: bool, low: Tensor, high: Tensor, mean: Tensor) -> None:
        super().__init__()
        self.convolve = convolve
        spread = high - low
        smoothing = spread.clamp(min=spread.median() / 2) ** _SMOOTHING
        # After a GELU most values are about 0, which has to stay exact.
        centre = (low + high) / 2 * (low.min() < _GELU_FLOOR)
        ends = (torch.stack([low, high]) - centre) / smoothing
        lowest, highest = min(float(ends.min()), 0), float(ends.max())
        self.step = (highest - lowest) / 255
        self.zero = round(-lowest / self.step)
        self.centre, self.shrink = nn.Buffer(centre), nn.Buffer(1 / smoothing)

        weight = layer.weight * smoothing
        self.scale = nn.Buffer(weight.abs().amax(1, keepdim=True) / WEIGHT_LIMIT)
        self.weight = nn.Buffer((weight / self.scale).round().to(torch.int8))
        # The bias takes up the centre, and what rounding the weights does to a mean input.
        rounded = (self.weight * self.scale) @ ((mean - centre) / smoothing)
        self.bias = nn.Buffer(layer.bias + layer.weight @ mean - rounded)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = (inputs - self.centre) * self.shrink  # [batch, tokens, channels]
        if not self.convolve:
            return nn.functional.linear(self._rounded(inputs), self.weight.float() * self.scale, self.bias)
        kernel = self.weight[..., None, None].float() * self.scale[..., None, None]
        picture = self._rounded(inputs[:, None].permute(0, 3, 1, 2))
        return nn.functional.conv2d(picture, kernel, self.bias).permute(0, 2, 3, 1)[:, 0]

    def _rounded(self, inputs: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(inputs, self.step, self.zero, 0, 255)
