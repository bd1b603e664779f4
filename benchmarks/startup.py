"""What someone waits for: the help, and one 15-second clip through the command and through Python.

python benchmarks/startup.py
"""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import PARACAP, measure

import paracap

SAMPLE = Path(__file__).parents[1] / "samples" / "sample.mp4"

with TemporaryDirectory() as os.environ["PARACAP_CACHE"]:
    print("--help:", measure(*PARACAP, "--help", repeats=5))
    print("one clip, the first run on a machine:", measure(*PARACAP, "caption", SAMPLE))
    print("one clip:", measure(*PARACAP, "caption", SAMPLE, repeats=5))
    captioner = paracap.load()
    captioner.caption(SAMPLE)
    start = time.perf_counter()
    captioner.caption(SAMPLE)
    print(f"one clip, on a loaded captioner: {time.perf_counter() - start:.2f} s")
