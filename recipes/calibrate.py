"""Measure the activation ranges that a tower's int8 path is built from. Use training data only.

python recipes/calibrate.py image VIDEO_FOLDER...
python recipes/calibrate.py frame VIDEO_FOLDER...
python recipes/calibrate.py text TEXTS

A model with such files in the package runs in int8 on x86 processors.
"""

import random
from pathlib import Path

import cyclopts
import numpy as np
import torch
from safetensors.torch import save_file

from paracap.backbone.int8 import calibrate
from paracap.backbone.runtime import calibration_file
from paracap.backbone.tokens import tokenizer_for
from paracap.backbone.towers import FrameTower, ImageTower, TextTower, Tower
from paracap.features.recipe import DEFAULT_BACKBONE
from paracap.formats import read_texts
from paracap.training.settings import PRESETS
from paracap.video import find_videos, open_video

app = cyclopts.App()


@app.command
def image(*folders: Path, backbone: str = DEFAULT_BACKBONE) -> None:
    tower = ImageTower(backbone)
    save(tower, backbone, first_frames(folders, tower))


@app.command
def frame(*folders: Path, model: str = PRESETS["full"]["model"]["language_model"]) -> None:
    tower = FrameTower(model, 384)
    save(tower, model, first_frames(folders, tower))


@app.command
def text(texts: Path, backbone: str = DEFAULT_BACKBONE) -> None:
    tower, generator = TextTower(backbone), random.Random(0)
    sentences = [paragraph[0] for paragraph in generator.sample(read_texts(texts), 96)]
    words = [generator.choice(sentence.split()) for sentence in sentences[:32]]
    save(tower, backbone, tokenizer_for(backbone, *tower.input_shape)(sentences + words))


def first_frames(folders: tuple[Path, ...], tower: Tower) -> np.ndarray:
    paths = random.Random(0).sample(list(find_videos(folders).values()), 96)
    return np.stack([next(open_video(path).decode([0], tower.input_shape[:2])) for path in paths])


def save(tower: Tower, name: str, inputs: np.ndarray) -> None:
    save_file(calibrate(tower.eval(), torch.tensor(inputs).split(4)), calibration_file(type(tower), name))


if __name__ == "__main__":
    app()
