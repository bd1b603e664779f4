"""The three terms of the VL loss (VLTinT Eq. 10 to 14).

Each is a sum, so that processes which share a batch can divide by the whole batch's counts.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from paracap.model.inputs import PAD


def caption_loss(log_probabilities: Tensor, tokens: Tensor, smoothing: float) -> Tensor:
    """Label-smoothed cross-entropy. `log_probabilities` are those of the real `tokens` [events, slots]."""
    right = log_probabilities.gather(1, tokens[tokens != PAD][:, None]).sum()
    if not smoothing:
        return -right
    return -(1 - smoothing) * right - smoothing * log_probabilities.sum() / log_probabilities.shape[1]


def repetition_loss(log_probabilities: Tensor, tokens: Tensor) -> Tensor:
    """-log(1 - p) over the distinct earlier words of the same sentence, other than the right one."""
    real = tokens != PAD
    same = tokens[:, :, None] == tokens[:, None, :]  # [events, slot, other slot]
    before = torch.ones_like(same).tril(-1)
    first_use = ~(same & before).any(2)
    penalised = (before & ~same & first_use[:, None])[real]
    candidates = tokens.clamp(min=0)[:, None].expand_as(same)[real]
    probabilities = log_probabilities.gather(1, candidates).exp()
    return -((1 - probabilities).clamp(min=1e-6).log() * penalised).sum()


def contrastive_loss(events: Tensor, captions: Tensor, own: Tensor) -> Tensor:
    """InfoNCE: each event is to pick its own caption, row `own`, out of all the batch's."""
    return cross_entropy(events @ normalize(captions).T, own, reduction="sum")
