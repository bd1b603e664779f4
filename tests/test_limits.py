"""Input past the limits is refused in a process that has little memory and processor time."""

import json
import subprocess
import sys

import pytest

from tests.films import write_film

CAPPED = """
import resource, sys
from paracap import ParacapError
from paracap.formats import read_annotations
from paracap.video import open_video
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    (read_annotations if sys.argv[1].endswith(".json") else open_video)(sys.argv[1])
except ParacapError as error:
    print(error)
"""


def huge_picture(path):
    path.write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000))


def endless(path):
    source = write_film(path.with_name("film.mp4"), ["red"])
    stretched = ["-vf", "setpts=PTS*200000", "-fps_mode", "vfr", "-c:v", "ffv1"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *stretched, path], check=True)


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2**32)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("wide.y4m", huge_picture, "16000"),
        ("long.mkv", endless, "hours"),
        ("large.json", huge_file, "MiB"),
        ("deep.json", lambda path: path.write_text("[" * 10**6), "nest"),
        (
            "many.json",
            lambda path: path.write_text(json.dumps({"a": {"timestamps": [[0, 1]] * 10**6}})),
            "events",
        ),
    ],
)
def test_it_is_refused_with_its_name_and_the_cause(name, make, cause, tmp_path):
    make(tmp_path / name)
    message = subprocess.check_output([sys.executable, "-c", CAPPED, tmp_path / name], text=True)
    assert name in message
    assert cause in message.partition(name)[2]
