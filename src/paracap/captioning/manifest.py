"""All of a trained model but its weights. It is read without torch."""

import zlib

import msgspec

from paracap.decoding.options import DecodingOptions
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.model.config import ModelConfig, Sizes
from paracap.storage.arrays import read_json
from paracap.storage.files import StrPath
from paracap.storage.hub import model_folder

MANIFEST = "model.json"


class Manifest(msgspec.Struct):
    recipe: Recipe
    model: ModelConfig
    sizes: Sizes
    decoding: DecodingOptions
    styles: list[str]
    vocabulary: list[str]

    def checksum(self) -> int:
        """Of what the weights depend on without showing it in their shapes."""
        return zlib.crc32(msgspec.json.encode([self.vocabulary, self.model.heads, self.model.max_snippets]))

    def pretrained_parts(self) -> list[tuple[str, str]]:
        """Each model that captioning a video runs, with the part of it, in the order of their use."""
        parts = [] if self.recipe.imported else [(self.recipe.backbone, "ImageTower")]
        name = self.model.language_model
        return [*parts, (name, "FrameTower"), (name, "Language")] if name else parts


def read_manifest(name: StrPath) -> Manifest:
    """Of a packaged model, a folder, or a model on the Hugging Face Hub."""
    if not (path := model_folder(name) / MANIFEST).exists():
        raise ParacapError(f"{name}: not a paracap model: it has no {MANIFEST}")
    return read_json(path, Manifest)
