"""What a language model is shown of an event, in the same way for training and for captioning.

The papers' three modalities become its own kinds of input: the environment is a frame or two, an agent is
a closer look at what moves, and scene words are words. The memory is the paragraph so far.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from paracap.backbone.runtime import Runtime, first_outputs
from paracap.captioning.batching import padded
from paracap.features.motion import WHOLE_PICTURE
from paracap.model.inputs import Tensors
from paracap.results import Box

_IMAGE = "<image>"
_MARGIN, _SMALLEST_CROP = 0.1, 0.45  # shares of the picture's side


@dataclass(frozen=True)
class View:
    jpeg: bytes
    box: Box = WHOLE_PICTURE
    mirrored: bool = False

    def pixels(self, side: int) -> NDArray[np.uint8]:
        with Image.open(io.BytesIO(self.jpeg), formats=["JPEG"]) as image:
            region = tuple(np.multiply(self.box, image.size * 2))
            pixels = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, region))
        return pixels[:, ::-1] if self.mirrored else pixels


@dataclass(frozen=True)
class Prompt:
    views: Sequence[View]
    scene_words: Sequence[str]
    earlier: Sequence[str]  # sentences


@dataclass(frozen=True)
class PromptBatch(Tensors):
    tokens: Tensor  # [events, slots], with PAD in front
    frames: Tensor  # [events, slots, width]: the views' tokens in their slots, and zeros in the others


def around(box: ArrayLike) -> Box:
    """A crop of the picture's own shape that shows this box with some of its surroundings."""
    low, high = np.reshape(box, (2, 2))
    side = float(np.clip((high - low).max() + 2 * _MARGIN, _SMALLEST_CROP, 1))
    left, top = np.clip((low + high - side) / 2, 0, 1 - side).tolist()
    return left, top, min(left + side, 1), min(top + side, 1)


def look(events: Sequence[Sequence[View]], tower: Runtime) -> Sequence[Tensor]:
    """The tokens of each event's views: [views, tokens, width]."""
    pixels = np.stack([view.pixels(tower.input_shape[0]) for views in events for view in views])
    return torch.from_numpy(first_outputs(tower, pixels)).split(list(map(len, events)))


def thinned(seen: Tensor) -> Tensor:
    """Every other row and column of the views' tokens: enough to tell who is there."""
    return seen.unflatten(1, (math.isqrt(seen.shape[1]), -1))[:, 1::2, 1::2].flatten(1, 2)


def collate_prompts(prompts: Sequence[Prompt], tokenizer: Tokenizer, seen: Sequence[Tensor]) -> PromptBatch:
    """In SmolVLM's chat layout."""
    _, count, width = seen[0].shape
    frame = f"<fake_token_around_image><global-img>{_IMAGE * count}"
    texts = [
        "<|im_start|>User:"
        + "".join(f" {sentence}" for sentence in prompt.earlier)
        + frame * len(prompt.views)
        + "<fake_token_around_image>"
        + (f"Hints: {' '.join(prompt.scene_words)}\n" if prompt.scene_words else "")
        + ("And now?" if prompt.earlier else "What happens?")
        + "<end_of_utterance>\nAssistant:"
        for prompt in prompts
    ]
    backwards = [tokenizer.encode(text, add_special_tokens=False).ids[::-1] for text in texts]
    tokens = padded(backwards).flip(1)
    is_frame = tokens.eq(tokenizer.encode(_IMAGE, add_special_tokens=False).ids[0])[..., None]
    return PromptBatch(
        tokens, torch.zeros(*tokens.shape, width).masked_scatter_(is_frame, torch.cat(list(seen)))
    )
