"""Training adapters: their batches, and the frozen pretrained model that they change."""

import copy
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from paracap.backbone.language import TorchLanguage, load_llama
from paracap.backbone.runtime import load_runtime
from paracap.backbone.towers import FrameTower
from paracap.captioning.batching import Rows, visible_rows
from paracap.captioning.language_writer import LanguageWriter
from paracap.captioning.prompts import Prompt, View, around, collate_prompts, look
from paracap.captioning.spelling import Spelling
from paracap.captioning.trained import TrainedModel
from paracap.features.snippets import Features
from paracap.features.store import Store
from paracap.model.adapters import Adapters
from paracap.model.inputs import PAD, Captions
from paracap.model.network import Prediction
from paracap.model.packing import skips_padding
from paracap.storage.hub import load_tokenizer
from paracap.training.assembly import Embed
from paracap.training.batches import Batch
from paracap.training.caption_embeddings import embed_captions
from paracap.training.corpus import Example
from paracap.training.ordering import Ordering
from paracap.training.settings import TrainingConfig
from paracap.vocabulary import END, as_sentence

_SAME_SHOT = 0.65  # the cosine of centred embeddings
_EVENTS_AT_ONCE = 3
_TRIM = 0.06  # the most that is cut off each edge of a frame


class AdaptedModel(nn.Module):
    def __init__(self, model: TrainedModel, device: torch.device) -> None:
        super().__init__()
        adapters, config = model.network, model.network.config
        assert isinstance(adapters, Adapters) and config.language_model
        self.adapters, self._tokenizer = adapters.to(device), load_tokenizer(config.language_model)
        self.tower = load_runtime(FrameTower, config.language_model, device, config.frame_side)
        self.llama = load_llama(config.language_model, adapters.sayable)
        adapters.attach(self.llama)
        loaded = self.tower, TorchLanguage(self.llama, device)
        self.writer = LanguageWriter(model, model.decoding, device, loaded)

    def forward(self, events: Sequence[Prompt], captions: Captions) -> Prediction:
        seen = look([event.views for event in events], self.tower)
        prompts = collate_prompts(events, self._tokenizer, seen).to(captions.tokens.device)
        said = self.adapters.sayable[captions.tokens[:, :-1].clamp(min=0)]
        tokens = torch.cat([prompts.tokens, said.masked_fill(captions.tokens[:, 1:] == PAD, PAD)], 1)
        inputs, real = self.llama.embed_tokens(tokens.clamp(min=0)), tokens != PAD
        inputs[:, : prompts.tokens.shape[1]] += prompts.frames
        hidden = torch.zeros_like(inputs)
        # A processor pays for padding, so it takes a few events of about one length at a time.
        for rows in real.sum(1).argsort().split(_EVENTS_AT_ONCE if skips_padding(real) else len(real)):
            slots = rows[:, None], real[rows].any(0).nonzero()[:, 0]
            output = self.llama(inputs_embeds=inputs[slots], attention_mask=real[slots], use_cache=False)
            hidden[slots] = output.last_hidden_state.float()
        hidden = hidden[:, prompts.tokens.shape[1] - 1 :]
        logits = self.llama.head(hidden[captions.tokens != PAD])
        return Prediction(logits, self.adapters.summaries(hidden[:, 0]))


class PromptBatches:
    """Prompts vary in what they hold, so that each part can be turned on or off afterwards."""

    def __init__(
        self,
        examples: Sequence[Example],
        store: Store,
        model: TrainedModel,
        config: TrainingConfig,
        embed: Embed,
    ) -> None:
        assert isinstance(model.network, Adapters) and model.network.config.language_model
        self._examples, self._store, self._config = examples, store, config
        self._shape, self._vocabulary = model.network.config, model.vocabulary
        tokenizer = load_tokenizer(model.network.config.language_model)
        self._spelling = Spelling(tokenizer, model.network.sayable.tolist())
        self._lexicon = copy.deepcopy(model.network.lexicon).cpu()
        self._first_event = [0, *accumulate(len(example.events) for example in examples)]
        self._ordering = Ordering(examples, config)
        self.steps_per_epoch = self._ordering.steps_per_epoch
        self._targets = embed_captions(examples, store, embed, True) if config.contrastive_loss else None

    def get(self, step: int, process: int = 0, processes: int = 1) -> Batch:
        drawn = self._ordering[step]
        own = drawn.slots_of(process, processes)
        captions = [
            [event.draw(generator, self._config.consensus) for event in self._examples[index].events]
            for index, generator in zip(drawn.indices, drawn.generators, strict=True)
        ]
        tokens = [
            [[*self._spelling.caption(words)[: self._shape.max_words], END] for words in paragraph]
            for paragraph in captions
        ]
        prompts = [
            prompt
            for slot in own
            for prompt in self._prompts(
                self._examples[drawn.indices[slot]], captions[slot], drawn.generators[slot]
            )
        ]
        rows = [row for index in drawn.indices for row in range(*self._first_event[index : index + 2])]
        targets = None if self._targets is None else self._targets[rows].float()
        return Batch.of(prompts, tokens, [0] * len(prompts), targets, own, drawn.leaves_idle(process))

    def _prompts(
        self, example: Example, captions: Sequence[Sequence[str]], generator: np.random.Generator
    ) -> list[Prompt]:
        assert example.video_id
        features = self._store.read(example.video_id)
        assert features.embedding is not None
        pictures = torch.from_numpy(features.embedding).float()
        centred = self._lexicon.centre(pictures).numpy()
        remembered = 0 if self._shape.memory == "none" else self._shape.window
        prompts = []
        for place, event in enumerate(example.events):
            rows = visible_rows(features, *event.span)
            words = []
            if self._shape.scene_words != "none" and generator.random() >= self._config.modality_dropout:
                (tokens,) = self._lexicon.selected(pictures[rows].mean(0, keepdim=True)).tolist()
                words = [self._vocabulary.words[token] for token in tokens if token != PAD]
            earlier = list(map(as_sentence, captions[max(0, place - remembered) : place]))
            prompts.append(Prompt(self._views(features, centred, rows, generator), words, earlier))
        return prompts

    def _views(
        self, features: Features, centred: NDArray[np.float32], rows: Rows, generator: np.random.Generator
    ) -> list[View]:
        assert features.frames
        main, mirrored = generator.choice(rows), generator.random() < 0.5
        more, closer = generator.random(2) < self._config.further_views
        others = np.flatnonzero(centred @ centred[main] > _SAME_SHOT)
        others = generator.permutation(
            others[(others != main) & (others >= rows[0] - 1) & (others <= rows[-1] + 1)]
        )
        left, top, right, bottom = generator.uniform(0, _TRIM, 4).tolist()
        shown = sorted([main, *others[: max(int(more), self._shape.max_snippets - 1)]])
        views = [View(features.frames[row], (left, top, 1 - right, 1 - bottom), mirrored) for row in shown]
        if closer or self._shape.agents:
            # Frames that lie far apart show no motion, and their subject is mostly near the middle.
            box = around(np.sort(generator.normal(0.5, 0.17, (2, 2)).clip(0, 1), 0).flatten())
            views.append(View(features.frames[main], box, mirrored))
        return views
