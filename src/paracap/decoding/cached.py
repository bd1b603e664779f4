"""A network partway through one event of each video: the video slots are run once, and all else is cached."""

from dataclasses import dataclass

import torch
from torch import Tensor

from paracap.decoding.replay import Replay
from paracap.model.inputs import PAD, Captions
from paracap.model.layer import Layer
from paracap.model.network import Network
from paracap.model.slots import Bank, Cache, Slots


@dataclass(frozen=True)
class Prepared:
    """A network, and what is the same for every video."""

    network: Network
    word_vectors: Tensor
    output_matrix: Tensor

    @classmethod
    @torch.inference_mode()
    def of(cls, network: Network) -> "Prepared":
        return cls(network.eval(), network.word_vectors(), network.head.matrix(network.lexicon.table))


class CachedDecoder:
    def __init__(
        self,
        prepared: Prepared,
        video: Tensor,  # [videos, video slots, width]
        has_video: Tensor,
        similarities: Tensor | None,
        banks: list[Bank],
        earlier: Tensor,
        beams: int,
        style: int = 0,
    ) -> None:
        self._prepared, self._banks, self._network = prepared, banks, prepared.network
        text_slots, video_slots = self._network.config.max_words + 1, has_video.shape[1]
        self._prefix = Slots(has_video, video_slots, earlier, Cache(text_slots))
        self._video_traces = self._network.decoder(video, self._prefix, banks)[1]

        self._videos = torch.arange(len(video), device=video.device).repeat_interleave(beams)  # of each row
        self._text_numbers = torch.arange(video_slots, video_slots + text_slots, device=video.device)
        self._cache, self._length, self._replay = self._cache_of(self._videos), 0, Replay()
        self._similarities, self._opening = similarities, self._network.styles[style]

    def step(self, tokens: Tensor, going: Tensor) -> Tensor:
        length = tokens.shape[1]
        inputs = (
            self._prepared.word_vectors[tokens[:, -1]] if length else self._opening.expand(len(going), -1)
        )
        self._length = length + 1
        return self._replay(self._step, inputs, going, self._text_numbers[length : length + 1])

    def _step(self, inputs: Tensor, going: Tensor, number: Tensor) -> Tensor:
        has_text = going[:, None].expand(-1, len(self._text_numbers))  # finished rows count as padding
        slots = self._slots(self._videos, has_text, number, self._cache)
        hidden, _ = self._network.decoder(inputs[:, None], slots, self._banks)
        logits = self._network.head(
            hidden, self._prepared.output_matrix, self._similarities, slots.of_rows(self._videos)
        )
        return slots.packing.unpack(logits.float().log_softmax(1))[:, 0]

    def reorder(self, parents: Tensor) -> None:
        self._cache.reorder(parents, self._length)

    def remember(self, tokens: Tensor) -> list[Bank]:
        """Each layer's memory of the first videos' events, had they been given these sentences."""
        videos = torch.arange(len(tokens), device=tokens.device)
        slots = self._slots(videos, tokens != PAD, self._text_numbers, self._cache_of(videos))
        inputs = self._network.text_inputs(
            Captions(tokens, torch.zeros_like(videos)), self._prepared.word_vectors
        )
        text_traces = self._network.decoder(inputs, slots, self._banks)[1]
        kept = []
        for index, layer in enumerate(self._network.decoder.layers):
            assert isinstance(layer, Layer)
            video = self._prefix.packing.unpack(self._video_traces[index])[videos]
            traces = torch.cat([video, slots.packing.unpack(text_traces[index])], 1)
            kept.append(layer.remember(traces, slots, self._banks[index]))
        return kept

    def _cache_of(self, videos: Tensor) -> Cache:
        assert self._prefix.cache is not None
        return self._prefix.cache.select(videos)

    def _slots(self, videos: Tensor, has_text: Tensor, numbers: Tensor, cache: Cache) -> Slots:
        prefix = self._prefix
        filled = torch.cat([prefix.filled[videos], has_text], 1)
        return Slots(filled, prefix.video_slots, prefix.earlier[videos], cache, numbers)
