"""transformers' Llama on its way from a prompt to a sentence. On CUDA the steps are replays of one graph."""

from typing import Any

import torch
from torch import Tensor

from paracap.replay import Replay


class LlamaPass:
    """A `language.Pass`: first the prompts, and then up to `steps` single slots."""

    def __init__(self, llama: Any, dtype: torch.dtype, steps: int) -> None:
        self._llama, self._dtype, self._steps, self._replay = llama, dtype, steps, Replay()
        self._cache: Any = None

    def __call__(
        self, tokens: Tensor, frames: Tensor, positions: Tensor, mask: Tensor, parents: Tensor
    ) -> Tensor:
        from transformers import DynamicCache, StaticCache

        if self._cache is None:
            self._cache, self._slots = DynamicCache(), tokens.shape[1] + self._steps
            return self._run(tokens, frames, positions, mask)
        if isinstance(self._cache, DynamicCache):  # only now is the number of beams known
            prompts: list[Any] = self._cache.layers
            self._cache = StaticCache(self._llama.config, self._slots)
            for index, layer in enumerate(prompts):
                self._cache.update(layer.keys[parents], layer.values[parents], index)
            parents = torch.arange(len(parents), device=parents.device)
        mask = torch.nn.functional.pad(mask, (0, self._slots - mask.shape[3]), value=-torch.inf)
        return self._replay(self._step, tokens, frames, positions, mask, parents)

    def _step(
        self, tokens: Tensor, frames: Tensor, positions: Tensor, mask: Tensor, parents: Tensor
    ) -> Tensor:
        for layer in self._cache.layers:
            for buffer in (layer.keys, layer.values):
                buffer.copy_(buffer.index_select(0, parents))
        return self._run(tokens, frames, positions, mask)

    def _run(self, tokens: Tensor, frames: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, self._dtype, enabled=self._dtype != torch.float32):
            hidden = self._llama(
                inputs_embeds=self._llama.embed_tokens(tokens) + frames,
                position_ids=positions,
                attention_mask=mask,
                cache=self._cache,
            ).last_hidden_state
            return self._llama.head(hidden[:, -1]).float()
