"""The page for users of pgmpy and pyAgrum, run in a notebook kernel."""

import re

import pytest

from test_tutorial import blocks


def test_the_page_runs_and_gives_what_its_comments_say(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "settings"))
    cells = list(map(nbformat.v4.new_code_cell, blocks("python", "from-pgmpy-and-pyagrum.md")))
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=tmp_path, kernel_name="python3", timeout=200)
    shown = [cell.outputs[-1]["data"] for cell in notebook.cells]
    said = [re.search(r"  # (.*)\n$", cell.source) for cell in notebook.cells]
    assert sum(map(bool, said)) >= 5
    assert [data["text/plain"] for data, it in zip(shown, said, strict=True) if it] == [
        it[1] for it in said if it
    ]
    assert ">Works</text>" in shown[0]["image/svg+xml"]
    assert "<caption>P(Well | Ill, Drug)</caption>" in shown[1]["text/html"]
