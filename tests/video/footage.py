"""A tiny film whose frames carry their own numbers, and the means to store it in awkward ways."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT, RATE, COUNT = 128, 72, 25, 150
H264 = "-c:v libx264 -preset veryfast -crf 14 -g 25 -sc_threshold 0 -bf 0"
B_FRAMES = f"{H264} -bf 3 -b_strategy 0"
OPEN_GOP = f"{B_FRAMES} -g 24 -x264-params open-gop=1"
HEVC = (
    "-c:v libx265 -preset ultrafast -crf 14 "
    "-x265-params log-level=error:pools=none:frame-threads=1:keyint=24:open-gop=1:scenecut=0"
)
VP9 = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -crf 10 -b:v 0 -g 25"


def picture(number: int) -> NDArray[np.uint8]:
    """Eight bars that spell the number in binary, over colours that differ at every corner."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = np.stack([40 + 1.3 * x, 200 - 2 * y, 150 - x + y], axis=-1)
    pixels[:24] = np.where(number >> (x[:24, :, None] // 16) & 1, 200, 40)
    pixels[-16:] += np.random.default_rng(number).normal(0, 3, (16, WIDTH, 1))  # gives each packet some bulk
    return pixels.astype(np.uint8)


def number_of(pixels: NDArray[np.uint8]) -> int:
    height, width, _ = pixels.shape
    bars = pixels[height // 6, width // 16 :: width // 8, 1][:8]
    return int((bars > 120) @ (1 << np.arange(8)))


def difference(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    assert first.shape == second.shape
    return float(np.abs(first.astype(int) - second).mean())


class Studio:
    """Makes files in one folder. Options name other files by their paths within it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "film.rgb").write_bytes(b"".join(picture(number).tobytes() for number in range(COUNT)))
        self.ffmpeg(
            "film.y4m", f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -i film.rgb -pix_fmt yuv420p"
        )
        self.ffmpeg("tone.m4a", "-f lavfi -i sine=duration=9:sample_rate=8000")
        self.ffmpeg("cover.jpg", "-f lavfi -i color=purple:size=160x160 -frames:v 1")
        self.reference = self.encode("reference.mp4", f"{H264} -movflags +faststart")

    def ffmpeg(self, name: str, options: str) -> Path:
        command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *shlex.split(options), "-threads", "1", name]
        subprocess.run(command, cwd=self.folder, check=True)
        return self.folder / name

    def encode(self, name: str, options: str) -> Path:
        return self.ffmpeg(name, f"-i film.y4m {options}")

    def made(self, name: str, options: str) -> Path:
        """Like `encode`, but once for all the tests that use the name."""
        return self.folder / name if (self.folder / name).exists() else self.encode(name, options)
