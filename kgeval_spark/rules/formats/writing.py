"""Write mined rules as a file that `--rules` reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.writing import check_writable, failures_refused, holds, write_file
from kgeval_spark.rules.learning import Learned

_HEADING = "# Mined by `kgeval mine`. A weight is the rule's PCA confidence."


def rules_path(out: Location, graph: Iterable[Location]) -> Path:
    """Check that rules can be written there, read back, and would replace no file of the graph."""
    with failures_refused(out):
        path = local_path(out)
        if path is None or os.fspath(out).endswith(("/", os.sep)) or (path.exists() and not path.is_file()):
            raise KgevalError(f"Rules cannot be written to {os.fspath(out)!r}. Name a local file.")
        if (suffix := Path(out).suffix.lower()) in (".pra", ".gz", ".bz2"):
            raise KgevalError(f"A {suffix} file would be read as another format. End {out} in .psl.")
        if any(holds(source, path) for source in filter(None, map(local_path, graph))):
            raise KgevalError(f"{out} is the graph, or would become part of it. Name another file.")
        check_writable(path)
    return path


def write_rules(path: Path, rules: Iterable[Learned]) -> None:
    write_file(path, "".join(f"{line}\n" for line in (_HEADING, *rules)))
