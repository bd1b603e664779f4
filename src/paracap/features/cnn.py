"""The papers' environment backbone: a Kinetics 3D CNN on 16-frame snippets."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torchvision import models

from paracap.errors import ParacapError, first_line
from paracap.video import Video

FRAMES = 16
_CONVOLUTIONAL = ("r3d_18", "mc3_18", "r2plus1d_18", "s3d")  # the others have no feature map to pool from


class SnippetCnn:
    def __init__(self, name: str, weights_file: str | None, device: torch.device) -> None:
        if name not in _CONVOLUTIONAL:
            raise ParacapError(f"{name}: not one of torchvision's 3D CNNs: {', '.join(_CONVOLUTIONAL)}")
        kinetics = models.get_model_weights(name).DEFAULT
        model = models.get_model(name)
        try:
            state = load_file(weights_file) if weights_file else kinetics.get_state_dict(weights_only=True)
            model.load_state_dict(state)
        except (OSError, RuntimeError, SafetensorError) as error:
            raise ParacapError(
                f"{weights_file or name}: cannot load the weights: {first_line(error)}"
            ) from error
        self._trunk = (
            torch.nn.Sequential(*list(model.children())[:-2]).eval().to(device)
        )  # no pool, no classes
        transform = kinetics.transforms()
        self._size = tuple(transform.crop_size)
        self._mean, self._deviation = torch.tensor([transform.mean, transform.std], device=device) * 255

    def maps(self, video: Video, times: NDArray[np.float64]) -> Iterator[NDArray[np.float32]]:
        """The last feature map of the frames around each time, averaged over them: [rows, columns, width]."""
        last = len(video.times) - 1
        snippets = (video.index_at(times)[:, None] + np.arange(FRAMES) - FRAMES // 2).clip(0, last)
        needed = np.unique(snippets)
        # Pictures are squashed, not cropped, so that the detector's boxes fit the map.
        decoded = zip(needed, video.decode(needed, self._size), strict=True)
        frames: dict[int, NDArray[np.uint8]] = {}
        for snippet in snippets:
            frames = {index: frame for index, frame in frames.items() if index >= snippet[0]}
            while snippet[-1] not in frames:
                index, frame = next(decoded)
                frames[index] = frame
            yield self._map(np.stack([frames[index] for index in snippet]))

    @torch.inference_mode()
    def _map(self, frames: NDArray[np.uint8]) -> NDArray[np.float32]:
        clip = (torch.from_numpy(frames).to(self._mean.device) - self._mean) / self._deviation
        return self._trunk(clip.permute(3, 0, 1, 2)[None])[0].mean(1).permute(1, 2, 0).cpu().numpy()
