"""The language half of a SmolVLM, with adapters folded in: in PyTorch, or as an OpenVINO graph."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from paracap.backbone import engine, graphs, llama_graph, rounding
from paracap.backbone.devices import cast_linear_layers, fast_dtype
from paracap.backbone.requests import Requests
from paracap.backbone.towers import load_smolvlm
from paracap.storage.hub import load_pretrained, model_identity, plain_name


@dataclass(frozen=True)
class Adaptation:
    factors: Mapping[str, tuple[Tensor, Tensor]]
    """For each linear layer, the two matrices whose product is added to its weight."""
    sayable: Tensor
    """The tokens that get a logit, in order."""

    @classmethod
    def of(cls, factors: Iterable[tuple[str, tuple[Tensor, Tensor]]], sayable: Tensor) -> Self:
        return cls({name: (up.detach(), down.detach()) for name, (up, down) in factors}, sayable)


class Pass(Protocol):
    def __call__(
        self, tokens: Tensor, frames: Tensor, positions: Tensor, mask: Tensor, parents: Tensor
    ) -> Tensor:
        """Go on by some slots, and give the last one's logits [rows, sayable].

        tokens, positions: [rows, slots]; frames: [rows, slots, width], added to the tokens' embeddings;
        mask: [rows, 1, slots, all slots so far], added to the attention scores;
        parents: [rows], the row of the last call that each one continues.
        """


class Language(Protocol):
    batch_size: int  # events
    lanes: int  # passes that should be under way at once

    def start(self) -> Pass: ...


def llama_sizes(name: str) -> dict[str, int]:
    from transformers import AutoConfig

    config = load_pretrained(AutoConfig, name).get_text_config()
    return {
        "layers": config.num_hidden_layers,
        "width": config.hidden_size,
        "shared_width": config.num_key_value_heads * config.head_dim,
        "feed_forward": config.intermediate_size,
    }


def load_llama(name: str, sayable: Tensor) -> Any:
    """transformers' LlamaModel, frozen, with a `head` for the sayable tokens.

    The image token's embedding is zero, so that a frame's tokens can be added in its place.
    """
    whole = load_smolvlm(name)
    llama, head = whole.model.text_model, whole.lm_head
    head.weight = torch.nn.Parameter(head.weight[sayable.cpu()])
    llama.head = head
    llama.requires_grad_(False).embed_tokens.weight[whole.config.image_token_id] = 0
    return llama.eval()


def load_language(name: str, adaptation: Adaptation, device: torch.device) -> Language:
    """The fastest way to run it here."""

    def adapted() -> Any:
        llama = load_llama(name, adaptation.sayable)
        for layer, (up, down) in adaptation.factors.items():
            llama.get_submodule(layer).weight += (up @ down).cpu()
        return llama

    if not graphs.runs_graphs(device):
        return TorchLanguage(adapted(), device)
    tensors = [adaptation.sayable, *(matrix for pair in adaptation.factors.values() for matrix in pair)]
    checksums = [zlib.crc32(tensor.numpy().data) for tensor in tensors]
    return GraphLanguage(name, repr(checksums).encode(), adapted)


class TorchLanguage:
    lanes = 1

    def __init__(self, llama: Any, device: torch.device) -> None:
        self.batch_size = 8 if device.type == "cpu" else 64
        self._device, self._dtype = device, fast_dtype(device)
        self._llama = llama.to(device)
        cast_linear_layers(llama, self._dtype)

    def start(self) -> Pass:
        from transformers import DynamicCache

        llama, cache = self._llama, DynamicCache()

        def run(*inputs: Tensor) -> Tensor:
            tokens, frames, positions, mask, parents = (tensor.to(self._device) for tensor in inputs)
            cache.reorder_cache(parents)  # type: ignore[arg-type]
            with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
                hidden = llama(
                    inputs_embeds=llama.embed_tokens(tokens) + frames,
                    position_ids=positions,
                    attention_mask=mask,
                    cache=cache,
                ).last_hidden_state
                return llama.head(hidden[:, -1]).float()

        return run  # type: ignore[return-value]


class GraphLanguage:
    """After the first use it starts from the cached graph, without importing transformers."""

    batch_size = 8

    def __init__(self, name: str, adapters: bytes, adapted: Callable[[], Any]) -> None:
        def build() -> Any:
            llama = adapted()
            return llama_graph.llama_graph(llama.config, lambda key: llama.get_parameter(key).numpy())

        files = map(Path, (llama_graph.__file__, rounding.__file__, __file__))
        sources = [model_identity(name).encode(), adapters, *map(Path.read_bytes, files)]
        # With fast products a step mostly waits for the weights, so two passes share the cores.
        self.lanes = min(2, torch.get_num_threads()) if engine.has_integer_products() else 1
        options = {"NUM_STREAMS": self.lanes, "CPU_RUNTIME_CACHE_CAPACITY": "100"}  # kernels, of past shapes
        model = graphs.compiled(f"{plain_name(name)}.Language", sources, build, options)
        self._requests = Requests(model, 2 * self.lanes)  # a sentence's pass, and its memory's

    def start(self) -> Pass:
        call = self._requests.take()

        def run(*inputs: Tensor) -> Tensor:
            *others, parents = (tensor.numpy() for tensor in inputs)
            return torch.from_numpy(call(*others, parents.astype(np.int32))[0][:, 0])

        return run  # type: ignore[return-value]
