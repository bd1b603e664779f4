"""A decoder layer without memory: VLTinT's inner transformer (Eq. 7b)."""

import torch
from torch import Tensor, nn

from paracap.model.blocks import AddNorm, FeedForward, Linear, attend, split_heads
from paracap.model.config import ModelConfig
from paracap.model.inputs import PAD
from paracap.model.slots import Bank, Slots


class Attention(nn.Module):
    """Masked self-attention over some slots, and over remembered slots that come before its own."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = Linear(config.width, 3 * config.width)

    def forward(self, x: Tensor, slots: Slots, remembered: Bank | None = None) -> Tensor:
        """`remembered` has a row for each row of the slots."""
        qkv = split_heads(slots.packing.unpack(self.qkv(x)), 3, self.heads)
        queries, pairs, visible = qkv[0], qkv[1:], slots.visible
        if remembered is not None:
            visible = torch.cat([remembered.filled[:, None].expand(-1, len(slots.numbers), -1), visible], 2)
            if slots.cache is None or self not in slots.cache:
                pairs = torch.cat([split_heads(self.qkv(remembered.states), 3, self.heads)[1:], pairs], 3)
        if slots.cache is not None:
            pairs = slots.cache.extend(self, pairs, slots)
        return slots.packing.pack(self.mix(queries, pairs, visible, slots))

    def mix(self, queries: Tensor, pairs: Tensor, visible: Tensor, slots: Slots) -> Tensor:
        return attend(queries, pairs[0], pairs[1], visible)


class Layer(nn.Module):
    """Each memory is a subclass that overrides `forward`, and `remember` if it keeps less than its trace."""

    def __init__(self, config: ModelConfig, attention: Attention | None = None) -> None:
        super().__init__()
        self.attention = attention or Attention(config)
        self.add = AddNorm(config.width, config)
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, slots: Slots, bank: Bank | None) -> tuple[Tensor, Tensor]:
        """Packed slots become the output, and the trace that the memory is written from.

        Without a bank, the earlier events are other rows of this very slots: training runs all at once.
        """
        hidden = self.feed_forward(self.add(x, self.attention(x, slots)))
        return hidden, hidden

    def remember(self, traces: Tensor, slots: Slots, bank: Bank | None) -> Bank:
        """What to keep of finished events, from their traces [rows, slots, width]."""
        return Bank(traces, slots.filled)


def previous_event(bank: Bank, slots: Slots) -> Bank:
    """For each row of the slots, what is kept of the event just before; nothing is filled for a first one."""
    previous = slots.earlier[:, 0]
    return Bank(bank.states[previous], bank.filled[previous] & (previous != PAD)[:, None])
