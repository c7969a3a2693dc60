import json
from pathlib import Path

import pytest

TOUR = Path(__file__).parents[1] / "docs" / "tour.ipynb"


@pytest.fixture(scope="module")
def outputs():
    for module in ("ipykernel", "matplotlib"):
        pytest.importorskip(module)
    notebook = pytest.importorskip("nbformat").read(TOUR, as_version=4)
    client = pytest.importorskip("nbclient").NotebookClient(notebook, timeout=300)
    with pytest.MonkeyPatch.context() as patch:
        # The kernel would inherit a backend that draws nothing in the notebook.
        patch.delenv("MPLBACKEND", raising=False)
        client.execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_tour_is_stored_without_outputs():
    cells = json.loads(TOUR.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_the_tour_runs_and_shows_latex_and_a_picture(outputs):
    results = [output.data for output in outputs if output.output_type == "execute_result"]
    assert all(result["text/latex"].startswith("$") for result in results)
    assert r"\sum_i p_i^a" in results[0]["text/latex"]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any(output.get("name") == "stderr" for output in outputs)
