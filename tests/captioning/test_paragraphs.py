from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from paracap.captioning.batching import slots_of
from paracap.captioning.clip import Clip
from paracap.captioning.events import Activity
from paracap.captioning.paragraphs import compose
from paracap.decoding.options import DecodingOptions
from paracap.features.snippets import Picture
from paracap.results import Sentence
from paracap.vocabulary import END, UNKNOWN, split_words
from tests import tiny
from tests.model import plain

THIRDS = [(0, 4), (4, 8), (8, 12)]


def describe(model, features, events, detected=False, **options):
    clip = Clip("tiny", features, events, dict.fromkeys(events, Activity.SOME) if detected else None)
    return tiny.describe(model, DecodingOptions(**options), [clip])[0].sentences


def reading(sentences):
    return [(sentence.text, sentence.confidence) for sentence in sentences]


def roughly(sentences):
    return [(text, pytest.approx(confidence, rel=1e-4)) for text, confidence in reading(sentences)]


def spans(sentences):
    return [(sentence.start, sentence.end) for sentence in sentences]


def words_of(sentence):
    return split_words(sentence.text.lower())


def favouring(*tokens, **changes):
    """A model that likes these tokens, the first one best, whatever it sees."""
    model = tiny.model(**changes)
    for rank, token in enumerate(reversed(tokens), 1):
        model.network.head.bias.data[token] = 20 * rank
    return model


def with_a_cut_at(row):
    features = tiny.features()
    features.embedding[:row, 0], features.embedding[row:, 0] = 10, -10
    return features


def with_pictures(*pictures):
    return tiny.features(snippets=len(pictures), pictures=np.array(pictures, np.uint8))


@pytest.mark.parametrize("memory", tiny.MEMORIES)
def test_a_video_does_not_depend_on_its_batch(memory):
    options = DecodingOptions(beams=2, sentence_ngram=2, paragraph_ngram=3, specificity=2, same_scene=0)
    model = tiny.model(memory=memory, **tiny.OURS)
    clips = [video.clip for video in tiny.videos()]
    clips.insert(1, replace(clips[1], detected=dict.fromkeys(clips[1].events, Activity.SOME)))
    for clip, together in zip(clips, tiny.describe(model, options, clips), strict=True):
        (alone,) = tiny.describe(model, options, [clip])
        assert reading(together.sentences) == roughly(alone.sentences)
        for one, other in zip(together.sentences, alone.sentences, strict=True):
            assert replace(one, confidence=0) == replace(other, confidence=0)


@pytest.mark.parametrize("memory", tiny.MEMORIES)
def test_an_event_changes_later_sentences_and_never_earlier_ones(memory):
    model, features = tiny.model(memory=memory), tiny.features()
    before = reading(describe(model, features, THIRDS))
    features.environment[4:8] *= -1
    after = roughly(describe(model, features, THIRDS))
    assert [old != new for old, new in zip(before, after, strict=True)] == [False, True, memory != "none"]


@pytest.mark.parametrize("memory", tiny.REMEMBERING)
def test_memory_carries_within_a_scene_and_not_into_another(memory):
    model, features = tiny.model(memory=memory), with_a_cut_at(8)
    first, second, third = describe(model, features, THIRDS, same_scene=0.5)
    assert reading([first, second]) == roughly(describe(model, features, THIRDS[:2]))
    assert reading([third]) == roughly(describe(model, features, THIRDS[2:]))


def test_with_no_event_remembered_each_is_written_as_if_alone_however_many_there_are():
    model, features = tiny.model(), tiny.features()
    alone = [sentence for event in THIRDS for sentence in describe(model, features, [event])]
    assert reading(describe(model, features, THIRDS * 30, same_scene=1.1)) == roughly(alone * 30)


def test_given_events_are_read_in_time_order_and_returned_in_their_own():
    model, features, order = tiny.model(), tiny.features(), [2, 0, 1]
    in_time = describe(model, features, THIRDS)
    assert describe(model, features, [THIRDS[i] for i in order]) == tuple(in_time[i] for i in order)


def test_every_given_event_gets_a_sentence_however_many_and_however_alike():
    events = [(start / 4, start / 4 + 1) for start in range(40)]
    sentences = describe(favouring(END, 3, layers=1), tiny.features(), events)
    assert spans(sentences) == events
    assert {sentence.text for sentence in sentences} == {"Man."}


def test_no_events_give_an_empty_paragraph():
    assert describe(tiny.model(), tiny.features(), []) == ()


