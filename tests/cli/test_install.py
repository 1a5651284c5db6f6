"""The package as users get it, run outside the checkout."""

import json
import subprocess
import sys
import venv

import pytest
from helpers import ROOT, made_once

pytestmark = [pytest.mark.install, pytest.mark.xdist_group("cluster")]


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    def make(folder):
        venv.create(folder, with_pip=True)
        call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, cwd=ROOT)
        wheel, pip = next(folder.glob("*.whl")), folder / "bin" / "pip"
        sources = {"git": ["--no-deps", f"git+{ROOT.as_uri()}"], "wheel": [wheel]}
        for name, source in sources.items():
            call(pip, "uninstall", "--yes", "kgeval-spark", cwd=folder)
            call(pip, "install", "--no-compile", *source, cwd=folder)
            (folder / f"{name}.txt").write_text(call(pip, "show", "--files", "kgeval-spark", cwd=folder))

    return made_once(tmp_path_factory, "installed", make)


def test_git_and_the_wheel_install_the_same_files(installed):
    assert (installed / "git.txt").read_text() == (installed / "wheel.txt").read_text()
    assert "kgeval_spark/reporting/audit.html" in (installed / "wheel.txt").read_text()


def test_the_installed_package_runs_the_demo_with_no_java(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/none")
    result = json.loads(call(installed / "bin" / "kgeval", "demo", "--json", cwd=tmp_path))
    assert result["done_reason"] == "margin"
    assert "It is less accurate than" in (tmp_path / result["report"]).read_text()
