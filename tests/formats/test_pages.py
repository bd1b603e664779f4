import base64
import io
import random
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import pytest
from PIL import Image
from playwright.sync_api import Browser, Page, expect, sync_playwright

from paracap.formats import render, render_index
from paracap.results import Paragraph, Sentence
from tests.formats.samples import awkward_text, random_paragraph, saved, sentence, tidied

COLOURS = [(220, 0, 0), (0, 220, 0), (0, 0, 220)]
"""The video shows each for a second."""
SENTENCES = (
    Sentence(2, 3, "Blue.", 0.25, 2.5),
    Sentence(0, 1, "Red.", 0.9, 0.5, ("tomato", "crème"), ((0.25, 0.1, 0.75, 0.5),)),
    Sentence(0.9, 2.5, "Green.", 0.5, 1.5),
)
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
CURRENT = ".paragraph [aria-current]"


def filmed(path: Path, codec: str) -> Paragraph:
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=5, width=128, height=96)
        assert isinstance(stream, av.VideoStream)
        for index in range(15):
            picture = Image.new("RGB", (128, 96), COLOURS[index // 5])
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return Paragraph(path.stem, 3, SENTENCES, path)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A phone-sized tab that fails the test on a script error or a request for the network."""
    faults: list[object] = []
    with browser.new_page(viewport={"width": 360, "height": 740}, offline=True) as tab:
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: faults.append(request) if request.url.startswith("http") else None)
        yield tab
    assert not faults


def visit(page: Page, paragraph: Paragraph, destination: Path) -> None:
    page.goto(saved(destination, render("html", [paragraph], destination)).as_uri())


def test_thumbnails_show_each_sentence_s_own_frame(tmp_path: Path) -> None:
    document = render("html", [filmed(tmp_path / "a.webm", "libvpx-vp9")])
    jpegs = re.findall(r"data:image/jpeg;base64,([^\"]+)", document)
    pixels = [Image.open(io.BytesIO(base64.b64decode(jpeg))).getpixel((9, 9)) for jpeg in jpegs]
    assert pixels == [pytest.approx(COLOURS[index], abs=30) for index in (2, 0, 1)]
    assert (tmp_path / "a.webm").as_uri() in document


def test_the_sentences_follow_and_steer_the_video_after_a_move(page: Page, tmp_path: Path) -> None:
    destination = tmp_path / "before" / "pages" / "a.html"
    destination.parent.mkdir(parents=True)
    paragraph = filmed(tmp_path / "before" / "a #1? 100% \"<é>&'.webm", "libvpx-vp9")
    saved(destination, render("html", [paragraph], destination))
    page.goto(((tmp_path / "before").rename(tmp_path / "after") / "pages" / "a.html").as_uri())
    video = page.locator("video")
    expect(video).to_have_js_property("videoWidth", 128)
    expect(page.locator(CURRENT)).to_have_text("Red.")

    page.get_by_role("button", name="Blue.").click()
    expect(video).to_have_js_property("currentTime", 2)
    expect(page.locator(CURRENT)).to_have_text("Blue.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(video).to_have_js_property("currentTime", 0)
    page.locator(".timeline span").nth(2).click()
    expect(video).to_have_js_property("currentTime", 0.9)
    expect(page.locator(CURRENT)).to_have_text("Green.")
    page.locator(".card button").nth(1).press("Space")
    expect(video).to_have_js_property("currentTime", 0)

    video.evaluate("video => video.play()")
    expect(page.locator(CURRENT)).to_have_text("Green.")


def test_thumbnails_stand_in_for_a_video_that_the_browser_cannot_play(page: Page, tmp_path: Path) -> None:
    visit(page, filmed(tmp_path / "a.avi", "mpeg4"), tmp_path / "a.html")
    expect(page.get_by_text("cannot find or play")).to_be_visible()
    page.get_by_role("button", name="Red.").click()
    expect(page.locator(CURRENT)).to_have_text("Red.")
    expect(page.locator(".fallback img")).to_have_attribute("alt", "The frame at 0:00.5")

    card = page.locator(".card").nth(1)
    expect(card).to_contain_text(re.compile(r"tomato\s+crème\s+Confidence\s+90%"))
    picture, agent = card.locator("img").bounding_box(), card.locator(".agent").bounding_box()
    assert picture and agent
    assert agent == pytest.approx(
        {"x": picture["x"] + 32, "y": picture["y"] + 9.6, "width": 64, "height": 38.4}, abs=0.5
    )


@pytest.mark.parametrize("name", [None, "gone.mp4"])
def test_a_page_works_without_its_video(page: Page, tmp_path: Path, name: str | None) -> None:
    visit(page, Paragraph("a", 3, SENTENCES, tmp_path / name if name else None), tmp_path / "a.html")
    expect(page.get_by_role("status")).to_be_visible()
    page.get_by_role("button", name="Green.").click()
    expect(page.locator(CURRENT)).to_have_text("Green.")
    blue, red, green = (bar.bounding_box() for bar in page.locator(".timeline span").all())
    assert blue and red and green
    assert red["y"] == blue["y"] < green["y"], "overlapping events get rows of their own"


def test_names_and_sentences_stay_text_and_fit_a_phone(page: Page, tmp_path: Path) -> None:
    for seed in range(8):
        rng = random.Random(seed)
        paragraph = random_paragraph(rng, awkward_text(rng) + "</title><script>fail()</script>" + "w" * 80)
        visit(page, paragraph, tmp_path / f"{seed}.html")
        assert page.title() == page.inner_text("h1") == tidied(paragraph.video_id)
        texts = [tidied(item.text) for item in paragraph.sentences]
        assert page.locator(".paragraph span").all_text_contents() == texts
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        index = tmp_path / f"index-{seed}.html"
        page.goto(saved(index, render_index([(paragraph, tmp_path / "a.html")], index)).as_uri())
        assert page.inner_text(".card a") == tidied(paragraph.video_id)
        assert page.inner_text(".card p") == tidied(paragraph.text)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_index_is_searched_and_followed_by_keyboard(page: Page, tmp_path: Path) -> None:
    colours = filmed(tmp_path / "colours #1.webm", "libvpx-vp9")
    dog = replace(colours, video_id="dog", sentences=(sentence(0, 3, "A red dog."),), path=None)
    pages = [(paragraph, tmp_path / f"{paragraph.video_id}.html") for paragraph in (dog, colours)]
    for paragraph, path in pages:
        saved(path, render("html", [paragraph], path))
    page.goto(saved(tmp_path / "index.html", render_index(pages, tmp_path / "index.html")).as_uri())
    expect(page.locator("img")).to_have_count(1)

    for query, found in [("RED", ["dog", "colours #1"]), ("red cat", []), ("creme colours", ["colours #1"])]:
        page.get_by_role("searchbox").fill(query)
        expect(page.get_by_role("link")).to_have_text(found)
        expect(page.get_by_role("status")).to_have_text(f"{len(found)} of 2 videos")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_title("colours #1")
