"""A trained model, and its folder of JSON and safetensors."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import torch

from paracap.captioning.manifest import MANIFEST, Manifest, read_manifest
from paracap.decoding.options import DecodingOptions
from paracap.errors import ParacapError
from paracap.features.recipe import Recipe
from paracap.model.adapters import Adapters
from paracap.model.config import ModelConfig, Sizes
from paracap.model.network import Network
from paracap.storage.arrays import read_arrays, write_arrays, write_json
from paracap.storage.files import StrPath
from paracap.storage.hub import BUILTIN, model_folder
from paracap.vocabulary import Vocabulary

WEIGHTS = "weights.safetensors"


class _WeightsHeader(msgspec.Struct):
    manifest: int


def network_of(config: ModelConfig, sizes: Sizes) -> Network | Adapters:
    return Adapters(config, sizes) if config.language_model else Network(config, sizes)


@dataclass(frozen=True)
class TrainedModel:
    network: Network | Adapters
    vocabulary: Vocabulary
    recipe: Recipe
    decoding: DecodingOptions
    styles: tuple[str, ...] = ("",)

    def save(self, folder: Path, half: bool = False) -> None:
        network = self.network
        manifest = Manifest(
            self.recipe,
            network.config,
            network.sizes,
            self.decoding,
            list(self.styles),
            self.vocabulary.words,
        )
        weights = {
            name: (tensor.half() if half and tensor.is_floating_point() else tensor).cpu().numpy()
            for name, tensor in network.state_dict().items()
        }
        write_arrays(folder / WEIGHTS, weights, _WeightsHeader(manifest.checksum()))
        write_json(folder / MANIFEST, manifest)

    @classmethod
    def load(cls, name: StrPath = BUILTIN) -> "TrainedModel":
        """The built-in model, a folder, or a model on the Hugging Face Hub."""
        folder, manifest = model_folder(name), read_manifest(name)
        arrays, header = read_arrays(folder / WEIGHTS, _WeightsHeader)
        mismatch = ParacapError(f"{folder}: damaged: {WEIGHTS} does not belong with {MANIFEST}")
        if header.manifest != manifest.checksum():
            raise mismatch
        try:
            with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
                network = network_of(manifest.model, manifest.sizes)
            network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        except RuntimeError as error:
            raise mismatch from error
        return cls(
            network.eval(),
            Vocabulary(manifest.vocabulary),
            manifest.recipe,
            manifest.decoding,
            tuple(manifest.styles),
        )