def test_a_sentence_is_never_empty_or_unknown_or_too_long():
    assert describe(favouring(UNKNOWN, END, 3), tiny.features(), THIRDS)[0].text == "Man."
    assert describe(favouring(UNKNOWN, 3), tiny.features(), THIRDS)[0].text == "Man man man man man."


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize(("option", "most"), [("sentence_ngram", 3), ("paragraph_ngram", 1)])
def test_an_ngram_comes_once_in_a_sentence_or_once_in_a_paragraph(option, most, beams):
    sentences = describe(favouring(2, 3), tiny.features(), THIRDS, beams=beams, **{option: 2})
    bigrams = [bigram for sentence in sentences for bigram in pairwise(words_of(sentence))]
    assert max(map(bigrams.count, bigrams)) == most


def test_the_paragraph_rule_allows_no_sentence_twice_in_a_row():
    sentences = describe(favouring(END, 3), tiny.features(), THIRDS, paragraph_ngram=4)
    assert [sentence.text for sentence in sentences] == ["Man.", "Man man.", "Man."]


def test_the_paragraph_rule_frees_the_words_of_another_scene():
    sentences = describe(favouring(END, 3, 4), with_a_cut_at(8), THIRDS, paragraph_ngram=1, same_scene=0.5)
    assert [sentence.text for sentence in sentences] == ["Man.", "Woman.", "Man."]


def test_no_repeat_holds_for_a_model_that_remembers_nothing():
    sentences = describe(favouring(END, 3, 4, 5), with_a_cut_at(8), THIRDS, paragraph_ngram=1, same_scene=1.1)
    assert len({sentence.text for sentence in sentences}) == 3


def test_specificity_favours_the_word_nearest_to_the_picture():
    model, features = tiny.model(**tiny.OURS), tiny.features()
    sentences = describe(model, features, [(row, row + 1) for row in range(4)], specificity=1000)
    for row, sentence in enumerate(sentences):
        assert (
            tiny.VOCABULARY.encode(words_of(sentence))[0]
            == plain.scene_words(model.network, features, [row])[0]
        )


@torch.no_grad()
def test_a_sentence_shows_its_scene_words_and_the_agents_that_were_kept():
    model, features = tiny.model(), tiny.features()
    network, encoder = model.network, model.network.encoder
    for row, sentence in enumerate(describe(model, features, list(pairwise(range(13))))):
        agents, boxes = features.agents_of(row)
        items = [plain.mlp(encoder.agents, agent) for agent in torch.from_numpy(agents).float()]
        kept = plain.kept(items, plain.mlp(encoder.environment, plain.average(features.environment, [row])))
        assert list(map(list, sentence.agents)) == boxes[np.array(kept, bool)].tolist()
        assert tiny.VOCABULARY.encode(sentence.scene_words) == plain.scene_words(network, features, [row])


def test_a_video_without_people_or_objects_is_described():
    features = tiny.features(agent_counts=np.zeros(12, np.int32), objects=[[]] * 12)
    sentences = describe(tiny.model(scene_words="detector"), features, THIRDS)
    assert [(sentence.agents, sentence.scene_words) for sentence in sentences] == [((), ())] * 3


def test_the_frame_shown_is_the_most_typical():
    features = tiny.features()
    features.environment[6] = features.environment[[4, 5, 7]].mean(0)
    assert describe(tiny.model(), features, THIRDS)[1].frame_time == 6.5


def test_black_and_blank_events_are_called_that_and_leave_no_memory():
    model, features = (
        tiny.model(),
        with_pictures(Picture.BLACK, Picture.VISIBLE, Picture.BLANK, Picture.VISIBLE),
    )
    black, first, blank, second = describe(model, features, list(pairwise(range(5))))
    assert (black.text, blank.text) == ("The screen is black.", "The screen is blank.")
    assert black.agents == black.scene_words == ()
    assert (first, second) == describe(model, features, [(1, 2), (3, 4)])


def test_black_frames_within_an_event_are_left_out():
    model, features = tiny.model(), with_pictures(Picture.BLACK, Picture.BLACK, Picture.VISIBLE)
    assert reading(describe(model, features, [(0, 3)])) == reading(describe(model, features, [(2, 3)]))


def test_detected_events_are_merged_rather_than_paraphrased():
    sentences = describe(favouring(END, 3), tiny.features(), THIRDS, detected=True, paragraph_ngram=2)
    assert [(sentence.start, sentence.end, sentence.text) for sentence in sentences] == [(0, 12, "Man.")]


