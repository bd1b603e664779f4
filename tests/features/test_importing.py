import json

import numpy as np
import pytest

import paracap
from paracap.features.store import Store

IDS = ["v_abc", "v_-def", "v_ghi"]
ROWS = np.arange(6 * 8.0).reshape(6, 8) / 8


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def wrapped(snippets):
    return {"video_features": [{"features": features} for features in snippets]}


@pytest.fixture
def vltint(tmp_path):
    """The folders' names say nothing of what they hold."""
    for name in IDS:
        write(tmp_path / "in/1" / f"{name}.json", wrapped([row] for row in ROWS.tolist()))
        write(tmp_path / "in/2" / f"{name}.json", wrapped(ROWS[: count % 3].tolist() for count in range(6)))
        write(tmp_path / "in/3" / f"{name}.json", [["dog", "runs"], ["cat"], ["unheard"]])
        write(tmp_path / "in/4" / f"{name}.json", np.eye(2, 5).tolist())
    return tmp_path / "in"


def test_vltint_files_are_told_apart_and_aligned(vltint, tmp_path):
    assert paracap.import_features(vltint, tmp_path / "store").added == 3
    features = Store(tmp_path / "store").read("v_-def")
    np.testing.assert_array_equal(features.environment, ROWS)
    np.testing.assert_array_equal(features.agents_of(5)[0], ROWS[:2])
    assert features.agent_counts.tolist() == [0, 1, 2, 0, 1, 2]
    assert [words[0] for words in features.words] == ["dog", "dog", "cat", "cat", "unheard", "unheard"]
    assert features.lasting(60).rows(20, 40).tolist() == [2, 3]
    assert paracap.import_features(vltint, tmp_path / "store").unchanged == 3


@pytest.mark.parametrize("layout", ["youcook2", "vlcap", "mart"])
def test_the_other_layouts_give_the_same_environment(layout, tmp_path):
    (tmp_path / "in").mkdir()
    if layout == "youcook2":
        write(tmp_path / "in/abc.json", wrapped(ROWS.tolist()))
    elif layout == "vlcap":
        np.save(tmp_path / "in/abc.npy", ROWS)
    else:
        np.save(tmp_path / "in/abc_resnet.npy", ROWS[:, :5])
        np.save(tmp_path / "in/abc_bn.npy", ROWS[:, 5:])
    paracap.import_features(tmp_path / "in", tmp_path / "store")
    np.testing.assert_array_equal(Store(tmp_path / "store").read("abc").environment, ROWS)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.array([{}]), "allow_pickle"),
        (ROWS * np.nan, "not finite"),
        (ROWS[0], "shape"),
        (ROWS[:, :3], "environment 3"),
    ],
)
def test_a_bad_file_fails_alone(rows, cause, tmp_path):
    np.save(tmp_path / "a.npy", ROWS)
    np.save(tmp_path / "b.npy", rows)
    tally = paracap.import_features(tmp_path, tmp_path / "store")
    (failure,) = tally.failures
    assert tally.added == 1
    assert "b.npy" in failure.message
    assert cause in failure.message


def test_a_video_that_lacks_a_modality_is_reported(vltint, tmp_path):
    (vltint / "2/v_abc.json").unlink()
    (vltint / "1/v_ghi.json").unlink()
    failures = paracap.import_features(vltint, tmp_path / "store").failures
    assert sorted(failure.video_id for failure in failures) == ["v_abc", "v_ghi"]


def test_imported_features_go_through_train_caption_and_evaluate(vltint, backbone, train, command, tmp_path):
    events = {
        "duration": 60,
        "timestamps": [[30, 60.01], [0, 35]],
        "sentences": ["A cat sits.", "A dog runs."],
    }
    write(tmp_path / "a.json", {name.removeprefix("v_"): events for name in IDS})
    assert command("import", vltint, "-o", tmp_path / "store", "--backbone", backbone).status == 0
    train(
        tmp_path / "model",
        annotations=tmp_path / "a.json",
        features=tmp_path / "store",
        val=(),
        preset="vltint",
    )
    stored = ["--features", tmp_path / "store", "--model", tmp_path / "model"]

    assert command("caption", *stored, "--events", tmp_path / "a.json", "-o", tmp_path / "p.json").status == 0
    results = json.loads((tmp_path / "p.json").read_text())["results"]
    assert [entry["timestamp"] for entry in results["abc"]] == [[30, 60], [0, 35]]
    assert paracap.evaluate(tmp_path / "p.json", tmp_path / "a.json", meteor=False).missing_videos == 0
    assert "states the video's duration" in command("caption", *stored).err
