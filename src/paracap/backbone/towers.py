"""Pretrained encoders as PyTorch modules: the halves of SigLIP or CLIP, and the eye of a SmolVLM."""

from typing import Any

import torch
from torch import Tensor, nn

from paracap.errors import ParacapError
from paracap.storage.hub import load_pretrained, model_settings


def _load_model(backbone: str) -> Any:
    from transformers import AutoModel

    model = load_pretrained(AutoModel, backbone, use_safetensors=True, dtype=torch.float32)
    if model.config.model_type not in ("siglip", "clip"):
        raise ParacapError(f"{backbone}: a {model.config.model_type} model; the backbone is SigLIP or CLIP")
    return model


def load_smolvlm(name: str) -> Any:
    from transformers import SmolVLMForConditionalGeneration

    if (kind := model_settings(name, "config.json", "model_type")[0]) != "smolvlm":
        raise ParacapError(f"{name}: a {kind} model; the language model is a SmolVLM")
    return load_pretrained(SmolVLMForConditionalGeneration, name, use_safetensors=True, dtype=torch.float32)


class _Normalise(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        settings = model_settings(name, "preprocessor_config.json", "image_mean", "image_std")
        self.mean, self.deviation = (nn.Buffer(torch.tensor(part).view(3, 1, 1) * 255) for part in settings)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2) - self.mean) / self.deviation


class ImageTower(nn.Module):
    """Pixels [batch, side, side, 3] become embeddings [batch, joint] and a map [batch, grid, grid, width]."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.model = _load_model(backbone)
        del self.model.text_model
        config = self.model.config.vision_config
        self.input_shape = (config.image_size, config.image_size, 3)
        self.input_dtype = torch.uint8
        self.grid = config.image_size // config.patch_size
        self.normalise = _Normalise(backbone)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model.get_image_features(self.normalise(pixels))
        patches = output.last_hidden_state[:, -(self.grid**2) :]  # CLIP's class token comes first
        return output.pooler_output, patches.unflatten(1, (self.grid, self.grid))


class TextTower(nn.Module):
    """Tokens [batch, length] become embeddings [batch, joint]."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.model = _load_model(backbone)
        del self.model.vision_model
        self.model.text_model.embeddings.token_embedding.half()  # most of SigLIP 2's bytes
        self.input_shape = (self.model.config.text_config.max_position_embeddings,)
        self.input_dtype = torch.int64

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.model.get_text_features(tokens).pooler_output,)


class FrameTower(nn.Module):
    """Pixels [batch, side, side, 3] become inputs of the language model [batch, (side / 64)^2, width]."""

    def __init__(self, name: str, side: int) -> None:
        super().__init__()
        whole = load_smolvlm(name).model
        self.model, self.connector, self.normalise = whole.vision_model, whole.connector, _Normalise(name)
        self.input_shape, self.input_dtype = (side, side, 3), torch.uint8
        embeddings = self.model.embeddings
        grid = embeddings.position_embedding.weight.detach().T.unflatten(
            1, (embeddings.num_patches_per_side, -1)
        )
        grid = nn.functional.interpolate(
            grid[None], side // embeddings.patch_size, mode="bilinear", antialias=True
        )
        self.positions = nn.Buffer(grid)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        patches = self.model.embeddings.patch_embedding(self.normalise(pixels)) + self.positions
        hidden = self.model.encoder(patches.flatten(2).transpose(1, 2)).last_hidden_state
        return (self.connector(self.model.post_layernorm(hidden)),)


Tower = ImageTower | TextTower | FrameTower
