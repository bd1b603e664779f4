"""Whisper, a token at a time: in PyTorch, or as OpenVINO graphs."""

from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from paracap.backbone import graphs, rounding, whisper_graph
from paracap.backbone.devices import fast_dtype
from paracap.backbone.voice import RATE
from paracap.storage.hub import load_pretrained, model_identity, plain_name

WINDOW = 30 * RATE  # samples

Floats = NDArray[np.float32]
Step = Callable[[int], tuple[Floats, Floats]]
"""A token gives the next one's logits, and the attention to the sound [layers, heads, 1500]."""


class Whisper(Protocol):
    def listen(self, samples: Floats) -> Step:
        """To at most one window."""


def load_whisper(name: str, device: torch.device) -> Whisper:
    """The fastest way to run it here."""
    return GraphWhisper(name) if graphs.runs_graphs(device) else TorchWhisper(name, device)


def spectrogram(samples: Floats, bands: int) -> Tensor:
    """Whisper's input [1, bands, 3000]. transformers has this too, but takes seconds to import."""
    padded = torch.from_numpy(np.pad(samples, (0, WINDOW - len(samples))))
    waves = torch.stft(padded, 400, 160, window=torch.hann_window(400), return_complex=True)[:, :-1]
    levels = (_mel_filters(bands) @ (waves.real**2 + waves.imag**2)).clamp(min=1e-10).log10()
    return levels.clamp(min=levels.max() - 8)[None] / 4 + 1


@cache
def _mel_filters(bands: int) -> Tensor:
    """Slaney's: triangles of equal area, evenly spaced up to 1 kHz and logarithmically above."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.linspace(0, RATE / 2, 201)
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    return torch.tensor(np.array([np.interp(hertz, at, [0, 2 / np.ptp(at), 0]) for at in triangles])).float()


def _load_model(name: str, dtype: torch.dtype) -> Any:
    from transformers import WhisperModel

    return load_pretrained(WhisperModel, name, use_safetensors=True, dtype=dtype).requires_grad_(False)


class TorchWhisper:
    def __init__(self, name: str, device: torch.device) -> None:
        self._model = _load_model(name, fast_dtype(device)).to(device)

    def listen(self, samples: Floats) -> Step:
        model, past = self._model, None
        model.set_attn_implementation("sdpa")
        heard = model.encoder(spectrogram(samples, model.config.num_mel_bins).to(model.device, model.dtype))
        model.set_attn_implementation("eager")  # slower over the whole sound, but it shows its weights

        def step(token: int) -> tuple[Floats, Floats]:
            nonlocal past
            output = model.decoder(
                torch.tensor([[token]], device=model.device),
                encoder_hidden_states=heard.last_hidden_state,
                cache=past,
                output_attentions=True,
                use_cache=True,
            )
            past = output.past_key_values
            logits = model.decoder.embed_tokens.weight @ output.last_hidden_state[0, 0]
            attention = torch.cat(output.cross_attentions)[:, :, 0]
            return logits.float().cpu().numpy(), attention.float().cpu().numpy()

        return step


class GraphWhisper:
    """After the first use it starts from the cached graphs, without importing transformers."""

    def __init__(self, name: str) -> None:
        halves = cache(lambda: whisper_graph.WhisperGraphs(_load_model(name, torch.float32)))
        files = map(Path, (whisper_graph.__file__, rounding.__file__))
        sources = [model_identity(name).encode(), *map(Path.read_bytes, files)]
        stem = plain_name(name)
        self._encoder = graphs.compiled(f"{stem}.Encoder", sources, lambda: halves().encoder(), {})
        self._decoder = graphs.compiled(f"{stem}.Decoder", sources, lambda: halves().decoder(), {})

    def listen(self, samples: Floats) -> Step:
        bands = self._encoder.input().shape[1]
        heard = self._encoder.create_infer_request().infer(spectrogram(samples, bands).numpy())[0]
        request, positions = self._decoder.create_infer_request(), count()

        def step(token: int) -> tuple[Floats, Floats]:
            inputs = [np.array([[token]]), np.array([[next(positions)]]), heard]
            logits, attention = request.infer(inputs, share_inputs=True).to_tuple()
            return logits[0, 0], attention[:, :, 0]

        return step
