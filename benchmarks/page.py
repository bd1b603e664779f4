"""What someone waits for on a library's page, in Chromium. The video is added, so use a scratch library.

python benchmarks/page.py LIBRARY VIDEO
"""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cyclopts
from common import PARACAP
from playwright.sync_api import Page, sync_playwright


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - start:.2f} s", flush=True)


def visit(tab: Page, address: str, video: Path) -> None:
    with timed("the list"):
        tab.goto(address)
        tab.locator(".cards h3").first.wait_for()
    for name, query in [("the first search", "someone opens a fridge"), ("another", "a dog in the street")]:
        tab.goto(address)
        tab.get_by_role("searchbox").fill(query)
        with timed(name):
            tab.keyboard.press("Enter")
            tab.locator("ol.cards .card").first.wait_for()
    with timed("a hit's editor"):
        tab.locator("ol.cards .card").first.get_by_role("link").first.click()
        tab.get_by_label("Sentence 1", exact=True).wait_for()
    tab.get_by_label("Sentence 1", exact=True).fill(f"A correction at {time.ctime()}.")
    with timed("a correction"):
        tab.keyboard.press("Enter")
        tab.get_by_text("Saved.").wait_for()
    tab.goto(address)
    with timed("a dropped video's first sentence"):
        tab.get_by_label("Add videos").set_input_files(video)
        tab.locator(".uploads ol li").first.wait_for()


def main(library: Path, video: Path) -> None:
    command = [*PARACAP, "serve", library]
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                with timed("the server's start"):
                    address = server.stdout.readline().strip()
                visit(tab, address, video)
            finally:
                server.terminate()


if __name__ == "__main__":
    cyclopts.run(main)
