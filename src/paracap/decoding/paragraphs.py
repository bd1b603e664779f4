"""Searching for the paragraphs of several videos side by side, one event after another."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from paracap.decoding.cached import CachedDecoder, Prepared
from paracap.decoding.options import DecodingOptions
from paracap.decoding.rules import FavourWords, NoRepeatedNgram, NotTheSameSentence, OnlyRealWords, Rule
from paracap.decoding.search import Found, search
from paracap.model.inputs import PAD, EventBatch
from paracap.model.network import Encoded
from paracap.model.packing import masked_mean
from paracap.model.slots import Bank

_SAID_EVENTS = 32  # how far back a repeated phrase is looked for, at most


class ParagraphSearch:
    """Feed it each video's first event, then each one's second, and so on.

    A video keeps its row throughout, so those with the most events go first.
    """

    def __init__(
        self,
        prepared: Prepared,
        options: DecodingOptions,
        video_slots: int,
        rules: Sequence[Rule],
        twins: Tensor,
        style: int = 0,
    ) -> None:
        self._style = style
        self._fixed_rules, self._twins = [OnlyRealWords(), *rules], twins
        self._prepared, self._options, self._video_slots = prepared, options, video_slots
        network = prepared.network
        self._config, self._device = network.config, network.styles.device
        # All of these are [videos, earlier events, ...], latest first.
        self._said = torch.empty(0)
        self._scenes = torch.empty(0)
        self._memory: list[Bank] = []

    @torch.inference_mode()
    def next_sentences(self, events: EventBatch, continuing: int) -> tuple[Found, Encoded]:
        """Caption one event a video. The first `continuing` videos have more to come."""
        network, beams = self._prepared.network, self._options.beams
        rows = torch.nn.functional.pad(events.rows, (0, self._video_slots - events.rows.shape[1]), value=PAD)
        encoded = network.encode(replace(events, rows=rows), self._prepared.word_vectors)
        scenes = self._scene(events)
        related = self._related(scenes)

        decoder = CachedDecoder(
            self._prepared,
            encoded.video,
            rows != PAD,
            encoded.similarities,
            *self._recall(related),
            beams,
            self._style,
        )
        found = search(
            decoder,
            len(rows),
            self._config.max_words,
            self._rules(encoded, related),
            self._options,
            self._device,
        ).best(self._options.whole_sentences)
        if continuing:
            self._said = _push(found.tokens[:continuing], self._said, _SAID_EVENTS)
            self._scenes = _push(scenes[:continuing], self._scenes, max(_SAID_EVENTS, self._config.reach))
            if self._config.memory != "none":
                self._keep(decoder.remember(found.tokens[:continuing]))
        return found, encoded

    def _scene(self, events: EventBatch) -> Tensor:
        """A unit vector for each event's pictures; where the features hold none, all events are alike."""
        if events.embedding is None:
            return torch.ones(len(events.rows), 1, device=self._device)
        return self._prepared.network.lexicon.centre(
            masked_mean(events.embedding[events.rows], events.rows != PAD)
        )

    def _related(self, scenes: Tensor) -> Tensor:
        """[videos, earlier events]: which ones are of the same scene."""
        if not len(self._scenes):
            return torch.empty(len(scenes), 0, dtype=torch.bool, device=self._device)
        return (self._scenes * scenes[:, None]).sum(2).clamp(min=-1) >= self._options.same_scene

    def _recall(self, related: Tensor) -> tuple[list[Bank], Tensor]:
        """Each layer's bank, and the rows of it that each video reads."""
        if not self._memory:
            slots = self._video_slots + self._config.max_words + 1
            states = torch.zeros(1, slots, self._config.width, device=self._device)
            nothing = Bank(states, torch.zeros(1, slots, dtype=torch.bool, device=self._device))
            return [nothing] * self._config.layers, torch.full((len(related), 1), PAD, device=self._device)
        videos, depth = self._memory[0].filled.shape[:2]
        earlier = torch.arange(videos * depth, device=self._device).view(videos, depth)
        banks = [Bank(bank.states.flatten(0, 1), bank.filled.flatten(0, 1)) for bank in self._memory]
        return banks, earlier.masked_fill(~related[:, :depth], PAD)

    def _keep(self, latest: list[Bank]) -> None:
        reach, nothing = self._config.reach, Bank(torch.empty(0), torch.empty(0))
        self._memory = [
            Bank(_push(new.states, old.states, reach), _push(new.filled, old.filled, reach))
            for new, old in zip(latest, self._memory or [nothing] * len(latest), strict=True)
        ]

    def _rules(self, encoded: Encoded, related: Tensor) -> list[Rule]:
        options = self._options
        rules = list(self._fixed_rules)
        if options.sentence_ngram:
            rules.append(NoRepeatedNgram(options.sentence_ngram))
        if options.paragraph_ngram and not len(self._said):
            rules.append(NoRepeatedNgram(options.paragraph_ngram))
        elif options.paragraph_ngram:
            counted = related | options.forgets  # without scenes, the whole paragraph counts
            said = self._said.masked_fill(~counted[:, :_SAID_EVENTS, None], PAD).flatten(1)
            rules.append(NoRepeatedNgram(options.paragraph_ngram, said.repeat_interleave(options.beams, 0)))
            rules.append(NotTheSameSentence(self._said[:, 0].repeat_interleave(options.beams, 0)))
        if options.specificity and encoded.similarities is not None:
            matches = encoded.similarities.clamp(min=0) * self._prepared.network.lexicon.is_scene_word
            rules.append(
                FavourWords(matches.repeat_interleave(options.beams, 0), options.specificity, self._twins)
            )
        return rules


def _push(latest: Tensor, earlier: Tensor, depth: int) -> Tensor:
    """Put `latest` [videos, ...] in front of `earlier` [videos or more, events, ...], keeping `depth`."""
    if not len(earlier):
        return latest[:, None]
    return torch.cat([latest[:, None], earlier[: len(latest), : depth - 1]], 1)
