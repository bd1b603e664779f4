from dataclasses import replace

import numpy as np
import pytest
import torch

from paracap.model.ham import select
from paracap.model.inputs import PAD
from paracap.model.packing import Packing
from tests import tiny
from tests.model import plain

SETS = torch.tensor([[0, 1, 2, 3, 4], [5, PAD, 2, PAD, 6], [PAD] * 5, [7, PAD, PAD, PAD, PAD]])


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def encode(network, video):
    events, _ = tiny.batch(network.config, video)
    return network.encode(events, network.word_vectors())


def one_snippet_an_event(seed=0):
    return tiny.video(seed, [1] * 10, [1] * 10)


def test_mlp():
    mlp, inputs = tiny.network().encoder.environment, randn(3, tiny.SIZES.environment)
    tiny.assert_same(mlp(inputs), torch.stack([plain.mlp(mlp, x) for x in inputs]))


def test_g_sums_up_each_set_in_any_order():
    block, items = tiny.network().encoder.m2rf, randn(4, 16)
    packing = Packing(torch.tensor([[True, True, True], [False, True, False]]))
    expected = torch.stack([plain.g(block, items[[2, 0, 1]]), plain.g(block, items[3:])])
    tiny.assert_same(block(items, packing), expected)


@pytest.mark.parametrize("has_reference", [True, False])
def test_ham(has_reference):
    network, items, references = tiny.network(), randn(8, 16), randn(4, 16, seed=1)
    ham = network.encoder.agent_attention
    summaries, kept = ham(items, SETS, references if has_reference else None)
    for summary, keep, members, reference in zip(summaries, kept, SETS, references, strict=True):
        own = list(items[members[members != PAD]])
        tiny.assert_same(summary, plain.ham(ham, own, reference if has_reference else None, network.config))
        assert keep[members != PAD].tolist() == (
            plain.kept(own, reference) if has_reference else [True] * len(own)
        )
    assert not kept[SETS == PAD].any()


def test_ham_keeps_all_of_a_tie():
    for count in range(1, 100):
        assert select(randn(1, 16), torch.zeros(1, count, dtype=torch.long), randn(1, 16, seed=count)).all()


def test_ham_keeps_the_best_where_softmax_rounds_a_tie_down(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "softmax", lambda scores, dim: torch.softmax(scores, dim) * (1 - 1e-6))
    assert select(randn(1, 16), torch.tensor([[0, 0, 0, PAD]]), randn(1, 16)).tolist() == [
        [True] * 3 + [False]
    ]


def test_ham_keeps_what_points_along_the_reference():
    items, sets = 3 * torch.eye(3), torch.arange(3).expand(3, 3)
    assert torch.equal(select(items, sets, reference=items), torch.eye(3, dtype=torch.bool))


def test_ham_averages_over_the_real_members_only():
    # The softmax is 0.62 and 0.38: the second is below 1/2, yet above 1/4.
    kept = select(torch.tensor([[1.5], [1.0]]), torch.tensor([[0, 1, PAD, PAD]]), torch.zeros(1, 1))
    assert kept.tolist() == [[True, False, False, False]]


def test_scene_words_are_the_nearest_by_cosine():
    network, video = tiny.network(), one_snippet_an_event()
    expected = [plain.scene_words(network, video.features, rows) for rows in video.rows]
    assert encode(network, video).scene_words.tolist() == expected


def test_a_small_vocabulary_gives_all_its_words_and_no_reserved_token():
    for words in encode(tiny.network(scene_word_count=35), one_snippet_an_event()).scene_words:
        assert sorted(words[words != PAD].tolist()) == tiny.VOCABULARY.encode(tiny.WORDS)


def test_imported_scene_words_are_used_as_listed():
    listed = tiny.features(snippets=2, embedding=None, words=[["dog", "zebra", "Dog", "red", "a"], ["zebra"]])
    encoded = encode(tiny.network(scene_word_count=2), tiny.Video(listed, [(0, 2)], [[]]))
    assert encoded.scene_words.tolist() == [tiny.VOCABULARY.encode(["dog", "red"]), [PAD, PAD]]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"agents": False},
        {"scene_words": "none"},
        {"scene_words": "detector"},
        {"environment": "none"},
        {"environment": "none", "scene_words": "none"},
        {"selection": False},
    ],
    ids=str,
)
def test_m2rf(changes):
    network, video = tiny.network(**changes), one_snippet_an_event()
    expected = torch.stack([plain.snippet(network, video.features, rows) for rows in video.rows])
    tiny.assert_same(encode(network, video).video[:, 0], expected)


def test_with_nobody_in_the_whole_batch_a_zero_vector_enters_the_fusion():
    network, video = tiny.network(), tiny.video(0, [1], [1])
    nobody = replace(video.features, agents=video.features.agents[:0], agent_counts=np.zeros(1, np.int32))
    encoded = encode(network, replace(video, features=nobody))
    tiny.assert_same(encoded.video[0, 0], plain.snippet(network, nobody, [0]))
