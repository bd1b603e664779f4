import json
from dataclasses import replace

import pytest
import torch

from paracap.captioning.manifest import MANIFEST
from paracap.captioning.trained import WEIGHTS, TrainedModel
from paracap.decoding.options import DecodingOptions
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.storage import arrays as storage
from tests import tiny


@pytest.fixture
def folder(tmp_path):
    tiny.model().save(tmp_path)
    return tmp_path


def edit_manifest(folder, edit):
    manifest = json.loads((folder / MANIFEST).read_text())
    edit(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def described(model):
    return tiny.describe(model, model.decoding, [tiny.video().clip])


@pytest.mark.parametrize("changes", [*({"memory": memory} for memory in tiny.MEMORIES), tiny.OURS], ids=str)
def test_a_saved_model_loads_with_equal_outputs(changes, tmp_path):
    model = tiny.model(dropout=0.1, **changes)
    model = replace(model, recipe=Recipe(every=2), decoding=DecodingOptions(beams=2), styles=("plain",))
    model.save(tmp_path)
    loaded = TrainedModel.load(tmp_path)
    assert all(map(torch.equal, *(tiny.logits(one.network, tiny.video()) for one in (loaded, model))))
    assert described(loaded) == described(model)
    assert (loaded.recipe, loaded.decoding, loaded.styles) == (model.recipe, model.decoding, model.styles)


def test_half_weights_are_smaller_and_load_in_full_precision(folder):
    full_size, model = (folder / WEIGHTS).stat().st_size, tiny.model()
    model.save(folder, half=True)
    assert (folder / WEIGHTS).stat().st_size < 0.7 * full_size
    loaded = TrainedModel.load(folder).network
    torch.testing.assert_close(loaded.state_dict(), model.network.state_dict(), rtol=1e-3, atol=1e-6)


def test_loading_leaves_the_random_numbers_alone(folder):
    before = torch.get_rng_state()
    TrainedModel.load(folder)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_decoding_options_may_be_edited(folder):
    edit_manifest(folder, lambda manifest: manifest["decoding"].update(beams=5))
    assert TrainedModel.load(folder).decoding.beams == 5


@pytest.mark.parametrize(
    ("name", "message"), [(MANIFEST, "not a paracap model"), (WEIGHTS, f"{WEIGHTS}: no such file")]
)
def test_a_missing_file_is_named(folder, name, message):
    (folder / name).unlink()
    with pytest.raises(ParacapError, match=message):
        TrainedModel.load(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ParacapError, match="absent: no such model folder"):
        TrainedModel.load(tmp_path / "absent")


@pytest.mark.parametrize("name", [MANIFEST, WEIGHTS])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-2] + bytes([data[-2] ^ 1, data[-1]]),
    ],
    ids=["empty", "cut short", "one bit"],
)
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ParacapError, match=f"{name}: damaged"):
        TrainedModel.load(folder)


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda manifest: manifest["vocabulary"].reverse(), id="other words"),
        pytest.param(lambda manifest: manifest["model"].update(layers=3), id="other layers"),
        pytest.param(lambda manifest: manifest["model"].update(width=32), id="other width"),
        pytest.param(lambda manifest: manifest["model"].update(heads=5), id="impossible heads"),
        pytest.param(lambda manifest: manifest["model"].update(memory="lstm"), id="unknown memory"),
        pytest.param(lambda manifest: manifest.pop("sizes"), id="no sizes"),
    ],
)
def test_a_manifest_that_does_not_fit_the_weights_is_refused(folder, edit):
    edit_manifest(folder, edit)
    with pytest.raises(ParacapError, match="damaged"):
        TrainedModel.load(folder)


def test_a_newer_format_asks_for_an_upgrade_even_if_its_fields_differ(folder):
    edit_manifest(
        folder, lambda manifest: manifest.update(format_version=storage.FORMAT_VERSION + 1, model=[])
    )
    with pytest.raises(ParacapError, match=r"newer than this paracap reads.*upgrade"):
        TrainedModel.load(folder)
