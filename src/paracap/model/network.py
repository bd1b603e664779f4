"""The whole network: lexicon, encoder, decoder and head."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from paracap.model.blocks import Linear, projection
from paracap.model.config import ModelConfig, Sizes
from paracap.model.decoder import Decoder
from paracap.model.encoder import Encoder
from paracap.model.head import Head
from paracap.model.inputs import PAD, Captions, EventBatch, Tensors
from paracap.model.lexicon import Lexicon
from paracap.model.modalities import AGENTS, ENVIRONMENT, SCENE_WORDS
from paracap.model.packing import masked_mean
from paracap.model.slots import Slots


@dataclass(frozen=True)
class Encoded(Tensors):
    video: Tensor  # [events, video slots, width]
    similarities: Tensor | None  # [events, vocabulary], the mean over each event's snippets
    scene_words: Tensor | None  # [snippets, most words]
    kept_agents: Tensor | None  # [snippets, most agents]


@dataclass(frozen=True)
class Prediction:
    logits: Tensor  # [tokens, vocabulary], for the real tokens in reading order
    events: Tensor  # [events, caption width], for the contrastive loss, with its temperature folded in


class Network(nn.Module):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config, self.sizes = config, sizes
        self.lexicon = Lexicon(config, sizes)
        self.words = projection(sizes.joint, config)
        self.styles = nn.Parameter(torch.randn(sizes.styles, config.width))  # a sentence's first input
        self.encoder = Encoder(config, sizes)
        self.decoder = Decoder(config)
        self.head = Head(config, sizes)
        self.to_captions = Linear(config.width, sizes.captions)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(1 / 0.07)))

    def word_vectors(self) -> Tensor:
        """The whole table, projected once: [vocabulary, width]."""
        return self.words(self.lexicon.table)

    def _look_up(self, tokens: Tensor, word_vectors: Tensor | None) -> tuple[Tensor, Tensor]:
        """Word vectors, and the tokens as rows of them. Training projects only the words that it uses."""
        if word_vectors is not None:
            return word_vectors, tokens
        distinct, rows = tokens.clamp(min=0).unique(return_inverse=True)
        return self.words(self.lexicon.table.index_select(0, distinct)), rows.masked_fill(tokens == PAD, PAD)

    def encode(self, events: EventBatch, word_vectors: Tensor | None = None) -> Encoded:
        vectors, members = dict(events.vectors), dict(events.members)
        scene_words, similarities = members.get(SCENE_WORDS.name), None
        if events.embedding is not None:
            centred = self.lexicon.centre(events.embedding)
            if self.config.environment == "embedding":
                vectors[ENVIRONMENT.name] = centred
            nearest_wanted = self.config.scene_words == "similarity" and scene_words is None
            if nearest_wanted or self.config.grounded:
                cosines = self.lexicon.similarities(centred)
                scene_words = self.lexicon.nearest(cosines) if nearest_wanted else scene_words
                if self.config.grounded:
                    similarities = masked_mean(cosines[events.rows], events.rows != PAD)
        if scene_words is not None:
            vectors[SCENE_WORDS.name], members[SCENE_WORDS.name] = self._look_up(scene_words, word_vectors)
        snippets, kept = self.encoder(replace(events, vectors=vectors, members=members))
        return Encoded(snippets[events.rows], similarities, scene_words, kept.get(AGENTS.name))

    def text_inputs(self, captions: Captions, word_vectors: Tensor | None = None) -> Tensor:
        """Each text slot holds the token before the one that it predicts."""
        vectors, rows = self._look_up(captions.tokens[:, :-1].clamp(min=0), word_vectors)
        words = nn.functional.embedding(rows, vectors)
        return torch.cat([self.styles[captions.styles, None], words], 1)

    def forward(self, events: EventBatch, captions: Captions) -> Prediction:
        """All events at once, each reading the memory of the true captions before it."""
        encoded = self.encode(events)
        has_video, has_text = events.rows != PAD, captions.tokens != PAD
        video_slots = has_video.shape[1]

        back = torch.arange(
            1, min(self.config.reach, int(events.order.max()) + 1) + 1, device=has_video.device
        )
        rows = torch.arange(len(has_video), device=has_video.device)[:, None]
        earlier = torch.where(back <= events.order[:, None], rows - back, PAD)
        slots = Slots(torch.cat([has_video, has_text], 1), video_slots, earlier)
        inputs = torch.cat([encoded.video, self.text_inputs(captions)], 1)
        hidden = slots.packing.unpack(self.decoder(inputs, slots)[0])

        matrix, owners = self.head.matrix(self.lexicon.table), rows.expand_as(has_text)[has_text]
        logits = self.head(hidden[:, video_slots:][has_text], matrix, encoded.similarities, owners)
        summaries = self.to_captions(masked_mean(hidden[:, :video_slots], has_video)).float()
        scale = self.log_temperature.clamp(max=math.log(100)).exp()
        return Prediction(logits, nn.functional.normalize(summaries) * scale)
