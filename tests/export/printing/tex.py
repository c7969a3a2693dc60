"""Compile displays with the real pdflatex."""

import re
import shutil
import subprocess

import pytest

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def compile_body(body, folder, options=""):
    """Return the log of a document in the article class, which must compile."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{amsmath,amssymb}}"
    source = f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (folder / "page.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    log = (folder / "page.log").read_text(encoding="latin-1")
    assert run.returncode == 0, log[-1500:]
    return log


def faults(body, folder, options=""):
    """Return TeX's complaints about lines that are too long and characters that it lacks."""
    return re.findall(r"Overfull \\hbox.*|Missing character.*", compile_body(body, folder, options))


def displays(formulas):
    return "\n\n".join(f"\\[\n{formula}\n\\]" for formula in formulas)


def true_widths(formulas, folder):
    boxes = (
        rf"\sbox0{{$\displaystyle {formula}$}}\typeout{{WIDTH \the\wd0}}" for formula in formulas
    )
    log = compile_body("\n".join(boxes) + " x", folder)
    return [float(width) for width in re.findall(r"WIDTH ([\d.]+)pt", log)]
