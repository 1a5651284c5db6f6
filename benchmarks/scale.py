"""What the benchmarks on large generated graphs share."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from common import ROOT, timed_command

FOLDER = ROOT / "build" / "scale"
MILLION = 1_000_000


def apart(function, *arguments):
    """Run in a new process, so that it has its own JVM and its own peak of memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """Linux only. `getrusage` would count the peak of the process that started this one."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def graph(beliefs: int) -> Path:
    folder = FOLDER / f"graph-{beliefs}"
    if not (folder / "whole").exists():
        timed_command("generate", "--beliefs", beliefs, "--out", folder)
        (folder / "whole").touch()
    return folder


def fresh(name: str) -> Path:
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    return FOLDER / name
