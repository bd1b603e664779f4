"""What makes fine-tuning safe: gentle settings, the starting model's own, and videos to check against."""

import logging
import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from paracap.captioning.trained import TrainedModel
from paracap.training.corpus import Example, Omissions
from paracap.training.settings import PRESETS, Table, merged
from paracap.vocabulary import split_words

log = logging.getLogger(__name__)

# Trained ten times as fast, the built-in model describes a birthday as a recipe within two epochs.
_TUNING: Table = {"learning_rate": 5e-5, "min_steps": 60, "epochs": 6, "held_out": 0.15}
_NEW_LANGUAGE: Table = {"learning_rate": 5e-4, "min_steps": 300, "epochs": 20}
_UNCENTRED: Table = {"picture_noise": 0, "learning_rate": 1e-4}
_ADAPTING: Table = {
    "whole_captions": True,
    "learning_rate": 2e-4,
    "batch_size": 2,
    "min_word_count": 1,
    "held_out": 0.15,
}
_MOST_HELD_OUT = 200


def tuning_defaults(base: TrainedModel) -> Table:
    """The settings that take a preset's place."""
    inherited = msgspec.to_builtins({"model": base.network.config, "decoding": base.decoding})
    if base.network.config.language_model:
        return merged([PRESETS["full"], inherited, {"training": _ADAPTING}])
    training = _TUNING if base.network.config.centred else _TUNING | _UNCENTRED
    return merged([PRESETS["small"], inherited, {"training": training}])


def allowing_taught_words(defaults: Table, examples: Sequence[Example]) -> Table:
    """An inherited `never_say` could ban the very names that these captions teach."""

    def spaced(words: Sequence[str]) -> str:
        return f" {' '.join(words).lower()} "

    if not (banned := defaults.get("decoding", {}).get("never_say")):
        return defaults
    taught = "\n".join(spaced(words) for e in examples for event in e.events for words in event.captions)
    kept = [phrase for phrase in banned if spaced(split_words(phrase)) not in taught]
    return merged([defaults, {"decoding": {"never_say": kept}}])


def bolder_for_a_new_language(defaults: Table, examples: Sequence[Example], base: TrainedModel) -> Table:
    """The gentle settings keep a model's sentences, which is no use if most of the words are new to it."""
    if defaults["training"]["learning_rate"] != _TUNING["learning_rate"]:
        return defaults
    known = [word in base.vocabulary for e in examples for event in e.events for word in event.captions[0]]
    return merged([defaults, {"training": _NEW_LANGUAGE}]) if 2 * sum(known) < len(known) else defaults


def teaching_summaries(examples: Sequence[Example], style: str) -> list[Example]:
    """A video of one event is captioned in the summary style, so its caption tunes that style."""
    return [
        replace(e, source=msgspec.structs.replace(e.source, style=style))
        if len(e.events) == 1 and not e.source.style
        else e
        for e in examples
    ]


def set_aside(
    examples: Sequence[Example], share: float, omissions: Omissions
) -> tuple[list[Example], list[Example]]:
    """Examples to train on, and to validate on. All of a video's go the same way, whatever the seed."""
    ids = sorted({e.video_id for e in examples if e.video_id}, key=lambda id: (zlib.crc32(id.encode()), id))
    count = min(math.ceil(share * len(ids)), _MOST_HELD_OUT, len(ids) - 1)
    if count < 2:  # CIDEr weighs words by how few videos have them
        log.warning("There are too few videos to set some aside, so nothing checks that training helps.")
        return list(examples), []
    held = set(ids[:count])
    omissions.add("training.held_out", "videos set aside to validate on", sorted(held), logging.INFO)
    return [e for e in examples if e.video_id not in held], [e for e in examples if e.video_id in held]
