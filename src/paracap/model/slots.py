"""The slots that one pass of the decoder works on, and what they can see.

An event is one row: video slots, padded to the batch's most, and then text slots. Training passes whole
rows. Decoding passes the video slots and then one text slot at a time, with a cache. The layers do not
know the difference.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from paracap.model.packing import Packing


class Cache:
    """Each attention's keys and values. The buffers never move or grow, so that a step can be replayed."""

    def __init__(self, text_slots: int) -> None:
        self._text_slots = text_slots
        self._buffers: dict[nn.Module, Tensor] = {}  # [2, rows, heads, slots, head width]; the text is last

    def __contains__(self, owner: nn.Module) -> bool:
        return owner in self._buffers

    def extend(self, owner: nn.Module, pairs: Tensor, slots: "Slots") -> Tensor:
        """The first pairs are all that come before the text. Later ones give the whole buffer."""
        if owner not in self:
            self._buffers[owner] = nn.functional.pad(pairs, (0, 0, 0, self._text_slots))
            return pairs
        buffer = self._buffers[owner]
        buffer[:, :, :, -slots.filled.shape[1] :].index_copy_(3, slots.numbers, pairs)
        return buffer

    def select(self, rows: Tensor) -> "Cache":
        """A copy that holds these rows."""
        copy = Cache(self._text_slots)
        copy._buffers = {owner: buffer.index_select(1, rows) for owner, buffer in self._buffers.items()}
        return copy

    def reorder(self, parents: Tensor, length: int) -> None:
        """Each row takes its parent's first text slots. Beams of one event agree in all else."""
        for buffer in self._buffers.values():
            text = buffer.narrow(3, -self._text_slots, length)
            text.copy_(text[:, parents])


@dataclass(frozen=True)
class Bank:
    """What one layer keeps of finished events."""

    states: Tensor  # [events, slots, width]
    filled: Tensor  # [events, slots]


class Slots:
    def __init__(
        self,
        filled: Tensor,
        video_slots: int,
        earlier: Tensor,
        cache: Cache | None = None,
        numbers: Tensor | None = None,
    ) -> None:
        """The slots with these `numbers`, or else all."""
        self.filled = filled  # [rows, slots]
        self.video_slots = video_slots
        self.earlier = earlier  # [rows, reach]: the earlier events' rows in the bank, latest first, or PAD
        self.cache = cache

        seen = torch.arange(filled.shape[1], device=filled.device)
        self.numbers = seen if numbers is None else numbers
        self.packing = Packing(filled[:, self.numbers])
        # Video slots see all video slots and no text. Text sees the video, earlier text and itself.
        self.visible = filled[:, None] & ((seen < video_slots) | (seen <= self.numbers[:, None]))

    def of_rows(self, values: Tensor) -> Tensor:
        """A value a row [rows, ...] becomes a value a packed slot."""
        return self.packing.pack(values[:, None].expand(-1, len(self.numbers), *values.shape[1:]))

    def of_slots(self, values: Tensor) -> Tensor:
        """A value a slot [slots, ...] becomes a value a packed slot."""
        return self.packing.pack(values.expand(len(self.filled), *values.shape))

    def positions(self, slots: Tensor, text_offset: int) -> Tensor:
        """Text starts at a fixed offset, so a position does not depend on the batch's padding."""
        return torch.where(slots < self.video_slots, slots, slots - self.video_slots + text_offset)
