"""Noise that keeps pictures from being learnt by heart, and passes sentences off as pictures."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from paracap.training.settings import TrainingConfig


class Noise:
    def __init__(self, picture_mean: Tensor, pictures: Tensor | None, config: TrainingConfig) -> None:
        self._mean = picture_mean
        # Real pictures, centred: a random mix of them varies as pictures do.
        self._pictures = (
            None if pictures is None or not config.shaped_noise else normalize(pictures - picture_mean)
        )
        self._shaped = config.shaped_noise

    def __call__(self, embeddings: Tensor, lengths: Tensor, chance: torch.Generator) -> Tensor:
        """Add noise of about these `lengths` [rows] to the centred directions of `embeddings`."""
        noise = normalize(torch.randn(embeddings.shape, generator=chance))
        if self._pictures is not None:
            shaped = normalize(
                torch.randn(len(noise), len(self._pictures), generator=chance) @ self._pictures
            )
            noise = (1 - self._shaped) ** 0.5 * noise + self._shaped**0.5 * shaped
        centred = embeddings - self._mean
        radius = centred.norm(dim=1, keepdim=True)
        return self._mean + radius * normalize(centred / radius.clamp(min=1e-6) + lengths[:, None] * noise)
