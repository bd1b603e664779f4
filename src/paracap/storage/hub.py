"""Finding pretrained models: in a folder, or on the Hugging Face Hub."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paracap.errors import ParacapError, first_line
from paracap.storage.files import StrPath, fingerprint

if TYPE_CHECKING:
    from tokenizers import Tokenizer

BUILTIN, FULL = "builtin", "full"
# The weights that ours were trained and measured with.
_PINNED = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
}
_DATA_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]  # never pickles, never code
_COPIES = ["*.fp32*"]  # of the same weights, as beside the largest Whisper


def _is_packaged(name: StrPath) -> bool:
    """Someone may have trained a model into a folder called full, and then means that."""
    return name == BUILTIN or (name == FULL and not Path(FULL, "model.json").exists())


def packaged(name: str) -> Path:
    return Path(__file__).parents[1] / name


def model_folder(name: StrPath) -> Path:
    """A packaged model's folder, the folder `name`, or that of `owner/model[@revision]` on the Hub.

    That is downloaded on first use, and then works offline.
    """
    if _is_packaged(name):
        return packaged(str(name))
    if Path(name).is_dir():
        return Path(name)
    name = str(name)
    repository, _, pinned = name.partition("@")
    if repository.count("/") != 1 or name.startswith(("/", ".", "~")):
        raise ParacapError(f"{name}: no such model folder (names on the Hub look like owner/model)")

    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    revision = pinned or _PINNED.get(repository)
    download = partial(
        snapshot_download, repository, revision=revision, allow_patterns=_DATA_FILES, ignore_patterns=_COPIES
    )
    try:
        # Only its list of files shows that a copy is whole. transformers fetches files without the list.
        with suppress(CachedRepoTreeNotFoundError, FileNotFoundError):
            get_cached_repo_tree(repository, revision=revision)
            return Path(download(local_files_only=True))
        return Path(download())
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        raise ParacapError(
            f"{name}: not a folder, and cannot be downloaded from the Hugging Face Hub: {first_line(error)}"
        ) from error


def _model_file(name: str, file: str) -> Path:
    """One that has been downloaded is found without the Hub's client, which is slow to import."""
    from huggingface_hub import try_to_load_from_cache

    found = _is_pinned(name) and try_to_load_from_cache(name, file, revision=_PINNED[name])
    return Path(found) if isinstance(found, str) else model_folder(name) / file


def _is_pinned(name: str) -> bool:
    return name in _PINNED and not Path(name).is_dir()


def model_identity(name: str) -> str:
    """Changes with a pretrained model's weights. A pinned one need not be looked at."""
    if _is_pinned(name):
        return _PINNED[name]
    folder = model_folder(name)
    return f"{folder.resolve()} {fingerprint(*sorted(folder.glob('*.safetensors')))}"


def portable_name(name: StrPath) -> str:
    """A model's name in a form that means the same from any working directory."""
    return str(name) if _is_packaged(name) or not Path(name).exists() else str(Path(name).resolve())


def plain_name(model: str) -> str:
    """A model's name or folder as part of a file's name."""
    return "--".join(Path(model.partition("@")[0]).parts[-2:]).strip("/")


def model_settings(name: str, file: str, *keys: str) -> list[Any]:
    try:
        settings = json.loads((model_folder(name) / file).read_bytes())
        return [settings[key] for key in keys]
    except (OSError, ValueError, KeyError) as error:
        raise ParacapError(f"{name}: needs {' and '.join(keys)} in its {file}") from error


def load_tokenizer(name: str) -> "Tokenizer":
    """Without transformers, which takes seconds to import."""
    from tokenizers import Tokenizer

    file = _model_file(name, "tokenizer.json")
    try:
        return Tokenizer.from_file(str(file))
    except Exception as error:  # the library raises nothing narrower
        raise ParacapError(f"{name}: tokenizer.json cannot be loaded: {first_line(error)}") from error


def load_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Call `from_pretrained` of a transformers class, quietly, and without running the model's own code."""
    from transformers.utils import logging

    folder = model_folder(name)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return loader.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # damaged files surface as errors of many libraries
        raise ParacapError(f"{name}: cannot be loaded: {first_line(error)}") from error
