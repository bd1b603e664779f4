import shutil
import threading
import time
from itertools import pairwise

import pytest

import paracap
from paracap import Failure, Finished, Progressed, Written
from paracap.features.extractor import Extractor
from paracap.features.store import Store
from paracap.video import Frame, reader
from tests.films import COLOURS, write_film


@pytest.fixture(scope="module")
def captioner(model):
    return paracap.load(model)


@pytest.fixture
def videos(library):
    return [library / "videos" / f"{name}.mp4" for name in ("red-blue", "missing", "yellow-green")]


def endings(updates):
    return [update for update in updates if isinstance(update, Finished | Failure)]


def test_each_video_reports_progress_then_sentences_then_its_end(captioner, videos):
    updates = list(captioner.run(videos).updates())
    assert [(type(end), end.video_id) for end in endings(updates)] == [
        (Finished, "red-blue"),
        (Failure, "missing"),
        (Finished, "yellow-green"),
    ]
    *earlier, last = (update for update in updates if update.video_id == "yellow-green")
    read = earlier.index(Progressed("yellow-green", 1.0))
    assert earlier[-len(last.paragraph.sentences) :] == [
        Written("yellow-green", sentence) for sentence in last.paragraph.sentences
    ]
    assert all(isinstance(update, Progressed) for update in earlier[:read])
    assert last.clip is None


def test_features_and_events_are_handed_over_under_the_callers_ids(captioner, videos, store):
    (end,) = endings(captioner.run({"mine": videos[0]}, [(0, 1)], clips=True).updates())
    assert (end.video_id, end.clip.events, end.clip.video.path) == ("mine", [(0, 1)], videos[0])
    assert end.clip.features.embedding.tolist() == Store(store).read("red-blue").embedding.tolist()


def test_caption_tells_its_progress(captioner, videos):
    told = []
    captioner.caption(videos[::2], progress=lambda *progress: told.append(progress))
    assert told == sorted(told)
    assert told[-1] == ("Captioning", 2, 2)


def test_a_cancelled_run_carries_on_from_its_journal_in_order(captioner, videos, tmp_path):
    run, first = captioner.run(videos), []
    for update in run.updates(tmp_path / "journal"):
        if isinstance(update, Finished):
            first.append(update.paragraph)
            run.cancel()
    assert len(first) == 1
    later, _, resumed = endings(captioner.run(videos[::-1]).updates(tmp_path / "journal"))
    assert (later.resumed, resumed.resumed, resumed.paragraph) == (False, True, first[0])


def test_another_thread_cancels_in_the_middle_of_a_video(captioner, videos, monkeypatch):
    def endless(self, path, needs, report, submit):
        while True:
            report(0.5)
            time.sleep(0.01)

    monkeypatch.setattr(Extractor, "_read", endless)
    run = captioner.run(videos)
    threading.Timer(0.5, run.cancel).start()
    assert set(run.updates()) <= {Progressed("red-blue", 0.0), Progressed("red-blue", 0.5)}


def test_a_journal_is_not_carried_on_with_another_model_of_the_same_name(
    model, videos, tmp_path, monkeypatch
):
    def resumes(revision):
        monkeypatch.setattr("paracap.runs.captioner.model_folder", lambda name: tmp_path / revision)
        return endings(paracap.Captioner(model).run(videos[:1]).updates(tmp_path / "journal"))[0].resumed

    for revision in ("old", "new"):
        shutil.copytree(model, tmp_path / revision)
    assert [resumes(revision) for revision in ("old", "old", "new")] == [False, True, False]


def test_a_video_is_scanned_once(captioner, tmp_path, monkeypatch):
    scans, scan = [], reader.scan_packets
    monkeypatch.setattr(reader, "scan_packets", lambda *arguments: scans.append(1) or scan(*arguments))
    paragraph = captioner.caption(write_film(tmp_path / "film.mp4", ["red", "blue"], seconds=9))
    assert (len(paragraph.sentences), len(scans)) == (2, 1)


@pytest.fixture(scope="module")
def long_film(tmp_path_factory):
    return write_film(tmp_path_factory.mktemp("long") / "long.mp4", list(COLOURS) * 6, 10, keyframes=25)


def test_a_long_videos_first_sentence_comes_before_the_rest_is_read(captioner, long_film, monkeypatch):
    times, pixels = [], Frame.pixels
    monkeypatch.setattr(Frame, "pixels", lambda frame, size: times.append(frame.time) or pixels(frame, size))
    next(update for update in captioner.run(long_film).updates() if isinstance(update, Written))
    assert 20 <= max(times) < 35


def test_a_long_video_is_told_once_and_whole_from_its_file_or_its_features(
    captioner, long_film, backbone, tmp_path
):
    *updates, end = captioner.run(long_film, clips=True).updates()
    sentences = end.paragraph.sentences
    assert tuple(update.sentence for update in updates if isinstance(update, Written)) == sentences
    assert (sentences[0].start, sentences[-1].end, end.paragraph.duration) == (0, 240, 240)
    assert all(first.end == second.start for first, second in pairwise(sentences))
    assert [start for start, _ in end.clip.events] == pytest.approx(range(0, 240, 10), abs=0.41)

    paracap.extract(long_film, tmp_path, paracap.Recipe(backbone=backbone))
    assert end.clip.features.edges.tolist() == Store(tmp_path).read("long").edges.tolist()
    assert next(captioner.caption_features(tmp_path)).text == end.paragraph.text


def test_a_long_video_that_fails_midway_leaves_the_next_one_its_own_result(
    captioner, long_film, videos, monkeypatch
):
    pixels = Frame.pixels

    def fragile(frame, size):
        if frame.time > 100:
            raise paracap.VideoError("long.mp4: is damaged")
        return pixels(frame, size)

    monkeypatch.setattr(Frame, "pixels", fragile)
    failure, paragraph = captioner.caption_each([long_film, videos[0]])
    assert failure == Failure("long", "long.mp4: is damaged")
    assert paragraph == captioner.caption(videos[0])
