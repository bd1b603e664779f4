"""Ragged sets as one matrix of their real items, so that padding costs nothing outside attention."""

from torch import Tensor


def skips_padding(tensor: Tensor) -> bool:
    """An accelerator would stall while the real items are counted, and pays little for the others."""
    return tensor.is_cpu


class Packing:
    """Converts between [sets, items, ...] and [packed items, ...]. Padding may be among the packed."""

    def __init__(self, real: Tensor) -> None:
        self.real = real  # [sets, items]
        self._kept = None
        if skips_padding(real) and not real.all():
            self._kept = real.flatten().nonzero().squeeze(1)

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._kept is None else flat.index_select(0, self._kept)

    def unpack(self, packed: Tensor) -> Tensor:
        if self._kept is not None:
            packed = packed.new_zeros(self.real.numel(), *packed.shape[1:]).index_copy_(0, self._kept, packed)
        return packed.unflatten(0, self.real.shape)

    def mean(self, packed: Tensor) -> Tensor:
        """Each set's mean, without a padded copy where the padding is known to be gone."""
        if self._kept is None:
            return masked_mean(self.unpack(packed), self.real)
        sums = packed.new_zeros(len(self.real), packed.shape[1]).index_add_(
            0, self._kept // self.real.shape[1], packed
        )
        return sums / self.real.sum(1, keepdim=True).clamp(min=1)


def masked_mean(padded: Tensor, real: Tensor) -> Tensor:
    """[sets, items, width] becomes [sets, width]; an empty set gives zeros."""
    return (padded * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)
