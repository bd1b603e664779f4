"""A model to start training from: new, or a trained one that has been given the new words."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec
import numpy as np
import torch
from torch import Tensor

from paracap.backbone.language import llama_sizes
from paracap.captioning.batching import listed_words
from paracap.captioning.spelling import Spelling
from paracap.captioning.trained import TrainedModel
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.features.snippets import Features
from paracap.features.store import Store
from paracap.model.adapters import Adapters
from paracap.model.config import LanguageSizes, ModelConfig, Sizes
from paracap.model.network import Network
from paracap.storage.hub import load_tokenizer
from paracap.training.corpus import Example
from paracap.training.settings import Settings
from paracap.vocabulary import UNKNOWN, Vocabulary, split_words

T = TypeVar("T")
Embed = Callable[[Sequence[str]], Tensor]

_SAMPLED_VIDEOS = 4000


def sample_of(videos: list[T]) -> list[T]:
    """Enough of them for a statistic."""
    return videos[:: len(videos) // _SAMPLED_VIDEOS + 1]


def check_features(settings: Settings, examples: Sequence[Example], store: Store | None) -> None:
    """Refuse settings that these examples cannot feed."""
    config = settings.model
    if config.language_model:
        if not (store and store.recipe.keep_frames and any(example.video_id for example in examples)):
            raise ParacapError("a language model trains on videos that were extracted with --keep-frames")
        return
    stands_in = next((example for example in examples if example.video_id is None), None)
    if settings.training.bridge and not (stands_in and any(example.video_id for example in examples)):
        raise ParacapError("training.bridge needs both text without video, and videos to be fitted on")
    if stands_in and (config.environment == "map" or config.needs_detector or not config.centred):
        raise ParacapError(
            f"{stands_in.source.path}: sentences can stand in for frames only in a centred model whose "
            "environment is the embedding and which needs no detector, such as the small preset's"
        )
    if store is None or (features := _first_features(examples, store)) is None:
        return
    if (config.needs_embedding or config.centred) and features.embedding is None:
        remedy = (
            "choose one of the papers' presets" if config.needs_embedding else "add --set model.centred=false"
        )
        raise ParacapError(
            f"{store.folder}: the model needs image embeddings, and these features have none; {remedy}"
        )
    for modality, fields in config.modalities.items():
        if all(getattr(features, field) is None for field in fields):
            raise ParacapError(
                f"{store.folder}: the model needs {fields[0]}, and these features have none; "
                f"extract them, or add --set model.{modality.name}={modality.off}"
            )


def assemble(
    settings: Settings,
    examples: Sequence[Example],
    store: Store | None,
    recipe: Recipe,
    base: TrainedModel | None,
    embed: Embed,
) -> TrainedModel:
    config = settings.model
    known = base.vocabulary if base else Vocabulary()
    vocabulary = known.extended(_sentences(examples, config, store), settings.training.min_word_count)
    if len(vocabulary) == len(Vocabulary()):
        raise ParacapError(
            f"no word occurs {settings.training.min_word_count} times; lower training.min_word_count"
        )
    styles = tuple(
        dict.fromkeys([*(base.styles if base else [""]), *(source.style for source in settings.data)])
    )
    if settings.decoding.summary_style not in styles:
        raise ParacapError(
            f"decoding.summary_style: no data has the style {settings.decoding.summary_style!r}"
        )
    first = len(known) if base else 0
    words = embed(vocabulary.words[first:]) if len(vocabulary) > first else None

    if base:
        sizes = msgspec.structs.replace(base.network.sizes, vocabulary=len(vocabulary), styles=len(styles))
    else:
        assert words is not None
        sizes = _sizes(words, len(styles), _first_features(examples, store), config)
    network = _adapters(config, sizes, examples, base) if config.language_model else Network(config, sizes)
    if base:
        _inherit(network, base.network)
    elif config.centred and words is not None:
        network.lexicon.word_mean[:] = words.mean(0)
        network.lexicon.picture_mean[:] = _picture_mean(examples, store, recipe)
    if words is not None:
        network.lexicon.set_words(words, first)
    unsaid = {phrase.lower() for phrase in settings.decoding.never_say}
    network.lexicon.is_scene_word[:] = torch.tensor(
        [any(map(str.isalnum, word)) and word.lower() not in unsaid for word in vocabulary.words]
    )
    network.lexicon.is_scene_word[: UNKNOWN + 1] = False
    if not config.needs_detector:
        recipe = msgspec.structs.replace(recipe, detector=None)
    recipe = msgspec.structs.replace(recipe, keep_frames=bool(config.language_model))
    return TrainedModel(network, vocabulary, recipe, settings.decoding, styles)


def _adapters(
    config: ModelConfig, sizes: Sizes, examples: Sequence[Example], base: TrainedModel | None
) -> Adapters:
    """They can say what their base could, or else plain words, and whatever the videos' captions do."""
    assert config.language_model
    known = base.network.sayable.tolist() if base and isinstance(base.network, Adapters) else []
    captions = (words for e in examples if e.video_id for event in e.events for words in event.captions)
    sayable = Spelling(load_tokenizer(config.language_model), known).extended(captions).sayable
    language = LanguageSizes(**llama_sizes(config.language_model), sayable=len(sayable))
    adapters = Adapters(config, msgspec.structs.replace(sizes, language=language))
    adapters.sayable[:] = torch.tensor(sayable)
    return adapters


