"""Imports point one way."""

import ast
import re
from pathlib import Path

import pytest

import paracap

SOURCE = Path(paracap.__file__).parent
SHARED = {"errors", "progress", "results", "storage", "vocabulary"}
MAY_IMPORT = {
    "storage": {"errors"},
    "video": {"errors", "storage"},
    "formats": {"errors", "storage", "results", "video"},
    "metrics": {"errors", "storage", "results", "formats", "vocabulary"},
    "backbone": SHARED,
    "features": SHARED | {"video", "formats", "backbone"},
    "transcripts": SHARED | {"video", "backbone"},
    "model": set(),
    "decoding": {"model", "vocabulary"},
    "captioning": SHARED | {"video", "backbone", "features", "model", "decoding"},
    "runs": SHARED | {"video", "formats", "backbone", "features", "transcripts", "decoding", "captioning"},
    "training": SHARED | {"formats", "metrics", "backbone", "features", "model", "decoding", "captioning"},
    "library": SHARED | {"video", "formats", "backbone", "features", "transcripts", "runs"},
    "web": SHARED | {"video", "formats", "runs", "library"},
    "cli": SHARED | {"formats", "metrics", "features", "transcripts", "runs", "training", "library", "web"},
}
TORCH_FREE = {"storage", "video", "formats", "metrics", "runs", "library", "web", "cli"}


def imports_of(package):
    for path in (SOURCE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_before_it(package):
    used = {name[1] for name in imports_of(package) if name[0] == "paracap" and name[1:]}
    assert used <= MAY_IMPORT[package] | {package}


def test_every_package_has_its_place_and_few_modules_are_loose():
    assert {path.parent.name for path in SOURCE.glob("*/*.py")} == MAY_IMPORT.keys()
    assert len(list(SOURCE.glob("*.py"))) <= 7


def test_nothing_patches_a_library_or_uses_rays_private_parts():
    for path in SOURCE.rglob("*.py"):
        assert not re.search(r"\bunittest\b|ray\._", path.read_text(encoding="utf-8")), path


@pytest.mark.parametrize("package", sorted(TORCH_FREE))
def test_light_packages_know_nothing_of_torch(package):
    assert "torch" not in {name[0] for name in imports_of(package)}
