"""Clips become paragraphs, whatever the model: empty screens, the order of events, and merging."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from paracap.captioning.batching import middle, visible_rows
from paracap.captioning.clip import Clip
from paracap.captioning.events import Activity
from paracap.features.snippets import Picture, Span
from paracap.results import Paragraph, Sentence
from paracap.vocabulary import split_words

_NO_PICTURE = {Picture.BLACK: "The screen is black.", Picture.BLANK: "The screen is blank."}
_IDLE = "Nothing moves"
_SURE = 0.45
_JOINING_WORDS = frozenset(split_words("a an the he she it they his her its their then is are and ,"))


class SentenceWriter(Protocol):
    def write(self, clips: Sequence[Clip]) -> Iterator[tuple[int, Sentence]]:
        """A sentence for each event, with its clip's number. Clips may take turns; each keeps its order.

        Every clip has events, they are in time order, and each shows something.
        """


def describe(writer: SentenceWriter, clips: Sequence[Clip]) -> list[Paragraph]:
    paragraphs = {number: part for number, part in compose(writer, clips) if isinstance(part, Paragraph)}
    return [paragraphs[number] for number in range(len(clips))]


def compose(writer: SentenceWriter, clips: Sequence[Clip]) -> Iterator[tuple[int, Sentence | Paragraph]]:
    """With its clip's number, each sentence as soon as it can no longer change, and then the paragraph.

    Where a clip goes on, that is the paragraph so far, and its last sentence is told with the next clip.
    """
    drafts = [_Draft(clip) for clip in clips]
    for number, draft in enumerate(drafts):
        yield from ((number, part) for part in draft.settle())
    numbers = [number for number, draft in enumerate(drafts) if draft.unwritten]
    visible = [
        replace(clips[number], events=[clips[number].events[index] for index in drafts[number].unwritten])
        for number in numbers
    ]
    for place, sentence in writer.write(visible):
        draft = drafts[numbers[place]]
        if clips[numbers[place]].activity((sentence.start, sentence.end)) != Activity.SOME:
            sentence = _idle(sentence, is_all=clips[numbers[place]].is_one_event)
        draft.written[draft.unwritten.pop(0)] = sentence
        yield from ((numbers[place], part) for part in draft.settle())


class _Draft:
    """Events are written in time order, and come out in the order given."""

    def __init__(self, clip: Clip) -> None:
        self._clip, self._next = clip, 0
        self._sentences = list(clip.earlier)
        self._told = len(clip.earlier) - (len(clip.earlier) > 1)
        fixed = (_fixed_sentence(clip, event) for event in clip.events)
        self.written = {index: sentence for index, sentence in enumerate(fixed) if sentence}
        in_time = sorted(range(len(clip.events)), key=lambda index: clip.events[index][0])
        self.unwritten = [index for index in in_time if index not in self.written]

    def settle(self) -> Iterator[Sentence | Paragraph]:
        clip, sentences = self._clip, self._sentences
        while sentence := self.written.pop(self._next, None):
            self._next += 1
            goes_on = (
                clip.detected and len(sentences) > self._told and sentence.start not in clip.slide_changes
            )
            merged = _merged(sentences[-1], sentence) if goes_on else None
            sentences[len(sentences) - bool(merged) :] = [merged or sentence]
        # A long video's very first sentence does not wait for the next part to be read.
        may_merge = bool(clip.detected and self.unwritten) or (clip.goes_on and len(sentences) > 1)
        settled = sentences[self._told : len(sentences) - may_merge]
        self._told += len(settled)
        yield from settled
        if not self.unwritten:
            path = clip.video.path if clip.video else None
            yield Paragraph(clip.video_id, clip.features.duration, tuple(sentences), path)


def _fixed_sentence(clip: Clip, event: Span) -> Sentence | None:
    features = clip.features
    rows = features.rows(*event)
    shown, seconds = visible_rows(features, *event), np.diff(features.edges[rows[0] : rows[-1] + 2])
    if clip.detected and seconds[shown - rows[0]].sum() < min(1, seconds.sum() / 2):  # a flash in the dark
        shown = np.setdiff1d(rows, shown)
    row = middle(shown)
    if clip.activity(event) == Activity.IDLE_AGAIN:
        return Sentence.stated(*event, f"{_IDLE}.", float(features.times[row]))
    if features.pictures is None or features.pictures[row] == Picture.VISIBLE:
        return None
    return Sentence.stated(*event, _NO_PICTURE[Picture(features.pictures[row])], float(features.times[row]))


def _idle(view: Sentence, is_all: bool) -> Sentence:
    """An empty view gives a model little to go on, and it guesses. A video of one view is still described."""
    if view.confidence < _SURE and not is_all:
        return Sentence.stated(view.start, view.end, f"{_IDLE}.", view.frame_time)
    is_acronym = view.text[:2].isalpha() and view.text[:2].isupper()
    return replace(
        view, text=f"{_IDLE}: {view.text if is_acronym else view.text[:1].lower() + view.text[1:]}"
    )


def _merged(first: Sentence, second: Sentence) -> Sentence | None:
    """One for both events, if one of them says all that the other does."""
    if first.text.startswith(_IDLE) != second.text.startswith(_IDLE):
        return None
    if {"he", "she"} <= {sentence.text.lower().partition(" ")[0] for sentence in (first, second)}:
        return None
    for kept, other in ((first, second), (second, first)):
        remaining = iter(_content(kept))
        if all(word in remaining for word in _content(other)):
            return replace(kept, start=first.start, end=second.end)
    return None


def _content(sentence: Sentence) -> list[str]:
    return [word for word in split_words(sentence.text.lower()) if word not in _JOINING_WORDS]
