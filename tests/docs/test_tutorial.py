"""Run the `console` blocks of the tutorial, the README and the guides, and compare what they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHOW_EXIT_CODE = "echo $?"


def transcript(page: Path) -> list[tuple[str, str]]:
    """Return each command with the output that the page shows for it."""
    blocks = "".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    return [tuple(part.split("\n", 1)) for part in re.split(r"^\$ ", blocks, flags=re.MULTILINE)[1:]]


def matches(shown: str, printed: str) -> bool:
    """`...` stands for any text, and the width of white space does not count."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def run(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    programs = 'python() { "$PYTHON" "$@"; }; kgeval() { python -m kgeval_spark "$@"; }'
    settings = {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "COLUMNS": "120"}
    return subprocess.run(
        ["sh", "-c", f"{programs}; {command}"],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if transcript(page)], ids=lambda page: page.stem)
def test_the_commands_print_what_the_page_shows(page, tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "tutorial", tmp_path / "tutorial")
    steps = transcript(page)
    for (command, shown), (following, its_output) in zip(steps, [*steps[1:], ("", "")], strict=True):
        if command == SHOW_EXIT_CODE:
            continue
        done = run(command, folder)
        assert done.returncode == (int(its_output) if following == SHOW_EXIT_CODE else 0), done.stderr
        assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}\nBut the page shows:\n{shown}"


def test_the_tutorial_goes_from_a_file_to_a_report():
    commands = [command.split()[:2] for command, _ in transcript(ROOT / "docs" / "tutorial.md")]
    assert all(["kgeval", name] in commands for name in ("build", "next", "submit", "report"))


def test_other_output_does_not_match():
    assert matches("Accuracy  85.4% ...\n...\nDone", "Accuracy 85.4% (95% interval)\nLabels 125\nDone\n")
    assert not matches("Accuracy  85.4% ...", "Accuracy 85.5% (95% interval)")
    assert not matches("Accuracy  85.4%", "Accuracy 85.4%\nDone")
