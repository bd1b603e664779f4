"""The two tokenisations that published tables use. Their scores are not comparable."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from paracap.errors import ParacapError

Protocol = Literal["mart", "vltint"]
Tokens = Sequence[str]


def tokenize(text: str, protocol: Protocol = "mart") -> list[str]:
    """Split a text as the protocol splits its references."""
    if protocol == "mart":
        return re.sub("[^a-zA-Z]", " ", text).lower().split()
    if protocol == "vltint":
        return text.lower().replace(".", " .").split()
    raise ParacapError(f"unknown protocol {protocol!r}: choose 'mart' or 'vltint'")


def tokenize_prediction(sentences: Iterable[str], protocol: Protocol) -> list[str]:
    """Split a predicted paragraph. Under `vltint` only a sentence's final full stop is detached."""
    if protocol == "vltint":
        return [token for sentence in sentences for token in detach_full_stop(sentence)]
    return tokenize(" ".join(sentences), protocol)


def detach_full_stop(sentence: str) -> list[str]:
    """The sentence's lower-case words, with its final full stop as a word of its own."""
    return re.sub(r"\.\s*$", " .", sentence).lower().split()
