import re

import nbformat
import pytest
from helpers import ROOT
from nbclient import NotebookClient
from series import FIRST


def outputs_of(name, folder):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_first_audit_comes_near_the_truth(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    printed = "".join(output.get("text", "") for output in outputs_of("first-audit", tmp_path))
    estimate, truth = re.search(r"labels: ([\d.]+)%.*\nThe truth is ([\d.]+)%", printed).groups()
    assert float(estimate) == pytest.approx(float(truth), abs=7.5)


def test_the_release_history_is_read_from_the_tables(stages, tmp_path, monkeypatch):
    monkeypatch.setenv("KGEVAL_STORE", str(stages / "finished"))
    shown = [output.get("data", {}) for output in outputs_of("release-history", tmp_path)]
    assert FIRST in shown[0]["text/plain"]
    assert any("image/png" in data for data in shown)
