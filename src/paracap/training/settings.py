"""Everything that decides a training run: presets, then a TOML file, then single settings."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import regex

from paracap.decoding.options import Count, DecodingOptions
from paracap.errors import ParacapError
from paracap.model.config import ModelConfig, Positive, Share

Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Table = dict[str, Any]


class Source(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One file of training captions."""

    path: str
    frames: Literal["required", "optional", "none"] = "required"
    """Where a video has no features, or always ("none"), its sentences stand in for its frames."""
    repeats: Weight = 1.0
    """How often an epoch holds each video or paragraph."""
    text_repeats: Weight | None = None
    """The same for the videos that sentences stand in for, if it differs."""
    style: str = ""
    """Marks opening sentences. The output is phrased like those without one, or `decoding.summary_style`."""
    max_words: Positive | None = None
    """Leave out longer sentences."""
    exclude: str | None = None
    """Leave out the sentences in which this regular expression matches."""
    discourage: str | None = None
    """Of an event's several captions, draw those in which this one matches half as often."""
    limit: Positive | None = None
    """Use only so many of a text file's paragraphs."""
    prefix: str = ""
    """Put before each sentence but the first: "they" turns instructions into a description."""

    def __post_init__(self) -> None:
        for name in ("exclude", "discourage"):
            try:
                regex.compile(getattr(self, name) or "")
            except regex.error as error:
                raise ValueError(f"{name} is no regular expression: {error}") from error


class TrainingConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the papers'."""

    seed: Count = 0
    epochs: Positive = 50
    min_steps: Count = 0
    """An epoch passes over little data several times, so that the run has at least this many steps."""
    batch_size: Positive = 4
    """Videos a step, over all processes."""
    learning_rate: Weight = 1e-4
    warm_up: Share = 0.1
    weight_decay: Weight = 0.01
    gradient_norm: Weight = 1.0
    average_decay: Share = 0.9999
    patience: Positive = 10
    held_out: Share = 0.0
    """Without `val`, validate on this share of the videos, 200 at most, and train on the rest."""

    label_smoothing: Share = 0.1
    repetition_loss: Weight = 0.1
    contrastive_loss: Weight = 1.0

    min_word_count: Positive = 6
    max_events: Positive = 6
    split_videos: bool = False
    """Train on the events past `max_events` as further paragraphs, rather than not at all."""
    whole_captions: bool = False
    """Raise `model.max_words` to the longest caption's length, up to 100."""
    consensus: Weight = 0.0
    """Of an event's captions, draw each by its CIDEr against the others, to this power."""
    snippet_dropout: Share = 0.0
    modality_dropout: Share = 0.0
    """How often a language model has to do without its scene words."""
    further_views: Share = 0.0
    """How often it gets a second frame, and how often a crop, although `model` has none."""
    picture_noise: Weight = 0.0
    """The length of the noise that is added to a centred unit embedding of a picture."""
    text_noise: Weight = 1.6
    """The same for a sentence that stands in for pictures."""
    noise_spread: Share = 0.0
    """Each snippet's noise is longer or shorter by up to this share."""
    bridge: bool = False
    """Map sentences towards pictures, as fitted on the training videos. It takes a thousand or more."""
    bridge_noise: Weight = 1.0
    """The length of a bridged sentence's further noise, which is shaped like what the map cannot explain."""
    half_weights: bool = False
    """Save in float16."""


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    decoding: DecodingOptions = DecodingOptions()
    data: tuple[Source, ...] = ()
    val: tuple[str, ...] = ()


def _baseline(memory: str) -> Table:
    return {
        "model": {"memory": memory, "layers": 2, "agents": False, "scene_words": "none"},
        "training": {"repetition_loss": 0, "contrastive_loss": 0},
    }


# A preset lists only what differs from VLTinT.
PRESETS: dict[str, Table] = {
    "small": {
        "model": {
            "width": 256,
            "heads": 4,
            "feed_forward": 512,
            "layers": 2,
            "environment": "embedding",
            "agents": False,
            "scene_word_count": 16,
            "window": 4,
            "max_snippets": 2,
            "average_snippets": True,
            "centred": True,
            "tied": True,
            "grounded": True,
        },
        "training": {
            "epochs": 20,
            "min_steps": 400,
            "batch_size": 24,
            "learning_rate": 1e-3,
            "average_decay": 0.99,
            "contrastive_loss": 0.2,
            "min_word_count": 1,
            "split_videos": True,
            "whole_captions": True,
            "consensus": 1.0,
            "snippet_dropout": 0.25,
            "picture_noise": 0.7,
        },
        "decoding": {"sentence_ngram": 3, "whole_sentences": True},
    },
    "full": {
        "model": {
            "language_model": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
            "environment": "embedding",
            "agents": False,
            "scene_word_count": 16,
            "window": 2,
            "max_snippets": 1,
            "max_words": 22,
            "centred": True,
            "tied": True,
        },
        "training": {
            "epochs": 3,
            "batch_size": 16,
            "learning_rate": 5e-4,
            "warm_up": 0.05,
            "average_decay": 0.98,
            "label_smoothing": 0,
            "contrastive_loss": 0.05,
            "min_word_count": 3,
            "split_videos": True,
            "modality_dropout": 0.25,
            "half_weights": True,
        },
        "decoding": {"beams": 3, "sentence_ngram": 3, "same_scene": 0.45, "checking": 6, "novelty": 1.0},
    },
    "vltint": {},
    "vlcap": {"model": {"memory": "gru", "layers": 2, "agents": False}, "training": {"repetition_loss": 0}},
    "mart": _baseline("gru"),
    "xl": _baseline("xl"),
    "xlrg": _baseline("xlrg"),
    "vanilla": _baseline("none"),
}


def read_settings(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ParacapError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise ParacapError(f"{path}: not valid TOML: {error}") from error


def dotted(changes: Mapping[str, object]) -> Table:
    """{"model.memory": "gru"} becomes {"model": {"memory": "gru"}}."""
    table: Table = {}
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if not name:
            raise ParacapError(f"{key}: a setting is named with its section, as in model.memory")
        table.setdefault(section, {})[name] = value
    return table


def merged(layers: Sequence[Table]) -> Table:
    """Later layers win, setting by setting."""
    table: Table = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(table.get(key), dict)
            table[key] = table[key] | value if both_tables else value
    return table


def combine(layers: Sequence[Table], origin: object) -> Settings:
    try:
        return msgspec.convert(merged(layers), Settings, strict=False)
    except msgspec.ValidationError as error:
        raise ParacapError(f"{origin}: {str(error).replace('$.', '')}") from error
