"""The Hybrid Attention Mechanism (VLTinT Eq. 9), which VLCap calls AAM."""

import torch
from torch import Tensor, nn

from paracap.model.blocks import SetBlock
from paracap.model.config import ModelConfig
from paracap.model.inputs import PAD
from paracap.model.packing import Packing, skips_padding

_CACHED_NUMBERS = 1_000_000  # larger pieces spend their time on page faults


@torch.no_grad()
def select(items: Tensor, sets: Tensor, reference: Tensor) -> Tensor:
    """Which members of each set to keep: [sets, members]."""
    real = sets != PAD
    scores = items.float()[sets].add_(reference[:, None]).norm(dim=-1).masked_fill(~real, -torch.inf)
    above_average = scores.softmax(1) >= 1 / real.sum(1, keepdim=True)
    # Where all scores tie, rounding can put every one of them just below the average.
    return real & (above_average | (scores == scores.amax(1, keepdim=True)))


class HybridAttention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.selection = config.selection
        self.g = SetBlock(config)

    def forward(self, items: Tensor, sets: Tensor, reference: Tensor | None) -> tuple[Tensor, Tensor]:
        """Sum up each set in one vector, zero for an empty set, and say which members were kept.

        items: [items, width]; sets: [sets, members], into the items; reference: [sets, width].
        """
        kept = sets != PAD
        if not items.numel() or not sets.numel():
            return items.new_zeros(len(sets), items.shape[1]), kept
        at_once = max(1, _CACHED_NUMBERS // (sets.shape[1] * items.shape[1]))
        if len(sets) > at_once and skips_padding(sets) and torch.is_inference_mode_enabled():
            pieces = [slice(first, first + at_once) for first in range(0, len(sets), at_once)]
            results = [self(items, sets[p], None if reference is None else reference[p]) for p in pieces]
            return torch.cat([summary for summary, _ in results]), torch.cat(
                [chosen for _, chosen in results]
            )
        if self.selection and reference is not None:
            kept = select(items, sets, reference)
        if not skips_padding(sets):
            # Plain indexing would add up the gradients of a much-used row, such as padding's, one by one.
            return self.g(nn.functional.embedding(sets.flatten().clamp(min=0), items), Packing(kept)), kept

        # Run g on the kept members of the sets that have any, and project a shared item once.
        counts = kept.sum(1)
        summary = items.new_zeros(len(sets), items.shape[1])
        if counts.any():
            occupied = counts > 0
            packing = Packing(torch.arange(int(counts.max())) < counts[occupied, None])
            distinct, repeats = sets[kept].unique(return_inverse=True)
            summary[occupied] = self.g(items.index_select(0, distinct), packing, repeats).to(summary.dtype)
        return summary, kept
