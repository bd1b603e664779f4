"""Adapters on a tiny random SmolVLM: trained by `paracap.train`, and run in each runtime."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from transformers import SmolVLMForConditionalGeneration

import paracap
from paracap.backbone import engine, graphs
from paracap.backbone.devices import pick_device
from paracap.backbone.language import Adaptation, load_language
from paracap.backbone.runtime import load_runtime
from paracap.backbone.towers import FrameTower
from paracap.captioning import language_writer
from paracap.captioning.checking import WordCheck, choose
from paracap.captioning.clip import Clip
from paracap.captioning.events import Activity
from paracap.captioning.language_writer import LanguageWriter
from paracap.captioning.paragraphs import describe
from paracap.captioning.prompts import Prompt, View, around, collate_prompts, look
from paracap.captioning.rounds import plan_rounds
from paracap.captioning.spelling import Spelling
from paracap.captioning.trained import TrainedModel
from paracap.decoding.prompted import PromptedDecoder
from paracap.decoding.search import Beams
from paracap.features.store import Store
from paracap.model.inputs import PAD, Captions
from paracap.storage.hub import load_tokenizer
from paracap.training.adapting import AdaptedModel
from paracap.vocabulary import END
from tests.films import sentence
from tests.pretrained import save_language_model

CPU, DEVICE = torch.device("cpu"), pick_device()


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    return str(save_language_model(tmp_path_factory.mktemp("smol")))


@pytest.fixture(scope="module")
def frames(library, backbone):
    paracap.extract(
        library / "videos", library / "frames", paracap.Recipe(backbone=backbone, keep_frames=True)
    )
    return library / "frames"


@pytest.fixture(scope="module")
def adapted(library, frames, smol):
    changes = {"model.language_model": smol, "model.frame_side": 128, "model.agents": True}
    changes |= {"training.min_steps": 90, "training.batch_size": 4, "training.learning_rate": 1e-2}
    changes |= {"training.further_views": 0.3, "decoding.checking": 0, "decoding.novelty": 0}
    return paracap.train(
        library / "train.json", output=library / "adapted", features=frames, preset="full", changes=changes
    ).folder


def test_it_learns_to_describe_videos_that_it_has_not_seen(adapted, library, frames):
    captioner = paracap.load(adapted)
    from_file = captioner.caption(library / "videos" / "yellow-green.mp4", [(0, 1), (1, 2)])
    assert from_file.text == f"{sentence('yellow')} {sentence('green')}"
    (stored,) = captioner.caption_features(frames, {"yellow-green": [(0, 1), (1, 2)]})
    assert stored.text == from_file.text


def test_fine_tuning_starts_from_it_and_can_spell_new_names(adapted, frames, tmp_path):
    rows = [f"{name},0,1,A Zed light shines." for name in Store(frames).ids()]
    (tmp_path / "mine.csv").write_text("\n".join(["video,start,end,sentence", *rows]))
    before, changes = TrainedModel.load(adapted), {"training.epochs": 1, "training.held_out": 0}
    paracap.train(
        tmp_path / "mine.csv", output=tmp_path / "tuned", features=frames, base=adapted, changes=changes
    )
    after = TrainedModel.load(tmp_path / "tuned")
    tokenizer = load_tokenizer(after.network.config.language_model)
    spellable = [
        Spelling(tokenizer, model.network.sayable.tolist()).phrase(["Zed"]) for model in (before, after)
    ]
    assert [bool(tokens) for tokens in spellable] == [False, True]
    assert 0 < (after.network.up[0] - before.network.up[0]).norm() < before.network.up[0].norm() / 10


def test_a_store_without_frames_is_refused(adapted, library, store, tmp_path):
    with pytest.raises(paracap.ParacapError, match="--keep-frames"):
        paracap.train(library / "train.json", output=tmp_path, features=store, preset="full")
    with pytest.raises(paracap.ParacapError, match="keep_frames"):
        list(paracap.load(adapted).caption_features(store))


def test_frame_tokens_are_the_pretrained_models_own(smol):
    pixels = torch.randint(
        256, (2, 128, 128, 3), generator=torch.Generator().manual_seed(0), dtype=torch.uint8
    )
    whole = SmolVLMForConditionalGeneration.from_pretrained(smol).model
    expected = whole.connector(whole.vision_model(pixels.permute(0, 3, 1, 2) / 127.5 - 1).last_hidden_state)
    torch.testing.assert_close(FrameTower(smol, 128)(pixels)[0], expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("device", "exact", "convolve", "tolerance"),
    [(CPU, "1", False, 1e-3), (CPU, "", False, 0.5), (CPU, "", True, 0.5)]
    + [(DEVICE, "1", False, 1e-3), (DEVICE, "", False, 0.5)] * (DEVICE != CPU),
)
def test_cached_steps_of_padded_prompts_equal_the_training_pass(
    device, exact, convolve, tolerance, adapted, frames, smol, monkeypatch
):
    monkeypatch.setenv("PARACAP_EXACT", "1")
    model, (red, blue) = TrainedModel.load(adapted), Store(frames).read("red-blue").frames
    prompts = [Prompt([View(red)], [], []), Prompt([View(red), View(blue)], ["light"], [sentence("green")])]
    tokens = torch.randint(2, 30, (4, 4), generator=torch.Generator().manual_seed(0))  # two beams a prompt
    training, tokenizer = AdaptedModel(model, CPU), load_tokenizer(smol)
    expected = [
        training([prompts[row // 2]], Captions(tokens[row, None], torch.zeros(1))) for row in range(4)
    ]
    expected = torch.stack([each.logits.detach().log_softmax(1) for each in expected])

    monkeypatch.setenv("PARACAP_EXACT", exact)
    if device == CPU and not (exact or graphs.runs_graphs(CPU)):
        pytest.skip("OpenVINO does not run here")
    if convolve:
        monkeypatch.setattr(engine, "has_integer_products", lambda: False)
    language = load_language(smol, Adaptation.of(model.network.factors(), model.network.sayable), device)
    seen = look([prompt.views for prompt in prompts], load_runtime(FrameTower, smol, CPU, 128))
    batch, sayable = collate_prompts(prompts, tokenizer, seen).to(device), model.network.sayable.to(device)
    order, swap = torch.arange(4), torch.tensor([1, 0, 3, 2])
    with torch.inference_mode():
        decoder = PromptedDecoder(language.start(), batch.tokens, batch.frames, sayable, 2)
        for length in range(4):
            step = decoder.step(tokens[order, :length].to(device), torch.ones(4, dtype=torch.bool))
            torch.testing.assert_close(step.cpu(), expected[order, length], atol=tolerance, rtol=0)
            decoder.reorder(swap.to(device))
            order = order[swap]


def prompts_for(adapted, clips, monkeypatch, **options):
    model, seen = TrainedModel.load(adapted), []
    decoder = LanguageWriter._decoder

    def note(writer, prompts, views, beams):
        if beams == options.beams and not any(prompt.earlier for prompt in prompts):
            seen.append(list(prompts))
        else:
            seen[-1] = list(prompts)
        return decoder(writer, prompts, views, beams)

    monkeypatch.setattr(LanguageWriter, "_decoder", note)
    monkeypatch.setattr(
        language_writer, "plan_rounds", lambda passages, size, _: plan_rounds(passages, size, 1)
    )
    options = msgspec.structs.replace(model.decoding, **options)
    return describe(LanguageWriter(model, options, CPU), clips), seen


def test_it_remembers_the_same_scene_but_not_an_earlier_visit(adapted, frames, monkeypatch):
    features, events = Store(frames).read("red-blue"), [(0, 0.3), (0.3, 0.6), (0.6, 1), (1, 2)]
    (paragraph,), batches = prompts_for(adapted, [Clip("a", features, events)], monkeypatch, same_scene=0.99)
    first, second, *_ = (each.text for each in paragraph.sentences)
    assert [[prompt.earlier for prompt in batch] for batch in batches] == [
        [[], []],
        [[first]],
        [[first, second]],
    ]

    visits = dict(
        zip(events, [Activity.SOME, Activity.IDLE_AGAIN, Activity.SOME, Activity.SOME], strict=True)
    )
    _, (batch,) = prompts_for(adapted, [Clip("a", features, events, visits)], monkeypatch, same_scene=0.99)
    assert [prompt.earlier for prompt in batch] == [[], [], []]


def test_a_phrase_can_be_kept_from_coming_twice(adapted, frames, monkeypatch):
    clip = Clip("a", Store(frames).read("red-blue"), [(0, 0.5), (0.5, 1)])
    paragraphs = [prompts_for(adapted, [clip], monkeypatch, paragraph_ngram=size)[0][0] for size in (0, 2)]
    assert [paragraph.text.count("light shines") for paragraph in paragraphs] == [2, 1]


def test_novelty_steers_away_from_things_that_were_named_but_spares_the_subject(adapted, frames, monkeypatch):
    clip = Clip("a", Store(frames).read("red-blue"), [(0, 0.5), (0.5, 1)])
    first, second = prompts_for(adapted, [clip], monkeypatch, novelty=50, beams=1)[0][0].sentences
    assert first.text == sentence("red")
    assert second.text.startswith("A red light")
    assert "shines" not in second.text


def test_the_memory_chooses_the_opening_and_nothing_after_it(adapted, frames, monkeypatch):
    decode, prompts = LanguageWriter._decoder, []

    def opening_with_yellow(self, batch, seen, beams):
        decoder = decode(self, batch, seen, beams)
        prompts.append((beams, batch[0].earlier))
        if batch[0].earlier:
            decoder.first[:, self._spelling.phrase(["yellow"])] = 50
        return decoder

    monkeypatch.setattr(LanguageWriter, "_decoder", opening_with_yellow)
    clip = Clip("a", Store(frames).read("red-blue"), [(0, 0.5), (0.5, 1)])
    assert prompts_for(adapted, [clip], monkeypatch)[0][0].sentences[1].text.startswith("Yellow")
    assert prompts == [(3, []), (3, []), (1, [sentence("red")])]


def test_the_agent_is_a_crop_of_what_moves(adapted, frames, monkeypatch):
    boxes = np.array([[0.7, 0.6, 0.9, 1], [0, 0, 1, 1]], np.float32)
    clip = Clip("a", replace(Store(frames).read("red-blue"), moving_boxes=boxes), [(0, 1), (1, 2)])
    (paragraph,), batches = prompts_for(adapted, [clip], monkeypatch)
    assert [len(prompt.views) for batch in batches for prompt in batch] == [2, 1]
    assert [each.agents for each in paragraph.sentences] == [(around(boxes[0]),), ()]
    assert around(boxes[0]) == pytest.approx((0.4, 0.4, 1, 1))


def test_words_gain_by_matching_the_frames_and_lose_double_by_not(adapted, smol):
    model = TrainedModel.load(adapted)
    lexicon, spelling = model.network.lexicon, Spelling(load_tokenizer(smol), model.network.sayable.tolist())
    red = lexicon.frozen[model.vocabulary.encode(["red"])]
    rule = WordCheck(lexicon, model.vocabulary, spelling).rule(
        lexicon.picture_mean + torch.cat([red, -red]), 3, 1
    )
    scores, (token,) = torch.zeros(2, len(spelling.sayable)), spelling.phrase(["red"])
    rule(scores, torch.zeros(2, 0, dtype=torch.long))
    assert scores[:, token].tolist() == pytest.approx([3, -6], abs=0.05)
    rule(scores.zero_(), torch.full((2, 1), token))
    assert not scores[:, token].any()


@pytest.mark.parametrize(
    ("clauses", "chosen"),
    [((-0.2, -0.6), [2] * 5 + [3]), ((-0.6, -0.2), [2] * 5 + [4]), ((-4, -5), [2] * 5)],
)
def test_the_best_supported_candidate_is_chosen_and_an_unsupported_clause_is_cut(clauses, chosen):
    tokens = torch.tensor([[[2] * 5 + [clause, END, PAD] for clause in (3, 4)]])
    scores = -(tokens != PAD).float()
    scores[0, :, 5] = torch.tensor(clauses)
    ends = torch.tensor([-9.0] * 5 + [-1, -1, 0]).expand(1, 2, -1)
    beams = Beams(tokens, -(tokens != PAD).float(), scores, ends, torch.zeros(1, 2))
    assert list(choose(beams, 1)) == [(chosen, pytest.approx(np.exp(-1)))]