def _picture_mean(examples: Sequence[Example], store: Store | None, recipe: Recipe) -> Tensor:
    ids = list(dict.fromkeys(example.video_id for example in examples if example.video_id))
    if store and len(ids) > 1:
        sample = (store.read(video_id).embedding for video_id in sample_of(ids))
        return torch.from_numpy(np.mean([rows.mean(0, np.float32) for rows in sample if rows is not None], 0))
    builtin = TrainedModel.load()
    if builtin.recipe.backbone != recipe.backbone:
        raise ParacapError(
            f"{recipe.backbone}: a centred model needs at least two training videos to centre on"
        )
    return builtin.network.lexicon.picture_mean


def _sentences(examples: Sequence[Example], config: ModelConfig, store: Store | None) -> Iterator[list[str]]:
    for example in examples:
        yield split_words(example.source.prefix)
        for event in example.events:
            yield from event.captions
        if config.scene_words == "detector" and store and example.video_id:
            features = store.read(example.video_id)
            yield from (listed_words(features, row, config) for row in range(len(features.times)))


def _first_features(examples: Sequence[Example], store: Store | None) -> Features | None:
    video_id = next((example.video_id for example in examples if example.video_id), None)
    return store.read(video_id) if store and video_id else None


def _sizes(words: Tensor, styles: int, features: Features | None, config: ModelConfig) -> Sizes:
    def width(name: str) -> int:
        array = getattr(features, name, None)
        return words.shape[1] if array is None else array.shape[1]

    return Sizes(
        vocabulary=len(words),
        joint=words.shape[1],
        environment=width("environment" if config.environment == "map" else "embedding"),
        agents=width("agents"),
        captions=width("captions"),
        styles=styles,
    )


@torch.no_grad()
def _inherit(network: torch.nn.Module, base: torch.nn.Module) -> None:
    """Copy the base's weights. Tables with a row a word or a style keep their new rows."""
    own, inherited = network.state_dict(), base.state_dict()
    grown = {
        "styles",
        "sayable",
        "head.words",
        "head.bias",
        "lexicon.frozen",
        "lexicon.trained",
        "lexicon.is_scene_word",
    }
    for name, tensor in own.items():
        old = inherited.get(name)
        if old is None or (old.shape[1:] != tensor.shape[1:] if name in grown else old.shape != tensor.shape):
            raise ParacapError(f"--from: the model settings do not fit the model's weights ({name})")
        (tensor[: len(old)] if name in grown else tensor).copy_(old)
