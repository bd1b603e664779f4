import json

import pytest
import torch
from safetensors.torch import load_file

import paracap
from paracap.training import tuning
from paracap.training.optimizer import Optimizer
from paracap.training.settings import TrainingConfig
from tests.films import sentence


def stored(folder, name):
    return json.loads((folder / name).read_text())


def weights(folder):
    return load_file(folder / "weights.safetensors")


def test_a_run_that_does_harm_leaves_the_starting_model(model, train, tmp_path, caplog):
    outcome = train(tmp_path, {"training.learning_rate": 1.0, "training.min_steps": 6}, base=model, val=())
    state = stored(tmp_path, "run.json")["standing"]
    assert max(state["ciders"]) < outcome.base_cider == outcome.cider
    assert outcome.epoch == 0
    torch.testing.assert_close(weights(tmp_path), weights(model), atol=0, rtol=0)
    assert "No epoch beat the starting model" in caplog.text


def test_the_videos_that_are_set_aside_are_named_and_not_trained_on(
    model, train, library, tmp_path, monkeypatch
):
    annotations = stored(library, "train.json")
    for name, video in annotations.items():
        video["sentences"][0] += f" {name}"
    (tmp_path / "a.json").write_text(json.dumps(annotations))
    monkeypatch.setattr("paracap.training.validation.Validation.cider", lambda *_: 1.0)
    folder = train(tmp_path / "tuned", annotations=tmp_path / "a.json", base=model, val=()).folder
    [held] = stored(folder, "run.json")["left_out"].values()
    assert len(held) == 2
    assert annotations.keys() - set(stored(folder, "model.json")["vocabulary"]) == set(held)


def test_decoding_is_inherited_less_the_bans_on_what_is_taught(train, tmp_path):
    (tmp_path / "text.txt").write_text("Then Ada waves at Tommy.\n")
    banned = ["ada", "tom", "waves at", "at ada"]
    base = train(tmp_path / "base", {"decoding.never_say": banned, "decoding.beams": 2}).folder
    for name, changes, expected in [
        ("a", {}, ["tom", "at ada"]),
        ("b", {"decoding.never_say": banned}, banned),
    ]:
        folder = train(tmp_path / name, changes, base=base, text=tmp_path / "text.txt").folder
        decoding = stored(folder, "model.json")["decoding"]
        assert (decoding["never_say"], decoding["beams"]) == (expected, 2)


@pytest.mark.parametrize("records_defaults", [True, False])
def test_a_stopped_run_keeps_its_defaults_when_they_change(
    records_defaults, model, train, tmp_path, monkeypatch
):
    def stop_in_the_second_epoch(what, done, total):
        if what == "Training" and done == total:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tuning, "_TUNING", {"learning_rate": 0.0123})
        train(tmp_path, base=model, val=(), progress=stop_in_the_second_epoch)
    if not records_defaults:  # as 0.1.0 wrote it
        record = stored(tmp_path, "run.json")
        del (
            record["defaults"],
            record["standing"]["base_cider"],
            record["plan"]["settings"]["training"]["held_out"],
        )
        (tmp_path / "run.json").write_text(json.dumps(record))
    assert train(tmp_path, base=model, val=()).epoch == 2
    assert stored(tmp_path, "run.json")["plan"]["settings"]["training"]["learning_rate"] == 0.0123


@pytest.mark.parametrize(("caption", "rate"), [(None, 5e-5), ("Es glüht hell.", 5e-4)])
def test_only_a_new_language_is_learnt_boldly(caption, rate, model, train, library, tmp_path):
    annotations = stored(library, "train.json")
    for video in annotations.values():
        video["sentences"] = [caption or f"{text} Ada" for text in video["sentences"]]
    (tmp_path / "a.json").write_text(json.dumps(annotations))
    record = stored(train(tmp_path / "tuned", {}, tmp_path / "a.json", base=model).folder, "run.json")
    # The defaults too, for a resumed run's model knows the words already.
    for settings in (record["plan"]["settings"], record["defaults"]):
        assert settings["training"]["learning_rate"] == rate


def test_only_trainable_parameters_are_averaged_and_stored():
    module = torch.nn.Linear(1, 1)
    module.bias.requires_grad_(False)
    optimizer = Optimizer(module, TrainingConfig(learning_rate=0.5), steps=2)
    before = module.weight.item()
    module(torch.ones(1)).backward()
    optimizer.update(0)
    after = module.weight.item()
    with optimizer.averaged():
        assert module.weight.item() == pytest.approx(0.1 * before + 0.9 * after)
    assert module.weight.item() == after != before
    assert not [name for name in optimizer.state() if "bias" in name]


def test_a_video_of_one_event_gets_the_summary_style_and_its_captions_tune_that(
    train, library, store, tmp_path
):
    def labelled(name, text):
        rows = [f"{video},0,2,{text}" for video in stored(library, "train.json")]
        (tmp_path / name).write_text("\n".join(["video,start,end,sentence", *rows]))
        return tmp_path / name

    def texts(folder):
        captioner, events = paracap.load(folder), ([(0, 2)], [(0, 1), (1, 2)])
        return [
            next(captioner.caption_features(store, {"red-blue": each})).sentences[0].text for each in events
        ]

    brief = labelled("brief.csv", "Lights shine.")
    (tmp_path / "run.toml").write_text(f"[[data]]\npath = '{brief}'\nstyle = 'brief'")
    quick = {"training.min_steps": 150, "training.batch_size": 8, "training.learning_rate": 5e-3}
    with pytest.raises(paracap.ParacapError, match="no data has the style 'brief'"):
        train(tmp_path / "base", {"decoding.summary_style": "brief"})
    train(
        tmp_path / "base", quick | {"decoding.summary_style": "brief"}, config=tmp_path / "run.toml", val=()
    )
    assert texts(tmp_path / "base") == ["Lights shine.", sentence("red")]

    mine = labelled("mine.csv", "Colours change.")
    train(tmp_path / "tuned", quick | {"training.held_out": 0}, mine, base=tmp_path / "base", val=())
    assert texts(tmp_path / "tuned")[0] == "Colours change."
    moved = (weights(tmp_path / "tuned")["styles"] - weights(tmp_path / "base")["styles"]).norm(dim=1)
    assert moved[1] > moved[0]
