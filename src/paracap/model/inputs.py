"""What the network is given."""

from dataclasses import dataclass, fields, replace
from typing import Self

import torch
from torch import Tensor

PAD = -1  # in every table of indices


class Tensors:
    """A dataclass of tensors that moves between devices as one."""

    def to(self, device: torch.device) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        moved = {name: value.to(device) for name, value in values.items() if hasattr(value, "to")}
        return replace(self, **moved)  # type: ignore[type-var]


@dataclass(frozen=True)
class Events(Tensors):
    """The events of some videos, and their distinct snippets: overlapping events share theirs."""

    rows: Tensor  # [events, video slots], into the snippets
    order: Tensor  # [events], each one's place in its video, whose events are consecutive
    environment: Tensor | None = None  # [snippets, width]
    embedding: Tensor | None = None  # [snippets, joint]
    agents: Tensor | None = None  # [all agents, width]
    agent_rows: Tensor | None = None  # [snippets, most agents], into `agents`
    words: Tensor | None = None  # [snippets, most words], where the features name their own


@dataclass(frozen=True)
class Captions(Tensors):
    """A sentence for each event."""

    tokens: Tensor  # [events, text slots], the words and then END
    styles: Tensor  # [events]
