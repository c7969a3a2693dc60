import io
import os
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

from symloss.cli import main


def test_the_report_has_every_part(capsys):
    assert main(["1 - sum(p^2)"]) == 0
    lines = capsys.readouterr().out.splitlines()
    labels = [line.split()[0] for line in lines if not line.startswith(" ")]
    assert labels == ["risk", "loss", "verdict", "antipolar", "normalisation"]
    assert lines[1].endswith("1 - 2 p_y + sum_i p_i^2")


@pytest.mark.parametrize(
    "words",
    [["-sum(p*log(p))", "-n", "3"], ["-n3", "-sum(p*log(p))"], ["-n", "3", "--", "-sum(p ln p)"]],
)
def test_a_risk_may_start_with_a_minus_sign(words, capsys):
    assert main([*words, "--latex"]) == 0
    assert r"-\log p_y" in capsys.readouterr().out


def test_the_risk_may_come_from_standard_input(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1 - max(p)\r\n"))
    assert main(["-"]) == 0
    assert "n/(n - 1)" in capsys.readouterr().out


def test_the_numpy_module_runs(capsys):
    assert main(["(1 - sum(p^a))/(a - 1)", "--where", "-a < 0", "--numpy"]) == 0
    module = {}
    exec(capsys.readouterr().out, module)
    assert_allclose(module["loss"]([0.2, 0.3, 0.5], a=2), [0.98, 0.78, 0.38])


def test_a_negative_risk_still_shows_its_loss(capsys):
    assert main(["-sum(p^2)"]) == 0
    assert "none." in capsys.readouterr().out


@pytest.mark.parametrize("words", [["1 - sum(p^2"], ["sum(p^2)"], ["1", "-n", "1"], ["0,5 p1 p2"]])
def test_bad_input_gives_one_message(words, capsys):
    assert main(words) == 1
    shown = capsys.readouterr()
    assert not shown.out
    assert shown.err.startswith("symloss: ")


def test_the_output_does_not_depend_on_the_hash_seed():
    command = [sys.executable, "-m", "symloss", "sqrt(p1 p2) + sqrt(p2 p3) - a p1 log p1"]
    outputs = {
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    }
    assert len(outputs) == 1


def test_importing_loads_no_extra():
    code = "import sys, symloss; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numba", "torch", "jax", "sklearn", "matplotlib", "pandas", "scipy"}


def test_a_closed_pipe_gives_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "symloss", "1 - sum(p^2)"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")
