"""paracap beside SmolVLM2-256M on a folder of clips: time a clip in a batch, and CIDEr.

python benchmarks/clips.py msrvtt/dev msrvtt/dev.json
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
from common import PARACAP, measure

import paracap
from paracap.video import find_videos


def main(folder: Path, references: Path, *, clips: int | None = None, peer_clips: int = 12) -> None:
    """Each captioner is a whole process, less the time that it takes for one clip alone.

    The references make each clip one event. The peer gets only the first few.
    """
    paths = list(find_videos([folder]).values())[:clips]
    ours = [*PARACAP, "caption", "--model", "builtin", "--events", references, "-o"]
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "all.json")
        seconds = seconds_a_clip(ours, paths, output)
        print(f"builtin: {seconds:.3f} s a clip", flush=True)
        if not clips:  # the others would count as empty
            scores = paracap.evaluate(output, references, meteor=False)
            print(
                "CIDEr {:.1f} ({:.1f} to {:.1f})".format(scores.cider, *scores.intervals["cider"]), flush=True
            )
        if peer_clips:
            peer = [sys.executable, Path(__file__).with_name("peer.py"), "clips", "--output"]
            print(f"SmolVLM2-256M: {seconds_a_clip(peer, paths[:peer_clips], output):.3f} s a clip")


def seconds_a_clip(command: list[object], paths: list[Path], output: Path) -> float:
    seconds = []
    for chosen in (paths[:1], paths):
        with TemporaryDirectory() as copies:
            for path in chosen:
                shutil.copy(path, copies)
            output.unlink(missing_ok=True)
            seconds.append(measure(*command, output, copies).seconds)
    return (seconds[1] - seconds[0]) / (len(paths) - 1)


if __name__ == "__main__":
    cyclopts.run(main)
