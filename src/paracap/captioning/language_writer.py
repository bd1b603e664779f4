"""The sentences of a VLTinT whose inner transformer is a pretrained language model."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from paracap.backbone.language import Adaptation, Language, load_language
from paracap.backbone.runtime import Runtime, load_runtime
from paracap.backbone.towers import FrameTower
from paracap.captioning.batching import padded
from paracap.captioning.checking import SMALL_WORDS, WordCheck, choose
from paracap.captioning.clip import Clip
from paracap.captioning.passages import ShownEvent, passages_of
from paracap.captioning.prompts import Prompt, collate_prompts, look, thinned
from paracap.captioning.rounds import plan_rounds
from paracap.captioning.spelling import Spelling
from paracap.captioning.trained import TrainedModel
from paracap.decoding.options import DecodingOptions
from paracap.decoding.prompted import PromptedDecoder
from paracap.decoding.rules import Discourage, NeverSay, NoRepeatedNgram, OnlyRealWords, Rule
from paracap.decoding.search import search
from paracap.model.adapters import Adapters
from paracap.model.inputs import PAD
from paracap.results import Sentence
from paracap.storage.hub import load_tokenizer
from paracap.vocabulary import split_words

_ROUNDS_AHEAD = 5
_UNTRUE = 20.0  # a penalty that rules a word out


class LanguageWriter:
    def __init__(
        self,
        model: TrainedModel,
        options: DecodingOptions,
        device: torch.device,
        loaded: tuple[Runtime, Language] | None = None,
    ) -> None:
        """Training has the frame tower and the language model `loaded` already."""
        assert isinstance(model.network, Adapters) and model.network.config.language_model
        self._adapters, self._config = model.network, model.network.config
        self._name, self._vocabulary = model.network.config.language_model, model.vocabulary
        self._options, self._device, self._loaded = options, device, loaded

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(load_tokenizer(self._name), self._adapters.sayable.tolist())

    @cached_property
    def _check(self) -> WordCheck:
        return WordCheck(self._adapters.lexicon, self._vocabulary, self._spelling)

    @cached_property
    def _fixed_rules(self) -> list[Rule]:
        phrases = [self._spelling.phrase(split_words(phrase)) for phrase in self._options.never_say]
        rules: list[Rule] = [OnlyRealWords(), *NeverSay.all_of(filter(None, phrases), self._device)]
        return rules + [NoRepeatedNgram(self._options.sentence_ngram)] * bool(self._options.sentence_ngram)

    @cached_property
    def _runtimes(self) -> tuple[Runtime, Language]:
        if self._loaded:
            return self._loaded
        adaptation = Adaptation.of(self._adapters.factors(), self._adapters.sayable)
        return (
            load_runtime(FrameTower, self._name, self._device, self._config.frame_side),
            load_language(self._name, adaptation, self._device),
        )

    def write(self, clips: Sequence[Clip]) -> Iterator[tuple[int, Sentence]]:
        tower, language = self._runtimes
        passages = [passages_of(clip, self._adapters, self._options.same_scene) for clip in clips]
        untold = [deque(chain(*each)) for each in passages]

        def written() -> Iterator[tuple[int, Sentence]]:
            for number, events in enumerate(untold):
                while events and (sentence := events[0].sentence):
                    events.popleft()
                    yield number, sentence

        # This thread looks at the next frames while the lanes write.
        lanes = [ThreadPoolExecutor(1) for _ in range(language.lanes)]
        pending: deque[Future[None]] = deque()
        try:
            for lane, events in plan_rounds(chain(*passages), language.batch_size, len(lanes)):
                seen = look([event.views for event in events], tower)
                pending.append(lanes[lane].submit(self._write, events, seen))
                while pending and (pending[0].done() or len(pending) > _ROUNDS_AHEAD):
                    pending.popleft().result()
                    yield from written()
            for future in pending:
                future.result()
                yield from written()
        finally:
            for future in pending:
                future.cancel()
            for executor in lanes:
                executor.shutdown()

    @torch.inference_mode()
    def _write(self, events: Sequence[ShownEvent], seen: Sequence[Tensor]) -> None:
        config, options = self._config, self._options
        pictures = torch.from_numpy(np.stack([event.picture for event in events])).to(self._device)
        scene_words = [
            tuple(self._vocabulary.words[token] for token in tokens if token != PAD)
            for tokens in self._adapters.lexicon.selected(pictures).tolist()
        ]
        prompts = [
            Prompt(
                event.views, () if config.scene_words == "none" else words, event.earlier()[-config.window :]
            )
            for event, words in zip(events, scene_words, strict=True)
        ]
        rules = [*self._rules(events), self._check.rule(pictures, options.checking, options.beams)]
        # The earlier sentences choose how this one opens: "He", "The" or "A". The rest is written without
        # them, or their things would be named again, whether they are in the frames or not.
        decoder = self._decoder([replace(prompt, earlier=[]) for prompt in prompts], seen, options.beams)
        if later := [row for row, prompt in enumerate(prompts) if prompt.earlier]:
            remembering = self._decoder(
                [prompts[row] for row in later], [thinned(seen[row]) for row in later], 1
            )
            decoder.first[later] = remembering.first
        beams = search(decoder, len(events), config.max_words, rules, options, self._device)
        chosen = choose(beams.to(torch.device("cpu")), options.length_power)
        for event, words, (tokens, confidence) in zip(events, scene_words, chosen, strict=True):
            text = self._spelling.sentence(tokens)
            event.sentence = Sentence(*event.span, text, confidence, event.frame_time, words, event.agents)

    def _decoder(self, prompts: Sequence[Prompt], seen: Sequence[Tensor], beams: int) -> PromptedDecoder:
        batch = collate_prompts(prompts, self._spelling.tokenizer, seen).to(self._device)
        run = self._runtimes[1].start()
        return PromptedDecoder(run, batch.tokens, batch.frames, self._adapters.sayable, beams)

    def _rules(self, events: Sequence[ShownEvent]) -> list[Rule]:
        options, said = self._options, [list(map(split_words, event.earlier())) for event in events]
        named = [{word.lower() for words in earlier for word in words} - SMALL_WORDS for earlier in said]
        rules = [
            *self._fixed_rules,
            Discourage(self._table([[word] for word in words] for words in named), options.novelty),
            # One frame of a passing car looks like one of a parked car.
            Discourage(self._table([["parked"]] * event.is_visit for event in events), _UNTRUE),
        ]
        if options.paragraph_ngram:
            # Detected events may repeat themselves, to be merged; a ban would only make them paraphrase.
            given = ([] if event.detected else earlier for event, earlier in zip(events, said, strict=True))
            rules.append(NoRepeatedNgram(options.paragraph_ngram, self._table(given)))
        return rules

    def _table(self, events: Iterable[Iterable[Sequence[str]]]) -> Tensor:
        """For each beam the tokens of its event's phrases, with PAD between them."""
        rows = [
            [token for words in phrases for token in (*(self._spelling.phrase(words) or ()), PAD)]
            for phrases in events
        ]
        return padded(rows).repeat_interleave(self._options.beams, 0).to(self._device)
