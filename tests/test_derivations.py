import runpy
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from sympy import Rational

import symloss as sl

FOLDER = Path(__file__).parents[1] / "derivations"
SCRIPTS = sorted(path.name for path in FOLDER.glob("[0-9]*.py"))
PAGE = (FOLDER.parent / "docs" / "papers.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def beside_the_scripts(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


@cache
def claims_of(script):
    return load(script)["derive"]().claims


def load(name):
    return runpy.run_path(str(FOLDER / name))


def differences(script):
    return [c for c in claims_of(script) if c.published is not None and c.ours is not None]


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_derived_value_is_the_published_one_or_else_ours(script):
    assert claims_of(script)
    for claim in claims_of(script):
        assert claim.matches(claim.published if claim.ours is None else claim.ours), claim


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_difference_is_real_and_is_listed(script):
    for claim in differences(script):
        assert not claim.matches(claim.published), claim
    covered, listed = PAGE.split("## Differences")
    assert script in covered
    assert (f"| {script[:2]} |" in listed) == bool(differences(script))


def test_a_wrong_value_fails():
    record, notation = load("record.py"), load("notation.py")
    claim, p, y = record["Claim"], notation["p"], notation["y"]
    at = load("comparison.py")["samples"]()
    wrong = [
        claim("formula", sl.brier().formula, 1 - p[y], at=at),
        claim("one entry", sl.constant().formula, y, at=at),
        claim("number", Rational(1, 3), Rational(1, 3) + Rational(1, 10**20)),
        claim("length", [1, 2], [1, 2, 3]),
        claim("truth", True, False),
        claim("range", 1, record["at_most"](0)),
        claim("no difference", 1, 1, ours=1),
        claim("neither", 1, 2, ours=3),
    ]
    assert {each.verdict for each in wrong} == {"FAILS"}


def test_a_script_runs_by_itself_from_any_folder(tmp_path):
    command = [sys.executable, FOLDER / "03_misclassification.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "[differs] The risk at p\n    derived   1/2\n    our copy  1/5\n" in run.stdout


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_the_pdf_builds_and_every_line_fits(tmp_path):
    pytest.importorskip("matplotlib")
    pdf = load("build_pdf.py")["build"](tmp_path)
    assert pdf.read_bytes().startswith(b"%PDF")
    assert "Overfull" not in pdf.with_suffix(".log").read_text(errors="replace")


def test_a_missing_tex_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="texlive-latex-base"):
        load("build_pdf.py")["build"](tmp_path)


def test_a_missing_plot_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(SystemExit, match=r"\[plot\]"):
        load("build_pdf.py")["build"](tmp_path)
