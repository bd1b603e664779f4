"""Text slots become logits over the vocabulary."""

import torch
from torch import Tensor, nn

from paracap.model.blocks import Linear, linear
from paracap.model.config import ModelConfig, Sizes

_FREE_WIDTH = 64
_TIE_SCALE = 3  # unit vectors would give logits too flat to learn from quickly
_GATE_SCALE = 5  # cosines are small


class Head(nn.Module):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__()
        self.transform = nn.Sequential(
            Linear(config.width, config.width), nn.GELU(), nn.LayerNorm(config.width)
        )
        # Tied, each word has a few free numbers beside its embedding: "a" and "the" look alike to the tower.
        self.words = nn.Parameter(
            torch.randn(sizes.vocabulary, _FREE_WIDTH if config.tied else config.width) * 0.02
        )
        self.tie = Linear(sizes.joint + _FREE_WIDTH, config.width) if config.tied else None
        self.bias = nn.Parameter(torch.zeros(sizes.vocabulary))
        self.gate = Linear(config.width, 1) if config.grounded else None

    def matrix(self, table: Tensor) -> Tensor:
        """The output matrix [vocabulary, width]."""
        if not self.tie:
            return self.words
        of_table, of_free = (self.tie.weight * _TIE_SCALE).split([table.shape[1], _FREE_WIDTH], 1)
        return linear(table, of_table, self.tie.bias) + linear(self.words, of_free, None)

    def forward(self, hidden: Tensor, matrix: Tensor, similarities: Tensor | None, owners: Tensor) -> Tensor:
        """`owners` [slots] are each slot's event, a row of `similarities` [events, vocabulary]."""
        hidden = self.transform(hidden)
        logits = linear(hidden, matrix, self.bias)
        if not self.gate or similarities is None:
            return logits
        # One small product spares a copy of the similarities for every slot.
        owned = owners[:, None] == torch.arange(len(similarities), device=owners.device)
        return torch.addmm(logits, self.gate(hidden) * _GATE_SCALE * owned, similarities)
