"""Token merging (Bolya et al. 2023): patches that have become alike go through the later blocks as one."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


def merged_pass(blocks: Sequence[nn.Module], patches: Tensor, shares: Mapping[int, float]) -> Tensor:
    """One picture's `patches` [1, count, width] after all blocks, each with the state of its group.

    `shares` says how much of the count is left from which block on. Each step may at most halve it.
    """
    states, count = patches[0], patches.shape[1]
    groups, sizes, weights = torch.arange(count), torch.ones(count, 1), None
    for number, block in enumerate(blocks):
        if number in shares:
            kept = round(count * shares[number])
            places = _places(block.get_submodule("layer_norm1")(states), kept)
            members = (torch.arange(kept)[:, None] == places) * sizes.T  # [kept, tokens]
            sizes = members.sum(1, keepdim=True)
            states, groups = (members / sizes) @ states, places[groups]
            weights = sizes.log().view(1, 1, 1, kept)  # a group draws the attention of all its patches
        states = block(states[None], weights)[0]
    return states[groups][None]


def _places(states: Tensor, kept: int) -> Tensor:
    """Each token's place among those kept. The odd ones that are most like an even one join it."""
    directions = normalize(states)
    evens, odds = directions[::2], directions[1::2]
    likeness, partners = (odds @ evens.T).max(1)
    ranks = likeness.argsort().argsort() + len(evens)
    places = torch.arange(len(states)) // 2
    is_odd = torch.arange(len(states)) > 2 * places
    return torch.where(
        is_odd, torch.where(ranks < kept, ranks, partners)[places.clamp(max=len(odds) - 1)], places
    )
