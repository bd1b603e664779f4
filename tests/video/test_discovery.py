from pathlib import Path

import pytest

from paracap.errors import ParacapError
from paracap.video import find_videos


def make_files(folder: Path, *names: str) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_folders_give_their_videos_in_order(tmp_path: Path) -> None:
    make_files(
        tmp_path, "z.mkv", "b/c.v2.MP4", "a.mp4", "a.srt", "a.jpg", "._a.mp4", ".trash/d.mp4", "e.mp4/f.txt"
    )
    assert list(find_videos([tmp_path]).items()) == [
        ("a", tmp_path / "a.mp4"),
        ("c.v2", tmp_path / "b/c.v2.MP4"),
        ("z", tmp_path / "z.mkv"),
    ]


def test_named_files_are_always_kept(tmp_path: Path) -> None:
    make_files(tmp_path, "notes.txt", ".hidden.mp4")
    names = ["notes.txt", "missing.mp4", ".hidden.mp4", "x" * 300]
    assert list(find_videos(str(tmp_path / name) for name in names)) == [
        "notes",
        "missing",
        ".hidden",
        "x" * 300,
    ]


def test_one_file_counts_once(tmp_path: Path) -> None:
    make_files(tmp_path, "clips/a.mp4")
    (tmp_path / "link").symlink_to(tmp_path / "clips")
    inputs = [tmp_path / "clips", tmp_path / "clips/../clips/a.mp4", tmp_path / "link"]
    assert find_videos(inputs) == {"a": tmp_path / "clips/a.mp4"}


def test_two_files_with_one_id(tmp_path: Path) -> None:
    make_files(tmp_path, "a.mp4", "b/a.mkv")
    with pytest.raises(ParacapError, match=r"a\.mp4 and .*a\.mkv have the same id"):
        find_videos([tmp_path])


def test_folder_without_videos(tmp_path: Path) -> None:
    make_files(tmp_path, "a.srt")
    with pytest.raises(ParacapError, match="no videos"):
        find_videos([tmp_path])