def test_neighbours_that_read_alike_merge_and_each_sentence_is_passed_on_once_it_is_final():
    events = [(0, 1), (1, 5), (5, 6), (6, 12)]
    texts = ["A man runs.", "Then a man runs fast.", "A dog sits.", "A man runs."]
    told, counts = [], []

    class Scripted:
        def write(self, clips):
            for event, text in zip(clips[0].events, texts, strict=True):
                yield 0, Sentence(*event, text, 0.5, event[0])
                counts.append(len(told))

    for _, part in compose(
        Scripted(), [Clip("tiny", tiny.features(), events, dict.fromkeys(events, Activity.SOME))]
    ):
        told.append(part)
    assert counts == [0, 0, 1, 4]
    assert told.pop().sentences == tuple(told)
    assert spans(told) == [(0, 5), (5, 6), (6, 12)]
    assert [sentence.text for sentence in told] == texts[1:]


def composed(events: dict, texts: list[str]) -> list[tuple[float, float, str]]:
    class Scripted:
        def write(self, clips):
            for event, text in zip(clips[0].events, texts, strict=True):
                yield 0, Sentence(*event, text, 0.5, event[0])

    *_, (_, paragraph) = compose(Scripted(), [Clip("tiny", tiny.features(), list(events), events)])
    return [(sentence.start, sentence.end, sentence.text) for sentence in paragraph.sentences]


@pytest.mark.parametrize(
    ("texts", "merged"),
    [
        (["A man sits.", "A man sits and opens a box."], "A man sits and opens a box."),
        (["A man sits on a sofa.", "He then sits on the sofa."], "A man sits on a sofa."),
        (["A dog chases a cat.", "A cat chases a dog."], None),
        (["He sits on a bench.", "She sits on a bench."], None),
        (["A man holds a cup.", "He holds a phone."], None),
    ],
)
def test_merging_drops_no_content_however_long_the_poorer_sentence_lasts(texts, merged):
    apart = [(0, 11, texts[0]), (11, 12, texts[1])]
    events = dict.fromkeys([(0, 11), (11, 12)], Activity.SOME)
    assert composed(events, texts) == ([(0, 12, merged)] if merged else apart)


def test_a_flash_does_not_make_a_black_stretch_a_picture():
    features = tiny.features(
        snippets=2, edges=np.array([0, 0.5, 12]), times=np.array([0.2, 6]), pictures=np.array([0, 1])
    )
    assert describe(tiny.model(), features, [(0, 12)], detected=True)[0].text == "The screen is black."


def test_an_idle_view_is_described_once_and_keeps_visits_apart():
    events = {
        (0, 3): Activity.IDLE,
        (3, 6): Activity.SOME,
        (6, 9): Activity.IDLE_AGAIN,
        (9, 12): Activity.SOME,
    }
    texts = [text for *_, text in composed(events, ["A road.", "A road.", "A road."])]
    assert texts == ["Nothing moves: a road.", "A road.", "Nothing moves.", "A road."]


@pytest.mark.parametrize("seed", range(5))
def test_an_event_takes_the_frames_within_it_or_else_the_one_on_show(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum([0, *rng.uniform(0.1, 3, 12)])
    features = tiny.features(edges=edges, times=rng.uniform(edges[:-1], edges[1:]))
    marks = [*edges, *features.times, *rng.uniform(0, edges[-1], 30), edges[-1] + 0.01]
    for _ in range(300):
        start, end = sorted(rng.choice(marks, 2))
        within = [row for row, time in enumerate(features.times) if start <= time < end]
        on_show = max(row for row in range(12) if edges[row] <= (start + end) / 2)
        assert features.rows(start, end).tolist() == (within or [on_show])


def sample_events():
    rng = np.random.default_rng(0)
    for first, count, most in rng.integers(1, [50, 200, 100], (200, 3)).tolist():
        yield np.arange(first, first + count), most


def test_long_events_are_thinned_evenly():
    for rows, most in sample_events():
        taken = np.concatenate(slots_of(rows, tiny.config(max_snippets=most)))
        assert len(set(taken) & set(rows)) == len(taken) == min(len(rows), most)
        if len(taken) > 1:
            assert (taken[0], taken[-1]) == (rows[0], rows[-1])
            assert np.ptp(np.diff(taken)) <= 1


def test_averaging_uses_every_snippet_once_in_even_shares():
    for rows, most in sample_events():
        slots = slots_of(rows, tiny.config(max_snippets=most, average_snippets=True))
        assert len(slots) == min(len(rows), most)
        assert np.concatenate(slots).tolist() == rows.tolist()
        assert np.ptp([len(slot) for slot in slots]) <= 1
