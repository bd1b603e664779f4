import pytest

from paracap.vocabulary import END, UNKNOWN, Vocabulary, split_words


def learned(*sentences, min_count=1):
    return Vocabulary().extended(map(split_words, sentences), min_count)


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("  A man\nruns, then sits.", "A man runs , then sits"),
        ("She\u2019s in a t-shirt - 'outside'!", "She's in a t-shirt outside"),
        ("Add 1/2 cup, 2.5 g & 10% at 3:30.", "Add 1/2 cup , 2.5 g & 10 % at 3:30"),
        ("He stops.Then he goes", "He stops Then he goes"),
        ("Un cafe\u0301", "Un café"),
        ("आदमी दौड़ता है।", "आदमी दौड़ता है"),
        ("男人在用iPad。", "男 人 在 用 iPad"),
        ("...", ""),
    ],
)
def test_split_words(sentence, words):
    assert split_words(sentence) == words.split()


@pytest.mark.parametrize(
    "sentence",
    [
        "A man in Paris watches TV, then sleeps.",
        "Add 1/2 cup of 2% milk & stir.",
        "Женщина жжёт дрова.",
        "男人在跑步。",
        "男性が走り、座る。",
        "熱いコーヒー。",
        "ผู้ชายกำลังวิ่ง.",
    ],
)
def test_a_sentence_comes_back_as_it_was_written(sentence):
    vocabulary = learned(sentence)
    assert vocabulary.sentence(vocabulary.encode(split_words(sentence))) == sentence


@pytest.mark.parametrize(("words", "sentence"), [(", a dog ,", "A dog."), ("、 犬 、", "犬。")])
def test_a_sentence_neither_starts_nor_ends_with_a_comma(words, sentence):
    vocabulary = learned(words)
    assert vocabulary.sentence(vocabulary.encode(words.split())) == sentence


def test_words_match_in_any_case_and_keep_their_usual_spelling():
    vocabulary = learned("The TV is on", "The TV", "The end of the tv")
    assert vocabulary.sentence(vocabulary.encode(["ON", "THE", "tv"])) == "On the TV."


def test_rare_words_are_unknown_and_all_spellings_count():
    vocabulary = learned("a Dog and a cat", "a dog", min_count=2)
    assert [token == UNKNOWN for token in vocabulary.encode(["a", "dog", "cat"])] == [False, False, True]


def test_new_words_leave_the_old_tokens_alone():
    old = learned("a dog runs")
    new = old.extended([["a", "cat", "sees", "a", "Dog", "cat"]], min_count=1)
    assert new.words == [*old.words, "cat", "sees"]
    assert "cat" not in old


def test_no_caption_can_spell_a_reserved_token():
    sentence = " ".join(Vocabulary().words)
    tokens = learned(sentence).encode(split_words(sentence))
    assert len(tokens) == 2
    assert not {END, UNKNOWN} & set(tokens)
