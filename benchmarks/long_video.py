"""Long videos of 720p30 H.264, as a whole process, beside FFmpeg merely decoding them.

python benchmarks/long_video.py cuts SCRATCH CLIP... [--minutes 100]
python benchmarks/long_video.py camera SCRATCH CLIP
"""

import subprocess
import time
from pathlib import Path

import cyclopts
from common import PARACAP, ffmpeg, measure, splice

# The view drifts, so that every frame differs from the last even where the clips have few of their own.
SHOT = "trim=duration=5,fps=30,scale=1400:800,crop=1280:720:60+60*sin(t):40+40*cos(t/2)"
VISIT = "trim=duration=10,fps=30,scale=1280:720,tpad=stop_mode=clone:stop_duration=110,noise=alls=6:allf=t"
BOTH = ("builtin", "full")

app = cyclopts.App()


@app.command
def cuts(scratch: Path, *clips: Path, minutes: int = 10, models: tuple[str, ...] = BOTH) -> None:
    """Five seconds of each clip, round and round."""
    compare(looped(scratch / "cuts.mp4", clips, SHOT, minutes), models)


@app.command
def camera(scratch: Path, clip: Path, *, minutes: int = 60, models: tuple[str, ...] = BOTH) -> None:
    """Every two minutes, ten seconds of a fixed camera's clip. Between them there is only noise."""
    compare(looped(scratch / "camera.mp4", (clip,), VISIT, minutes), models)


def looped(footage: Path, clips: tuple[Path, ...], each: str, minutes: int) -> Path:
    footage.parent.mkdir(parents=True, exist_ok=True)
    if not footage.exists():
        splice(clips, footage, each)
    video = footage.with_stem(f"{footage.stem}-{minutes}")
    ffmpeg("-stream_loop", -1, "-i", footage, "-t", 60 * minutes, "-c", "copy", video)
    return video


def compare(video: Path, models: tuple[str, ...]) -> None:
    print("ffmpeg:", ffmpeg("-i", video, "-f", "null", "-"), flush=True)
    for model in models:
        command = [*PARACAP, "caption", str(video), "--model", model]
        print(
            f"{model}: {measure(*command)}; the first sentence after {first_line(command):.1f} s", flush=True
        )


def first_line(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - start
        process.kill()
    return seconds


if __name__ == "__main__":
    app()
