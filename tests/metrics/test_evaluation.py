import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from paracap import metrics
from paracap.cli.evaluate import evaluate as evaluate_command
from paracap.errors import ParacapError
from paracap.metrics.statistics import interval, mean_over_videos, resample
from paracap.results import Paragraph, Sentence

WriteJson = Callable[[str, object], Path]
evaluate = partial(metrics.evaluate, meteor=False)
compare = partial(metrics.compare, meteor=False)

STORIES = {
    "v_dog": ["A dog runs over the lawn.", "It catches a red ball."],
    "v_cake": ["A woman stirs some batter.", "She puts it in the oven."],
    "v_surf": ["Two surfers paddle far out.", "One of them rides a wave."],
}


def paragraphs(stories: dict[str, list[str]]) -> list[Paragraph]:
    return [
        Paragraph(name, 60, tuple(Sentence(at, at + 1, text, 1, at) for at, text in enumerate(texts)))
        for name, texts in stories.items()
    ]


def submission(stories: dict[str, list[str]]) -> object:
    return {
        "results": {
            name: [{"sentence": text, "timestamp": [at, at + 1]} for at, text in enumerate(texts)]
            for name, texts in stories.items()
        }
    }


def mentions(scores: metrics.Scores, words: str) -> bool:
    return any(words in note for note in scores.notes)


@pytest.fixture
def references(write_json: WriteJson) -> Path:
    videos = {name: {"timestamps": [[0, 1], [1, 2]], "sentences": texts} for name, texts in STORIES.items()}
    return write_json("references.json", videos)


@pytest.mark.usefixtures("shared_meteor")
@pytest.mark.parametrize("protocol", ["mart", "vltint"])
def test_the_references_score_perfectly(references: Path, protocol: metrics.Protocol) -> None:
    scores = metrics.evaluate(paragraphs(STORIES), references, protocol=protocol, dense=True)
    assert (scores.bleu4, scores.meteor, scores.rouge_l, scores.cider) == pytest.approx((100, 100, 100, 1000))
    assert list(scores.dense.values()) == pytest.approx([100] * 16)
    assert scores.intervals["soda_c"] == pytest.approx((100, 100))
    assert scores.notes == ()
    assert scores.signature.startswith(f"protocol:{protocol}|videos:3|missing:empty|")


def test_layouts_prefixes_and_file_order_change_nothing(references: Path, write_json: WriteJson) -> None:
    told = {name: texts[:1] for name, texts in STORIES.items()}
    bare = {name.removeprefix("v_"): " ".join(STORIES[name]) for name in reversed(STORIES)}
    msr_vtt = {"sentences": [{"video_id": name, "caption": text} for name, text in bare.items()]}
    expected = evaluate(paragraphs(told), references)
    predictions = write_json("predictions.json", submission(told))
    assert evaluate(str(predictions), str(write_json("paragraphs.json", bare))) == expected
    assert evaluate(iter(paragraphs(told)), [write_json("clips.json", msr_vtt)]) == expected


def test_a_second_annotator_may_lack_videos_and_prefixes(references: Path, write_json: WriteJson) -> None:
    second = write_json("second.json", {"dog": "A puppy plays fetch outside."})
    told = paragraphs(STORIES | {"v_dog": ["A puppy plays fetch outside."]})
    scores = evaluate(told, [references, second])
    assert (scores.rouge_l, scores.reference_videos) == (pytest.approx(100), 3)
    assert scores.signature != evaluate(told, references).signature


def test_missing_videos_count_as_empty_unless_left_out(references: Path) -> None:
    told = paragraphs({"v_dog": STORIES["v_dog"], "cake": STORIES["v_cake"], "stray": ["Hello."]})
    whole, part = evaluate(told, references), evaluate(told, references, only_predicted=True)
    assert (whole.rouge_l, part.rouge_l) == pytest.approx((200 / 3, 100))
    assert (whole.missing_videos, whole.scored_videos, part.missing_videos, part.scored_videos) == (
        1,
        3,
        1,
        2,
    )
    assert whole.div2 == part.div2
    assert mentions(whole, "'v_surf'") and mentions(whole, "'stray'")


