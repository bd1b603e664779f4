"""What the benchmarks share: whole processes, timed, and spliced videos."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PARACAP = [sys.executable, "-m", "paracap"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def measure(*command: object, repeats: int = 1) -> Cost:
    """The wall time and peak memory of a process; of several runs, the median one."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {command}")
        unit = 1 if sys.platform == "darwin" else 1024
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss * unit / 1e9))
    return sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]


def ffmpeg(*arguments: object) -> Cost:
    return measure("ffmpeg", "-v", "error", "-y", *arguments)


def splice(clips: Sequence[Path], output: Path, each: str, *options: object) -> None:
    """Join clips into one H.264 video, after the filter `each` has made them alike."""
    filters = [f"[{number}:v]{each},setsar=1[v{number}];" for number in range(len(clips))]
    joined = "".join(f"[v{number}]" for number in range(len(clips))) + f"concat={len(clips)}"
    inputs = [part for clip in clips for part in ("-i", clip)]
    ffmpeg(
        *inputs,
        "-filter_complex",
        "".join(filters) + joined,
        "-c:v",
        "libx264",
        "-preset",
        "veryfast",
        *options,
        output,
    )
