"""The optimizers, their schedule, and the moving average of the weights that is validated and saved."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor

from paracap.model.blocks import Linear
from paracap.model.network import Network
from paracap.training.settings import TrainingConfig


class Optimizer:
    def __init__(self, network: Network, config: TrainingConfig, steps: int) -> None:
        self._network, self._config, self._steps = network, config, steps
        self.average = copy.deepcopy(network).requires_grad_(False).eval()

        hidden = set()
        if config.optimizer == "muon":
            hidden = {
                layer.weight
                for layer in network.modules()
                if isinstance(layer, Linear) and layer.out_features > 1
            }
        rest = [parameter for parameter in network.parameters() if parameter not in hidden]
        groups = [
            {"params": [p for p in rest if p.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
        if hidden:
            matrices = [parameter for parameter in network.parameters() if parameter in hidden]
            self._optimizers.append(
                torch.optim.Muon(matrices, weight_decay=config.weight_decay, adjust_lr_fn="match_rms_adamw")
            )

    def rate(self, step: int) -> float:
        """Linear warm-up, then linear decay."""
        warm = max(1.0, self._config.warm_up * self._steps)
        return self._config.learning_rate * min(
            (step + 1) / warm, (self._steps - step) / max(1.0, self._steps - warm), 1
        )

    @torch.no_grad()
    def update(self, step: int) -> None:
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = self.rate(step)
            optimizer.step()
            optimizer.zero_grad()
        decay = min(self._config.average_decay, (1 + step) / (10 + step))
        for averaged, current in zip(self.average.parameters(), self._network.parameters(), strict=True):
            averaged.lerp_(current, 1 - decay)

    def state(self) -> dict[str, Tensor]:
        """All that changes in training, flat."""
        state = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        state |= {f"average/{name}": tensor for name, tensor in self.average.state_dict().items()}
        for number, optimizer in enumerate(self._optimizers):
            for index, moments in optimizer.state_dict()["state"].items():
                state |= {f"{number}/{index}/{name}": tensor for name, tensor in moments.items()}
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {
                name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)
            }

        self._network.load_state_dict(under("network/"))
        self.average.load_state_dict(under("average/"))
        for number, optimizer in enumerate(self._optimizers):
            indices = {int(name.partition("/")[0]) for name in under(f"{number}/")}
            moments = {index: under(f"{number}/{index}/") for index in indices}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
