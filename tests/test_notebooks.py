"""Every notebook runs from top to bottom."""

import nbformat
import pytest
from nbclient import NotebookClient

from samples import ROOT

#: A front-end shows its errors in itself, so each is asked for its result at the end.
LAST_CELL = """
import gc
from glmselect.widgets.app import App
apps = [each for each in gc.get_objects() if issubclass(type(each), App)]
assert apps and all(each.result is not None for each in apps)
"""


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(path, tmp_path):
    book = nbformat.read(path, 4)
    book.cells.append(nbformat.v4.new_code_cell(LAST_CELL))
    NotebookClient(book, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)
