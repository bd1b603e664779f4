"""From videos to a scored model with default options, and what Ray adds to a batch.

python benchmarks/workflow.py train youcook2-stills SCRATCH
python benchmarks/workflow.py ray FOLDER...
"""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
from common import PARACAP, measure

import paracap

app = cyclopts.App()


@app.command
def train(data: Path, scratch: Path) -> None:
    """The folder holds train/, val/, train.json and val.json."""
    store, model, val = scratch / "store", scratch / "model", data / "val.json"
    for command in (
        ["extract", data / "train", data / "val", "-o", store],
        ["train", data / "train.json", "--features", store, "--val", val, "-o", model],
        ["caption", data / "val", "--events", val, "--model", model, "-o", scratch / "val.json"],
    ):
        print(f"{command[0]}: {measure(*PARACAP, *command)}", flush=True)
    written = list(paracap.load(model).caption_features(store, val))
    moved = [
        replace(paragraph, video_id=other.video_id) for paragraph, other in pairwise([*written, written[0]])
    ]
    for name, predictions in {"CIDEr": scratch / "val.json", "given to other videos": moved}.items():
        print(f"{name}: {paracap.evaluate(predictions, val, meteor=False).cider:.1f}")


@app.command
def ray(*folders: Path) -> None:
    """Caption the same videos here, and on a local Ray."""
    with TemporaryDirectory() as scratch:
        command = [*PARACAP, "caption", *folders, "-o", Path(scratch, "out.json")]
        local, spread = measure(*command).seconds, measure(*command, "--ray").seconds
    print(f"local: {local:.1f} s; Ray: {spread:.1f} s ({spread / local - 1:+.0%})")


if __name__ == "__main__":
    app()