def test_empty_predictions_are_not_missing(references: Path) -> None:
    scores = evaluate(paragraphs({"v_dog": [], "v_cake": [""]}), references, only_predicted=True, dense=True)
    assert (scores.bleu4, scores.rouge_l, scores.cider, scores.div2, scores.r4) == (0, 0, 0, None, None)
    assert scores.scored_videos == 2
    assert mentions(scores, "without a word")


def test_a_single_video_has_no_cider(tmp_path: Path) -> None:
    table = tmp_path / "dog.csv"
    table.write_text("start,end,sentence\n0,1,A dog runs over the lawn.\n1,2,It catches a red ball.\n")
    scores = evaluate(paragraphs(STORIES), table)
    assert (scores.bleu4, scores.cider, scores.intervals) == (pytest.approx(100), None, {})
    assert mentions(scores, "single video")


def test_sentences_keep_their_given_order(write_json: WriteJson) -> None:
    untidy = {name: {"timestamps": [[5, 9], [0, 4]], "sentences": texts} for name, texts in STORIES.items()}
    path = write_json("untidy.json", untidy)
    scores = evaluate(path, path)
    assert scores.bleu4 == pytest.approx(100)
    assert mentions(scores, "not by time for 3 videos")


def test_other_scripts_need_the_vltint_protocol(references: Path, write_json: WriteJson) -> None:
    greek = {"v_dog": ["Ένας σκύλος τρέχει έξω TV."], "v_cake": ["Κάποια γυναίκα ψήνει κέικ."]}
    path = write_json("greek.json", greek)
    with pytest.raises(ParacapError, match="vltint"):
        evaluate(paragraphs(greek), path)
    assert evaluate(paragraphs(greek), path, protocol="vltint").bleu4 == pytest.approx(100)
    assert mentions(evaluate(paragraphs(greek), references), "letters of the predictions")


def test_references_that_lose_words_are_reported(write_json: WriteJson) -> None:
    scores = evaluate(
        paragraphs(STORIES), write_json("odd.json", {"v_dog": "Ein Hund läuft.", "v_cake": "42"})
    )
    assert scores.reference_videos == 1
    assert mentions(scores, "letters of the references") and mentions(scores, "no words: 1 video, 'v_cake'")


def test_inputs_that_cannot_be_scored(references: Path, write_json: WriteJson) -> None:
    captions = [{"video_id": "v_dog", "caption": text} for text in STORIES["v_dog"]]
    clips = write_json("clips.json", {"sentences": captions})
    with pytest.raises(ParacapError, match=r"no video id is in the references.*'cat'.*'v_cake'"):
        evaluate(paragraphs({"cat": ["A cat."]}), references)
    with pytest.raises(ParacapError, match="predicted: no video"):
        evaluate([], references)
    with pytest.raises(ParacapError, match="more than one paragraph"):
        evaluate(paragraphs(STORIES) * 2, references)
    with pytest.raises(ParacapError, match="at least one reference"):
        evaluate(references, [])
    with pytest.raises(ParacapError, match="hold no words"):
        evaluate(references, write_json("digits.json", {"v_dog": "1 2 3"}))
    with pytest.raises(ParacapError, match="predictions first"):
        evaluate(clips, references)
    with pytest.raises(ParacapError, match=r"clips\.json: dense scores need"):
        evaluate(references, clips, dense=True)


