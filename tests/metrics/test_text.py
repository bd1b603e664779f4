import pytest

from paracap.errors import ParacapError
from paracap.metrics import Protocol, cider_scores, consensus_scores, tokenize
from paracap.metrics.protocols import tokenize_prediction
from paracap.metrics.repetition import repetition


@pytest.mark.parametrize(
    ("protocol", "reference", "prediction"),
    [
        ("mart", "he s m tall ol", "he s m tall ol"),
        ("vltint", "he's 1 .8 m, tall . olé .", "he's 1.8 m, tall . olé ."),
    ],
)
def test_protocols(protocol: Protocol, reference: str, prediction: str) -> None:
    sentences = ["He's 1.8 m,\ntall. ", " Olé ."]
    assert tokenize(" ".join(sentences), protocol) == reference.split()
    assert tokenize_prediction(sentences, protocol) == prediction.split()


def test_unknown_protocol() -> None:
    with pytest.raises(ParacapError, match="'mart' or 'vltint'"):
        tokenize("a man", "coco")  # type: ignore[arg-type]


@pytest.mark.parametrize(
    ("paragraphs", "div2", "r4"),
    [
        ([["A man runs fast.", "a man, runs fast ."]], 100 * 3 / 8, 50),
        ([["a b", "c d", "a b", "c d"]], 100 * 2 / 8, 0),
        ([["a a a a a a"], ["b c"], [], ["."]], (100 / 6 + 50) / 2, 100 * 2 / 3 / 2),
    ],
)
def test_repetition(paragraphs: list[list[str]], div2: float, r4: float) -> None:
    metrics = repetition(paragraphs)
    assert (metrics["div2"].value, metrics["r4"].value) == pytest.approx((div2, r4))


def test_cider_takes_any_tokens() -> None:
    first, second = list("男人在跑步"), ["new york", "is", "very", "big"]
    assert cider_scores([first, second], [[first], [second]]) == pytest.approx([1000, 1000])


def test_consensus_keeps_the_shape_of_odd_groups() -> None:
    scores = consensus_scores([[["alone"]], [], [["dog"], ["dog"], []]])
    assert [group.tolist() for group in scores] == [[0], [], pytest.approx([125, 125, 0])]
    assert consensus_scores([]) == []
