"""A real Ray on loopback."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from ipaddress import ip_address

import psutil
import pytest

from paracap import ParacapError, open_library
from paracap.features.store import Store
from paracap.runs.cluster import Cluster, _connected, run_on
from tests.transcripts.slides import write_lecture


@pytest.fixture(scope="module", autouse=True)
def _ray():
    def refuse_the_dashboard(event, arguments):  # it would query cloud metadata, so it must never start
        if event == "subprocess.Popen" and "dashboard.py" in str(arguments[1]):
            attempts.append(arguments[1])
            raise PermissionError

    attempts = []
    sys.addaudithook(refuse_the_dashboard)
    with _connected(None):
        assert not attempts
        yield


def test_workers_read_the_screen_too(command, model, tmp_path):
    caption = ["caption", write_lecture(tmp_path / "lecture.mp4"), "--model", model, "--screen-text"]
    assert "On screen: Photosynthesis" in command(*caption, "--ray").out


def test_a_library_is_indexed_as_it_is_here(command, shelf, model, tmp_path):
    ran = command("index", shelf.folder / "films", "-o", tmp_path / "spread", "--model", model, "--ray")
    spread = open_library(tmp_path / "spread")
    assert ran.out == "3 added, 0 kept\n"
    here = shelf.paragraph("noon")
    # A worker's batch is smaller, which on some processors changes the last bits of a product.
    close = tuple(replace(s, confidence=pytest.approx(s.confidence, abs=1e-5)) for s in here.sentences)
    assert spread.paragraph("noon") == replace(here, sentences=close)
    assert spread.thumbnail(1, 0, 1) == shelf.thumbnail(1, 0, 1)


def test_two_workers_give_the_local_results(command, library, model, store, backbone, tmp_path):
    caption = ["caption", library / "videos", tmp_path / "missing.mp4", "--model", model]
    local, spread = command(*caption), command(*caption, "--workers", 2, "--ray")
    assert spread == local
    assert local.status == 1

    assert (
        command(
            "extract",
            library / "videos",
            "--backbone",
            backbone,
            "--detector",
            "none",
            "-o",
            tmp_path,
            "--ray",
        ).status
        == 0
    )
    for video_id in Store(store).ids():
        assert (
            Store(tmp_path).read(video_id).embedding.tolist()
            == Store(store).read(video_id).embedding.tolist()
        )


def test_a_killed_worker_loses_and_repeats_nothing(tmp_path):
    def square(numbers):
        for number in numbers:
            if number == 17 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            yield number**2

    assert list(run_on(Cluster(workers=2), lambda: square, range(60))) == [number**2 for number in range(60)]
    assert (tmp_path / "killed").exists()


def test_a_workers_error_reaches_the_caller_as_it_is(tmp_path):
    with pytest.raises(ParacapError, match=r"^\S+: not a feature store"):
        list(run_on(Cluster(), partial(Store, tmp_path), [1]))


def test_a_local_ray_stays_on_loopback_and_starts_nothing_that_reports():
    parts, sockets = [], []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # an earlier test's worker may be ending just now
            parts += (command := process.cmdline())
            sockets += process.net_connections("tcp") if "ray" in " ".join(command) else []
    addresses = [ip_address(socket.laddr.ip.removeprefix("::ffff:")) for socket in sockets]
    assert addresses
    assert all(address.is_loopback for address in addresses)
    assert not any(part.endswith("dashboard.py") for part in parts)
