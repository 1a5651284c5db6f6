"""How much the embedded runtime takes on. docs/benchmarks.md has the measurements."""

from collections.abc import Callable, Sized
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

from kgeval_spark.errors import NeedsSparkError

_BYTES_FOR_A_ROW = 1000
_Rows = TypeVar("_Rows", bound=Sized)


def usable_memory() -> int:
    """The machine's bytes, or a container's if it has fewer."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # as cgroups 2 and 1 have it
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)


def most_rows() -> int:
    return usable_memory() // _BYTES_FOR_A_ROW


def counted(source: str, write: Callable[[_Rows], None]) -> Callable[[_Rows], None]:
    """Stop at once on an input that would run out of memory minutes later."""
    rows, most = 0, most_rows()

    def checked(batch: _Rows) -> None:
        nonlocal rows
        if (rows := rows + len(batch)) > most:
            raise NeedsSparkError(
                f"{source} has more than {most:,} rows, which is all that the embedded runtime takes with "
                "this machine's memory."
            )
        write(batch)

    return checked
