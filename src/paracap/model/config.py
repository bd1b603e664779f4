"""The shape of a model. The defaults are VLTinT's."""

from typing import Annotated, Literal

import msgspec

from paracap.model.modalities import MODALITIES, Modality

Positive = Annotated[int, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class ModelConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    width: Positive = 768
    heads: Positive = 12
    feed_forward: Positive = 768
    layers: Positive = 3
    dropout: Share = 0.1

    environment: Literal["map", "embedding", "none"] = "map"
    """The mean of the feature map, or the backbone's own pooling of it, for which a sentence can stand in."""
    agents: bool = True
    scene_words: Literal["similarity", "detector", "none"] = "similarity"
    scene_word_count: Positive = 35
    selection: bool = True
    """Whether HAM selects; without, it keeps every item."""

    memory: Literal["tint", "gru", "xl", "xlrg", "none"] = "tint"
    window: Positive = 32
    """How many earlier events `tint` reads: more than any video of the papers' data sets has."""

    max_snippets: Positive = 98
    max_words: Positive = 20

    # Ours, not the papers'.
    average_snippets: bool = False
    """Fit an event into `max_snippets` by averaging neighbours, rather than by thinning."""
    centred: bool = False
    """Take their means off pictures and words before comparing them."""
    tied: bool = False
    """Freeze the word table and make the output matrix from it, so that rare words can be said too."""
    grounded: bool = False
    """Add each word's similarity to the event, times a learned gate, to its logit."""

    language_model: str | None = None
    """A SmolVLM to be the inner transformer, in place of all that `width` to `dropout` describe. It sees
    `max_snippets` frames of an event, and with `agents` a crop of what moves; its memory is the last `window`
    sentences; and `max_words` counts its tokens."""
    rank: Positive = 8
    """Of the adapters that change it."""
    frame_side: Annotated[int, msgspec.Meta(gt=0, le=512, multiple_of=64)] = 512

    def __post_init__(self) -> None:
        if self.language_model and (self.scene_words == "detector" or self.memory not in ("tint", "none")):
            raise ValueError("a language model takes neither a detector's words nor another system's memory")
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the heads")
        if self.memory == "gru" and self.feed_forward != self.width:
            raise ValueError("the gru memory needs feed_forward equal to width")
        if not self.modalities:
            raise ValueError(f"at least one of {', '.join(each.name for each in MODALITIES)} must be on")

    @property
    def modalities(self) -> dict[Modality, tuple[str, ...]]:
        """Those that are on, each with the fields of `Features` of which it needs one."""
        sources = {each: each.made_from.get(getattr(self, each.name)) for each in MODALITIES}
        return {modality: fields for modality, fields in sources.items() if fields}

    @property
    def needs_detector(self) -> bool:
        return not self.language_model and any(
            {"agents", "objects"}.issuperset(fields) for fields in self.modalities.values()
        )

    @property
    def needs_embedding(self) -> bool:
        return self.grounded or ("embedding",) in self.modalities.values()

    @property
    def sums_up_events(self) -> bool:
        """Whether it sees only an event's mean or its most typical frame."""
        return self.max_snippets == 1 and (self.average_snippets or bool(self.language_model))

    @property
    def reach(self) -> int:
        """How many earlier events an event reads directly."""
        return self.window if self.memory == "tint" else 1


class LanguageSizes(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    layers: Positive
    width: Positive
    shared_width: Positive  # of the keys and values
    feed_forward: Positive
    sayable: Positive  # tokens


class Sizes(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the data decides."""

    vocabulary: Positive
    joint: Positive  # the image-text space
    environment: Positive
    agents: Positive
    captions: Positive  # the contrastive loss's targets
    styles: Positive = 1
    language: LanguageSizes | None = None
