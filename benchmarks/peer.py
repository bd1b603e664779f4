"""SmolVLM2 as people run it, through transformers: without image splitting, greedy.

It computes in bfloat16 where the processor does, and otherwise in float32.

python benchmarks/peer.py clips FOLDER --output OUTPUT.json
python benchmarks/peer.py videos FOLDER OUTPUT.json [--events CAPTIONS.json]
"""

import json
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cyclopts
import numpy as np
import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from paracap.backbone.devices import fast_dtype
from paracap.storage.hub import model_folder
from paracap.video import find_videos, open_video

app = cyclopts.App()


def captioner(size: str, request: str) -> Callable[[list[np.ndarray]], str]:
    folder = model_folder(f"HuggingFaceTB/SmolVLM2-{size}-Video-Instruct")
    processor = AutoProcessor.from_pretrained(folder)
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=fast_dtype(torch.device("cpu")))

    def caption(frames: list[np.ndarray]) -> str:
        content = [*({"type": "image"} for _ in frames), {"type": "text", "text": request}]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=prompt, images=[frames], do_image_splitting=False, return_tensors="pt")
        tokens = model.generate(**inputs.to(model.dtype), do_sample=False, max_new_tokens=32, use_cache=True)
        return processor.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True).strip()

    return caption


@app.command
def clips(folder: Path, *, output: Path) -> None:
    """256M, on four frames of each clip."""
    caption, results = captioner("256M", "Describe this video in one sentence of under ten words."), {}
    for video_id, path in find_videos([folder]).items():
        video = open_video(path)
        frames = video.decode(np.unique(video.index_at((np.arange(4) + 0.5) * video.duration / 4)))
        results[video_id] = [{"sentence": caption(list(frames)), "timestamp": [0, video.duration]}]
    output.write_text(json.dumps({"results": results}))


@app.command
def videos(folder: Path, output: Path, *, events: Path | None = None) -> None:
    """500M, on the middle frame of every 4.5 s, or of the events of a captions file."""
    caption, results = captioner("500M", "Describe what is happening in one short sentence."), {}
    given = json.loads(events.read_text())["results"] if events else {}
    for video_id, path in find_videos([folder]).items():
        video = open_video(path)
        spans = list(pairwise(np.linspace(0, video.duration, max(1, round(video.duration / 4.5)) + 1)))
        spans = [each["timestamp"] for each in given[video_id]] if events else spans
        results[video_id] = [
            {"sentence": caption([frame]) if frame.max() > 8 else "The screen is black.", "timestamp": span}
            for span, frame in zip(spans, video.decode(video.index_at(np.mean(spans, 1))), strict=True)
        ]
    output.write_text(json.dumps({"results": results}))


if __name__ == "__main__":
    app()
