"""paracap beside SmolVLM2-256M on a folder of clips: time a clip, start-up included, and CIDEr.

python benchmarks/clips.py msrvtt/dev msrvtt/dev.json
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
from common import PARACAP, measure

import paracap
from paracap.video import find_videos, open_video

PEER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPT = "Describe this video in one sentence of under ten words."
FRAMES = 4

app = cyclopts.App()


@app.command
def peer(folder: Path, output: Path) -> None:
    """Caption with SmolVLM2 through transformers: bfloat16, four frames, no image splitting."""
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor = AutoProcessor.from_pretrained(PEER)
    model = AutoModelForImageTextToText.from_pretrained(PEER, dtype=torch.bfloat16)
    results = {}
    for video_id, path in find_videos([folder]).items():
        video = open_video(path)
        times = [(number + 0.5) * video.duration / FRAMES for number in range(FRAMES)]
        frames = list(video.decode(sorted(set(video.index_at(times)))))
        content = [*({"type": "image"} for _ in frames), {"type": "text", "text": PROMPT}]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=prompt, images=[frames], do_image_splitting=False, return_tensors="pt")
        tokens = model.generate(**inputs.to(torch.bfloat16), do_sample=False, max_new_tokens=32)
        sentence = processor.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        results[video_id] = [{"sentence": sentence, "timestamp": [0, video.duration]}]
    output.write_text(json.dumps({"results": results}))


@app.default
def main(folder: Path, references: Path, *, with_peer: bool = True) -> None:
    """Run each captioner as a whole process, with paracap's default options."""
    commands = {"paracap": [*PARACAP, "caption", folder, "-o"]}
    if with_peer:
        commands["SmolVLM2-256M"] = [sys.executable, __file__, "peer", folder]
    with TemporaryDirectory() as scratch:
        for name, command in commands.items():
            output = Path(scratch, f"{name}.json")
            cost = measure(*command, output)
            results = json.loads(output.read_text())["results"].values()
            texts = [" ".join(entry["sentence"] for entry in entries) for entries in results]
            words = len(" ".join(texts).split())
            scores = paracap.evaluate(output, references, meteor=False)
            print(
                f"{name}: {cost}; {cost.seconds / len(texts):.3f} s a clip; CIDEr {scores.cider:.1f} "
                "({:.1f} to {:.1f}); ".format(*scores.intervals["cider"])
                + f"{len(set(texts)) / len(texts):.0%} distinct; {words / len(texts):.1f} words",
                flush=True,
            )


if __name__ == "__main__":
    app()
