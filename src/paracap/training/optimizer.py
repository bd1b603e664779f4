"""AdamW, its schedule, and the moving average of the weights that is validated and saved."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor

from paracap.model.network import Network
from paracap.training.settings import TrainingConfig


class Optimizer:
    def __init__(self, network: Network, config: TrainingConfig, steps: int) -> None:
        self._network, self._config, self._steps = network, config, steps
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        groups = [
            {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._adam = torch.optim.AdamW(groups, fused=True)

    def rate(self, step: int) -> float:
        """Linear warm-up, then linear decay."""
        warm = max(1.0, self._config.warm_up * self._steps)
        rising, falling = (step + 1) / warm, (self._steps - step) / max(1.0, self._steps - warm)
        return self._config.learning_rate * min(rising, falling, 1)

    @torch.no_grad()
    def update(self, step: int) -> None:
        for group in self._adam.param_groups:
            group["lr"] = self.rate(step)
        self._adam.step()
        self._adam.zero_grad()
        decay = min(self._config.average_decay, (1 + step) / (10 + step))
        for averaged, current in zip(self.average.parameters(), self._network.parameters(), strict=True):
            averaged.lerp_(current, 1 - decay)

    def state(self) -> dict[str, Tensor]:
        """All that changes in training, flat."""
        parts = {"network": self._network.state_dict(), "average": self.average.state_dict()}
        parts |= self._adam.state_dict()["state"]  # by each parameter's number
        return {
            f"{part}/{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self._network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(number): tensors for number, tensors in parts.items()}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})
