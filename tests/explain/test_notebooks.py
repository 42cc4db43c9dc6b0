import json
import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_a_notebook_is_saved_with_outputs_and_no_local_path(path):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert outputs
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert not re.findall(
        r"[\s\"'=(]/(?:home|Users|tmp|root|work|var|usr)/\S*", json.dumps(notebook)
    )


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs(path, tmp_path, skip_unless_runnable):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("anywidget")
    saved = nbformat.read(path, as_version=4)
    skip_unless_runnable("\n".join(cell.source for cell in saved.cells if cell.cell_type == "code"))
    notebook = nbclient.execute(saved, cwd=tmp_path, timeout=900)
    assert notebook.cells[-1].outputs
