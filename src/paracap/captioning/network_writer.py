"""The sentences of the papers' network."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from paracap.captioning.batching import Rows, collate, middle, slots_of, visible_rows
from paracap.captioning.clip import Clip
from paracap.captioning.trained import TrainedModel
from paracap.decoding.cached import Prepared
from paracap.decoding.options import DecodingOptions
from paracap.decoding.paragraphs import ParagraphSearch
from paracap.decoding.rules import NeverSay
from paracap.decoding.search import Found
from paracap.features.snippets import Features, Span
from paracap.model.inputs import PAD, EventBatch
from paracap.model.network import Encoded, Network
from paracap.results import Box, Sentence
from paracap.vocabulary import END, split_words

_SHOWN_WORDS = 8
_SIDE_BY_SIDE = 64


class _Passage(NamedTuple):
    """Events that are written one after another."""

    clip_number: int
    features: Features
    events: Sequence[Span]


class NetworkWriter:
    def __init__(self, model: TrainedModel, options: DecodingOptions) -> None:
        assert isinstance(model.network, Network)
        self._model, self._options = model, options
        self._config, self._device = model.network.config, model.network.styles.device
        self._prepared = Prepared.of(model.network)
        self._summary_style = model.styles.index(options.summary_style) if options.summary_style else 0
        self._twins = torch.tensor(model.vocabulary.twins(), device=self._device)
        phrases = [model.vocabulary.encode(split_words(phrase)) for phrase in options.never_say]
        self._unsaid = {phrase[0] for phrase in phrases if len(phrase) == 1}
        self._rules = NeverSay.all_of(filter(None, phrases), self._device)

    def write(self, clips: Sequence[Clip]) -> Iterator[tuple[int, Sentence]]:
        groups: dict[tuple[bool, bool], list[_Passage]] = defaultdict(list)
        for number, clip in enumerate(clips):
            groups[bool(clip.detected), clip.is_one_event].append(
                _Passage(number, clip.features, clip.events)
            )
        for (detected, whole), passages in groups.items():
            # Detected events may repeat themselves, to be merged; a ban would only make them paraphrase.
            options = msgspec.structs.replace(self._options, paragraph_ngram=0) if detected else self._options
            if options.forgets and not options.paragraph_ngram:  # no event depends on another
                passages = [each._replace(events=[event]) for each in passages for event in each.events]
            for first in range(0, len(passages), _SIDE_BY_SIDE):
                batch = passages[first : first + _SIDE_BY_SIDE]
                yield from self._write(batch, options, self._summary_style if whole else 0)

    def _write(
        self, passages: Sequence[_Passage], options: DecodingOptions, style: int
    ) -> Iterator[tuple[int, Sentence]]:
        rows = [[visible_rows(each.features, *event) for event in each.events] for each in passages]
        most_snippets = max(len(snippets) for events in rows for snippets in events)
        search = ParagraphSearch(
            self._prepared,
            options,
            min(most_snippets, self._config.max_snippets),
            self._rules,
            self._twins,
            style,
        )
        going = sorted(range(len(passages)), key=lambda index: -len(rows[index]))
        for place in range(len(rows[going[0]])):
            indices, going = going, [index for index in going if len(rows[index]) > place + 1]
            videos = [(passages[index].features, [rows[index][place]]) for index in indices]
            events = collate(videos, self._config, self._model.vocabulary)
            found, encoded = search.next_sentences(events.to(self._device), len(going))
            found, encoded = found.to(torch.device("cpu")), encoded.to(torch.device("cpu"))
            for row, index in enumerate(indices):
                number, features, spans = passages[index]
                yield (
                    number,
                    self._sentence(features, spans[place], rows[index][place], row, events, found, encoded),
                )

    def _sentence(
        self,
        features: Features,
        event: Span,
        rows: Rows,
        row: int,
        events: EventBatch,
        found: Found,
        encoded: Encoded,
    ) -> Sentence:
        vocabulary = self._model.vocabulary
        tokens = [token for token in found.tokens[row].tolist() if token != PAD]
        snippets = events.rows[row][events.rows[row] != PAD]
        shown = (
            np.array([middle(slot) for slot in slots_of(rows, self._config)]) if self._config.agents else rows
        )
        typical = _most_typical(features, shown)

        agents: list[Box] = []
        if encoded.kept_agents is not None and (boxes := features.agents_of(shown[typical])[1]) is not None:
            agents = list(
                map(tuple, boxes[encoded.kept_agents[snippets[typical], : len(boxes)].numpy()].tolist())
            )
        words = [] if encoded.scene_words is None else _best_words(encoded.scene_words[snippets])
        return Sentence(
            *event,
            text=vocabulary.sentence(tokens[: tokens.index(END)]),
            confidence=float((found.log_probabilities[row].sum() / len(tokens)).exp()),
            frame_time=float(features.times[shown[typical]]),
            scene_words=tuple(vocabulary.words[token] for token in words if token not in self._unsaid),
            agents=tuple(agents),
        )


def _most_typical(features: Features, rows: Rows) -> int:
    vectors = features.environment[rows].astype(np.float32)
    return int(np.linalg.norm(vectors - vectors.mean(0), axis=1).argmin())


def _best_words(ranked: torch.Tensor) -> list[int]:
    """One ranking out of each snippet's [snippets, words], by summed reciprocal rank."""
    votes = (1 / torch.arange(2, ranked.shape[1] + 2)).expand_as(ranked)[ranked != PAD]
    totals = torch.bincount(ranked[ranked != PAD], votes)
    return totals.topk(min(_SHOWN_WORDS, int(totals.count_nonzero()))).indices.tolist()