@pytest.mark.usefixtures("shared_meteor")
def test_separators_in_a_sentence_do_not_reach_meteor(references: Path) -> None:
    marked = {name: [text.replace(" ", "\n|||\r ", 1) for text in texts] for name, texts in STORIES.items()}
    assert metrics.evaluate(paragraphs(marked), references, protocol="vltint").meteor == pytest.approx(100)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [("no java", "install it with"), ("broken java", "out of memory"), ("no jar", 'pip install ".[meteor]"')],
)
def test_the_rest_is_reported_without_meteor(
    references: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, fault: str, advice: str
) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    if fault == "broken java":
        (tmp_path / "java").write_text("#!/bin/sh\necho out of memory >&2\nexit 1\n")
        (tmp_path / "java").chmod(0o755)
    if fault == "no jar":
        monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    scores = metrics.evaluate(references, references, dense=True)
    assert (scores.meteor, scores.dense["soda_c"]) == (None, None)
    assert (scores.bleu4, scores.dense["f1"]) == pytest.approx((100, 100))
    assert mentions(scores, advice)


def test_the_interval_of_a_mean_is_the_normal_one() -> None:
    values = np.random.default_rng(1).normal(50, 10, size=400)
    margin = 1.96 * values.std() / 20
    samples = resample({"mean": mean_over_videos(values)}, len(values))["mean"]
    assert interval(samples) == pytest.approx((values.mean() - margin, values.mean() + margin), abs=0.12)


def test_pairing_finds_a_gain_that_separate_intervals_hide(write_json: WriteJson) -> None:
    words = list("abcdefghijklmnopqrst")
    path = write_json("letters.json", {str(video): " ".join(words) for video in range(1, 19)})
    better, worse = (
        paragraphs({str(video): [" ".join(words[: video + extra])] for video in range(1, 19)})
        for extra in (1, 0)
    )
    comparison = compare(better, worse, path)
    gain = comparison.differences["rouge_l"]
    assert comparison.scores == evaluate(better, path)
    assert comparison.scores.intervals["rouge_l"][0] < comparison.baseline.intervals["rouge_l"][1]
    assert 0 < gain.interval[0] < gain.value < gain.interval[1]
    assert gain.p_value < 0.01
    assert compare(worse, worse, path).differences["rouge_l"] == metrics.Difference(0, (0, 0), 1)


def test_only_predicted_compares_on_common_videos(references: Path) -> None:
    told = paragraphs(STORIES)
    comparison = compare(told, told[:2], references, only_predicted=True)
    assert (comparison.scores.scored_videos, comparison.differences["rouge_l"].value) == (2, 0)
    with pytest.raises(ParacapError, match="in common"):
        compare(told[:1], told[1:], references, only_predicted=True)
    with pytest.raises(ParacapError, match="more than one video"):
        compare(told[:2], told[1:], references, only_predicted=True)


def test_the_command_prints_one_json_object(references: Path, capsys: pytest.CaptureFixture[str]) -> None:
    evaluate_command(references, references, meteor=False, json=True)
    output = capsys.readouterr()
    report = json.loads(output.out)
    assert report.keys() >= {"bleu4", "meteor", "rouge_l", "cider", "div2", "r4", "signature"}
    assert (report["bleu4"], report["meteor"]) == (pytest.approx(100), None)
    assert "no METEOR" in output.err


def test_the_command_compares(
    references: Path, write_json: WriteJson, capsys: pytest.CaptureFixture[str]
) -> None:
    baseline = write_json("baseline.json", submission({"v_dog": STORIES["v_dog"]}))
    evaluate_command(references, references, baseline=baseline, dense=True, meteor=False)
    output = capsys.readouterr()
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in output.out.splitlines() if line}
    assert rows["ROUGE-L"].startswith("100.00 100.00 to 100.00 33.33 +66.67")
    assert rows["SODA_c"] == "n/a n/a"
    assert "baseline: without a prediction" in output.err

    evaluate_command(references, references, baseline=baseline, meteor=False, json=True)
    report = json.loads(capsys.readouterr().out)
    gain = report["rouge_l"] - report["baseline"]["rouge_l"]
    assert report["differences"]["rouge_l"]["value"] == pytest.approx(gain)


def test_imports_stay_light() -> None:
    program = (
        "import sys, paracap.cli.evaluate; assert 'paracap.metrics' not in sys.modules;"
        "import paracap.metrics; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
