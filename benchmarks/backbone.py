"""The backbone's fast path beside float32: time a frame, and how far the embeddings move.

python benchmarks/backbone.py msrvtt/dev
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cyclopts
import numpy as np
import torch

from paracap.backbone.devices import pick_device
from paracap.backbone.runtime import Runtime, TorchRuntime, load_runtime
from paracap.backbone.towers import ImageTower
from paracap.features.recipe import DEFAULT_BACKBONE
from paracap.video import find_videos, open_video


def embed(runtime: Runtime, frames: np.ndarray) -> torch.Tensor:
    batches = np.array_split(frames, -(-len(frames) // runtime.batch_size))
    start = time.perf_counter()
    with ThreadPoolExecutor(runtime.workers) as pool:
        embeddings = np.concatenate([outputs[0] for outputs in pool.map(runtime, batches)])
    print(f"{runtime.name}: {(time.perf_counter() - start) / len(frames) * 1000:.0f} ms a frame")
    return torch.from_numpy(embeddings)


def main(folder: Path, *, frames: int = 96) -> None:
    """Embed the middle frame of so many videos."""
    device = pick_device()
    fast = load_runtime(ImageTower, DEFAULT_BACKBONE, device)
    videos = map(open_video, list(find_videos([folder]).values())[:frames])
    pixels = np.stack([next(video.decode([len(video.times) // 2], fast.input_shape[:2])) for video in videos])
    exact = TorchRuntime(ImageTower(DEFAULT_BACKBONE), device, torch.float32)
    cosines = torch.cosine_similarity(embed(fast, pixels), embed(exact, pixels))
    print(f"cosine: mean {cosines.mean():.4f}, lowest {cosines.min():.4f}")


if __name__ == "__main__":
    cyclopts.run(main)
