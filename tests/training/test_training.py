import json
import shutil
import socket
import subprocess
import sys
from collections import Counter

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import paracap
from paracap import ParacapError
from paracap.features.store import Store
from paracap.training import loop, objective, run
from paracap.training.batches import Batches
from paracap.training.corpus import CaptionedEvent, Omissions, read_corpus
from paracap.training.settings import PRESETS, Settings, Source
from paracap.training.validation import Validation
from tests.conftest import TINY
from tests.films import COLOURS, sentence


def captions(model, library):
    return [p.text for p in paracap.load(model).caption_features(library / "store", library / "val.json")]


def test_the_default_preset_learns_to_caption_unseen_videos(model, library):
    references = json.loads((library / "val.json").read_text())
    assert captions(model, library) == [" ".join(video["sentences"]) for video in references.values()]


def test_a_run_records_itself(model, library):
    record = json.loads((model / "run.json").read_text())
    assert record["plan"]["settings"]["training"]["seed"] == 0
    assert set(record["plan"]["files"]) == {str(library / "train.json"), str(library / "val.json")}
    curves = EventAccumulator(str(model / "curves")).Reload()
    assert [point.value for point in curves.Scalars("validation/cider")] == pytest.approx(
        record["standing"]["ciders"]
    )
    assert not (model / "checkpoint.safetensors").exists()


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"full"}))  # which test_language_model trains
def test_every_preset_trains_and_captions_a_video(preset, train, library, tmp_path):
    train(tmp_path, preset=preset)
    paragraph = paracap.load(tmp_path, beams=2).caption(library / "videos/red-blue.mp4", [(0, 1), (1, 2)])
    assert len(paragraph.sentences) == 2
    assert bool(paragraph.sentences[0].agents) == (preset == "vltint")


@pytest.mark.parametrize(
    "change",
    [
        {"training.contrastive_loss": 0},
        {"training.repetition_loss": 0},
        {"training.label_smoothing": 0},
        {"training.picture_noise": 0},
        {"training.seed": 1},
        {"model.scene_words": "detector"},
    ],
    ids=str,
)
def test_a_setting_changes_the_trained_weights(change, train, tmp_path):
    plain, changed = (
        load_file(train(tmp_path / name, changes).folder / "weights.safetensors")
        for name, changes in [("a", {}), ("b", change)]
    )
    assert not torch.equal(plain["decoder.types"], changed["decoder.types"])


def test_the_best_epoch_is_kept_and_patience_ends_the_run(train, tmp_path, monkeypatch):
    scores, weights = iter([1.0, 3.0, 2.0, 2.0, 9.0]), []
    original = run.NetworkWriter
    monkeypatch.setattr(
        run,
        "NetworkWriter",
        lambda model, options: (
            weights.append(model.network.styles.detach().cpu().clone()) or original(model, options)
        ),
    )
    monkeypatch.setattr(Validation, "cider", lambda *_: next(scores))
    outcome = train(tmp_path, {"training.epochs": 5, "training.patience": 2})
    assert (outcome.epoch, outcome.cider, len(weights)) == (2, 3.0, 4)
    assert torch.equal(load_file(tmp_path / "weights.safetensors")["styles"], weights[1])


def test_fine_tuning_learns_new_words_in_another_language(model, train, library, tmp_path):
    german = dict(
        zip(
            map(sentence, COLOURS),
            ["Es glüht Rot.", "Es glüht Grün.", "蓝色的光。", "Es glüht Gelb."],
            strict=True,
        )
    )
    annotations = json.loads((library / "train.json").read_text())
    for video in annotations.values():
        video["sentences"] = [german[text] for text in video["sentences"]]
    (tmp_path / "mine.json").write_text(json.dumps(annotations))
    changes = {
        "training.min_steps": 150,
        "training.batch_size": 8,
        "training.learning_rate": 5e-3,
        "training.held_out": 0,
    }
    train(tmp_path / "tuned", changes, tmp_path / "mine.json", base=model, val=())
    assert captions(tmp_path / "tuned", library)[:2] == [
        "Es glüht Rot. 蓝色的光。",
        "Es glüht Gelb. Es glüht Grün.",
    ]


