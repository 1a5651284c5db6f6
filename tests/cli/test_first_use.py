"""What a new user meets first: the wheel and the demo."""

import json
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT
from typer.testing import CliRunner

from kgeval_spark.cli.main import make_app


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("kgeval_spark/")}
    files = (path for path in (ROOT / "kgeval_spark").rglob("*") if path.is_file())
    assert packed == {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}


def test_the_demo_audits_two_releases_and_reports_the_drop(spark, tmp_path):
    store = str(tmp_path / "store")
    result = json.loads(
        CliRunner().invoke(make_app(), ["demo", "--store", store, "--json"], catch_exceptions=False).stdout
    )
    assert (result["done_reason"], result["baseline"]) == ("margin", "demo")
    assert result["accuracy"] == pytest.approx(result["truth"], abs=0.1)
    assert len(result["predicates"]) == 12
    assert result["slices"]["slices"][0]["condition"] == "extractor = patterns and pages = 1"
    assert result["kept"]["low"] >= 0.9 and result["kept"]["kept"] > result["beliefs"] / 2
    assert "It is less accurate than" in (tmp_path / result["report"]).read_text()
