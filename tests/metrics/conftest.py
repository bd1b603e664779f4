import json
import random
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest

from paracap.metrics import evaluation
from paracap.metrics import meteor as meteor_module
from paracap.metrics.meteor import Meteor

# Few words, so that n-grams repeat; stems, synonyms and function words, so that METEOR uses every stage.
WORDS = ["a", "the", "man", "men", "guy", "runs", "running", "car", "automobile", "is", "café", "."]

Corpus = tuple[list[list[str]], list[list[list[str]]]]


@pytest.fixture
def random_corpus() -> Callable[[int], Corpus]:
    """Candidates, one of them empty and one perfect, and their references."""

    def make(seed: int) -> Corpus:
        draw = random.Random(seed)
        words = draw.sample(WORDS, draw.randint(3, len(WORDS)))
        longest = draw.choice([6, 20, 80])

        def text() -> list[str]:
            return draw.choices(words, k=draw.randint(1, longest))

        references = [[text() for _ in range(draw.randint(1, 4))] for _ in range(draw.randint(3, 12))]
        return [[], references[1][0], *(text() for _ in references[2:])], references

    return make


@pytest.fixture
def write_json(tmp_path: Path) -> Callable[[str, object], Path]:
    def write(name: str, content: object) -> Path:
        (tmp_path / name).write_text(json.dumps(content), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def meteor_program(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Meteor]:
    """One program for all tests, under a path with a blank and in a decimal-comma locale."""
    if shutil.which("java") is None:
        pytest.skip("METEOR needs Java")
    folder = tmp_path_factory.mktemp("meteor") / "My Programs"
    shutil.copytree(meteor_module._program_folder(), folder)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(meteor_module, "_program_folder", lambda: folder)
            patch.setenv("_JAVA_OPTIONS", "-Duser.language=de -Duser.country=DE")
            program = stack.enter_context(meteor_module.running_meteor())
        yield program


@pytest.fixture
def shared_meteor(meteor_program: Meteor, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(evaluation, "running_meteor", lambda: nullcontext(meteor_program))