def test_fine_tuning_resumes_after_its_base_has_been_replaced(model, train, tmp_path):
    def stop_in_the_second_epoch(what, done, total):
        if what == "Training" and done == total:
            raise KeyboardInterrupt

    base = shutil.copytree(model, tmp_path / "base")
    unbroken = train(tmp_path / "unbroken", base=base, device="cpu").folder
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", base=base, device="cpu", progress=stop_in_the_second_epoch)
    train(base, {"model.scene_word_count": 3, "training.min_word_count": 5}, overwrite=True)
    resumed = train(tmp_path / "resumed", base=base, device="cpu").folder
    assert (resumed / "model.json").read_text() == (unbroken / "model.json").read_text()
    weights = (load_file(folder / "weights.safetensors") for folder in (resumed, unbroken))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_text_without_video_is_mixed_in_as_often_as_asked(train, tmp_path, monkeypatch):
    (tmp_path / "text.txt").write_text("A purple kite flies. It falls.\nA boat is seen.\n")
    source = (
        f"path = {json.dumps(str(tmp_path / 'text.txt'))}\nframes = 'none'\nrepeats = 3\nexclude = 'seen'"
    )
    (tmp_path / "run.toml").write_text(f"\ufeff[[data]]\n{source}\n")
    drawn, original = Counter(), CaptionedEvent.draw
    monkeypatch.setattr(
        CaptionedEvent,
        "draw",
        lambda event, *rest: drawn.update([event.captions[0][1]]) or original(event, *rest),
    )
    train(tmp_path / "model", config=tmp_path / "run.toml", device="cpu")  # no workers, so the count is here
    assert (drawn["purple"], drawn["falls"], drawn["boat"]) == (6, 6, 0)


def test_discouraged_captions_are_drawn_half_as_often(store, tmp_path):
    captions = ["A man Talks.", "A red light.", "It is red."]
    sentences = [{"video_id": "red-green", "caption": caption} for caption in captions]
    (tmp_path / "a.json").write_text(
        json.dumps({"videos": [{"video_id": "red-green"}], "sentences": sentences})
    )
    settings = Settings(data=(Source(path=str(tmp_path / "a.json"), discourage="talk"),))
    [example] = read_corpus(settings, Store(store), Omissions())
    assert example.events[0].odds(consensus=0) == pytest.approx([0.2, 0.4, 0.4])


def test_the_losses_are_the_same_in_pieces_as_at_once(train, tmp_path, monkeypatch):
    def curves(events_at_once):
        monkeypatch.setattr(objective, "_EVENTS_AT_ONCE", events_at_once)
        folder = train(tmp_path / str(events_at_once), device="cpu").folder
        points = EventAccumulator(str(folder / "curves")).Reload()
        return [point.value for term in ("caption", "repetition") for point in points.Scalars(f"loss/{term}")]

    assert curves(5) == pytest.approx(curves(1000), rel=1e-3)


def test_what_is_left_out_is_counted_and_named(train, library, tmp_path, caplog):
    annotations = json.loads((library / "train.json").read_text())
    annotations["offline"] = annotations["red-green"]
    annotations["green-red"]["timestamps"][1] = [2, 1]
    (tmp_path / "a.json").write_text(json.dumps(annotations))
    train(tmp_path / "model", {"training.max_events": 1}, tmp_path / "a.json", preset="mart")
    assert "without features (1): offline" in caplog.text
    assert "skipped events (1): green-red" in caplog.text
    assert "first 1 events only (8)" in caplog.text
    assert [
        len(names) for names in json.loads((tmp_path / "model/run.json").read_text())["left_out"].values()
    ] == [1, 1, 8]


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(train, tmp_path, monkeypatch):
    factors, original = iter([1, torch.nan]), objective.contrastive_loss
    with monkeypatch.context() as patch:
        patch.setattr(objective, "contrastive_loss", lambda *arguments: original(*arguments) * next(factors))
        with pytest.raises(ParacapError, match="not finite at step 2"):
            train(tmp_path)
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "checkpoint.safetensors").values())
    assert train(tmp_path).epoch in (1, 2)


