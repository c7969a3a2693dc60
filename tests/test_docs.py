"""Every example in the manual and in a docstring runs, and prints what it shows."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import symloss as sl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [p for p in sorted((ROOT / "symloss").rglob("*.py")) if ">>>" in p.read_text("utf-8")]


def run(example):
    runner = doctest.DebugRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    try:
        runner.run(example)
    except doctest.UnexpectedException as failure:
        error = failure.exc_info[1]
        if isinstance(error, ImportError):
            pytest.skip(f"needs an extra: {error}")
        raise AssertionError(failure.example.source) from error
    except doctest.DocTestFailure as failure:
        pytest.fail(f">>> {failure.example.source}{failure.got}shown:\n{failure.example.want}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_of_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text = re.sub(r"(?m)^```.*$", "", page.read_text("utf-8"))
    run(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_the_docstrings_of_a_module(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for example in doctest.DocTestFinder().find(importlib.import_module(name)):
        run(example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_all_that_is_public():
    classes = (sl.Loss, sl.Formula, sl.Target, sl.Surrogate, sl.Link, sl.RegretBound)
    members = {name for kind in classes for name in dir(kind) if not name.startswith("_")}
    words = re.findall(r"\w+", (ROOT / "docs" / "reference.md").read_text("utf-8"))
    assert {*sl.__all__, *members} - set(words) == set()
