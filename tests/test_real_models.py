"""A few runs of the packaged models, with the real pretrained ones, which are downloaded on first use."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import paracap
from paracap.backbone import graphs
from paracap.captioning.spelling import Spelling
from paracap.captioning.trained import TrainedModel
from paracap.features import pictures
from paracap.features.extractor import Extractor
from paracap.features.recipe import DEFAULT_DETECTOR, Recipe
from paracap.metrics import tokenize
from paracap.storage.hub import BUILTIN, FULL, load_tokenizer, packaged

SAMPLE = Path(__file__).parents[1] / "samples" / "sample.mp4"


@pytest.fixture(scope="module", params=[None, BUILTIN])
def captioner(request):
    return paracap.load(request.param, device="cpu")


def test_the_sample_is_split_at_its_cuts_and_described(captioner):
    cat, coffee, rocket = captioner.caption(SAMPLE).sentences
    assert (cat.start, coffee.start, rocket.start, rocket.end) == pytest.approx((0, 5, 10, 15))
    assert "cat" in cat.text
    assert "coffee" in coffee.text or "espresso" in coffee.text
    assert {"rocket", "spacecraft"} & set(rocket.scene_words)
    assert "launch" in rocket.text or "rocket" in rocket.text
    assert not {"man", "woman", "person", "people"} & set(tokenize(f"{cat.text} {coffee.text} {rocket.text}"))


def test_no_scene_of_the_sample_is_lost_to_its_encoding(tmp_path):
    options = ["-vf", "scale=320:180,fps=30", "-preset", "ultrafast", "-g", "30"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", SAMPLE, *options, tmp_path / "small.mp4"], check=True)
    sentences = paracap.load(BUILTIN, device="cpu").caption(tmp_path / "small.mp4").sentences
    assert [sentence.start for sentence in sentences] == pytest.approx([0, 5, 10], abs=0.34)


def test_a_clip_that_is_one_given_event_is_summed_up_from_four_of_its_own_frames(monkeypatch):
    times, sketch = [], pictures.sketch
    monkeypatch.setattr(pictures, "sketch", lambda frame: times.append(frame.time) or sketch(frame))
    (sentence,) = paracap.load(BUILTIN, device="cpu").caption(SAMPLE, [(5, 10)]).sentences
    assert len(times) == 4
    assert all(5 <= time < 10 for time in [*times, sentence.frame_time])
    assert "coffee" in sentence.text or "espresso" in sentence.text


def test_a_store_without_frames_gets_the_model_that_can_read_it(tmp_path):
    paracap.extract(SAMPLE, tmp_path, Recipe())
    by_default, by_name = (list(paracap.load(name).caption_features(tmp_path)) for name in (None, BUILTIN))
    assert by_default == by_name
    with pytest.raises(paracap.ParacapError, match="keep_frames"):
        list(paracap.load(FULL).caption_features(tmp_path))


def test_the_default_model_cannot_spell_names_or_peoples():
    model = TrainedModel.load(FULL)
    spelling = Spelling(load_tokenizer(model.network.config.language_model), model.network.sayable.tolist())
    assert spelling.phrase(["a", "man"])
    assert not any(
        spelling.phrase([word]) for word in ("Obama", "Mary", "Asian", "Muslim", "Jewish", "Mexican")
    )


def test_the_fast_path_stays_close_to_float32(monkeypatch):
    (fast,) = Extractor(Recipe(), torch.device("cpu")).extract([SAMPLE])
    monkeypatch.setenv("PARACAP_EXACT", "1")
    (exact,) = Extractor(Recipe(), torch.device("cpu")).extract([SAMPLE])
    assert (fast.embedding.astype(np.float32) * exact.embedding).sum(1).min() >= 0.99


@pytest.mark.skipif(not graphs.runs_graphs(torch.device("cpu")), reason="OpenVINO does not run here")
def test_the_default_model_runs_on_a_processor_with_avx2_alone():
    code = """
import sys, paracap
from paracap.backbone import engine
assert not engine.has_integer_products()
print(paracap.load(device="cpu").caption(sys.argv[1], [(0, 5)]).text)
"""
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert b"cat" in subprocess.check_output([sys.executable, "-c", code, SAMPLE], env=capped)


def test_the_default_detector_names_what_it_sees():
    (features,) = Extractor(Recipe(detector=DEFAULT_DETECTOR), torch.device("cpu")).extract([SAMPLE])
    assert "cat" in features.objects[0]
    assert "cup" in features.objects[2]
    assert features.agent_counts[0] == 0


def test_captioning_opens_no_connection_and_reports_no_usage():
    paracap.load(device="cpu").caption(SAMPLE)
    code = """
import sys, paracap
reached = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and reached.append(event))
paracap.load(device="cpu").caption(sys.argv[1])
assert not reached, reached
assert not sys.modules.get("openvino_telemetry")
"""
    subprocess.run([sys.executable, "-c", code, SAMPLE], check=True)


def test_the_packaged_models_are_small_enough_to_ship():
    assert sum(file.stat().st_size for name in (BUILTIN, FULL) for file in packaged(name).iterdir()) <= 60e6