def test_a_model_is_not_overwritten_unless_asked(train, tmp_path):
    weights = train(tmp_path).folder / "weights.safetensors"
    before = weights.read_bytes()
    with pytest.raises(ParacapError, match="--overwrite"):
        train(tmp_path, {"training.seed": 1})
    with pytest.raises(ParacapError, match="another folder"):
        train(tmp_path, base=tmp_path, overwrite=True)
    assert weights.read_bytes() == before
    train(tmp_path, {"training.seed": 1}, overwrite=True)
    assert weights.read_bytes() != before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model.memory": "lstm"}, "model.memory"),
        ({"model.widht": 8}, "widht"),
        ({"training.epochs": 0}, "training.epochs"),
        ({"model.heads": 5}, "multiple"),
        ({"epochs": 3}, "section"),
    ],
)
def test_a_bad_setting_is_named(change, message, train, tmp_path):
    with pytest.raises(ParacapError, match=message):
        train(tmp_path, change)


def test_two_processes_train_the_same_model_as_one(library, store, tmp_path, monkeypatch):
    # Nine videos in batches of four leave the second process idle in each epoch's last step.
    changes = TINY | {
        "model.dropout": 0,
        "model.max_words": 1,
        "training.epochs": 2,
        "training.learning_rate": 1e-3,
    }
    arguments = ["train", library / "train.json", "--features", store, "--preset", "vltint"]
    arguments += [f"--set={key}={value}" for key, value in changes.items()]
    monkeypatch.setenv("PARACAP_EXACT", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",  # a port chosen beforehand could be taken by another test
        "--local-addr=127.0.0.1",
    ]
    launched = subprocess.run(
        [*launcher, "-m", "paracap", *arguments, "--device=cpu", "-o", tmp_path / "two"],
        check=False,
        timeout=180,
        capture_output=True,
        text=True,
    )
    assert launched.returncode == 0, launched.stderr
    assert launched.stderr.count("first 1 words only") == 1
    paracap.train(
        library / "train.json",
        features=store,
        preset="vltint",
        changes=changes,
        device="cpu",
        output=tmp_path / "one",
    )

    one, two = (EventAccumulator(str(tmp_path / name / "curves")).Reload() for name in ("one", "two"))
    for term in ("loss/caption", "loss/repetition", "loss/contrastive"):
        assert [point.value for point in two.Scalars(term)] == pytest.approx(
            [point.value for point in one.Scalars(term)], rel=1e-3
        )
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two["head.words"], one["head.words"], atol=1e-4, rtol=0)


def test_subtitles_train_their_own_videos_and_long_captions_stay_whole(train, tmp_path, caplog):
    for name in ("red-green", "green-red", "offline"):
        (tmp_path / f"{name}.srt").write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{'word ' * 33}{name}\n")
    train(tmp_path / "model", annotations=sorted(tmp_path.glob("*.srt")), val=())
    saved = json.loads((tmp_path / "model/model.json").read_text())
    assert "without features (1): offline" in caplog.text
    assert saved["vocabulary"][2:] == ["word", "green-red", "red-green"]
    assert saved["model"]["max_words"] == 34


def test_changed_features_make_another_run(train, store, tmp_path):
    copy = Store(shutil.copytree(store, tmp_path / "store"))
    train(tmp_path / "model", features=copy.folder)
    copy.write("red-green", copy.read("blue-red"), "another file")
    with pytest.raises(ParacapError, match="another run"):
        train(tmp_path / "model", features=copy.folder)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
def test_workers_make_the_same_batches_and_pass_errors_on_unchanged(train, tmp_path, monkeypatch):
    alone = load_file(train(tmp_path / "alone", device="cpu").folder / "weights.safetensors")
    monkeypatch.setattr(loop, "_workers", lambda device: 2)
    helped = load_file(train(tmp_path / "helped", device="cpu").folder / "weights.safetensors")
    torch.testing.assert_close(helped, alone, atol=0, rtol=0)

    def fail(*arguments):
        raise ParacapError("damaged")

    monkeypatch.setattr(Batches, "get", fail)
    with pytest.raises(ParacapError, match=r"^damaged$"):
        train(tmp_path / "failed", device="cpu")
