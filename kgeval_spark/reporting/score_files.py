"""The files that scoring writes: where they may go, and the tables of matches and signals."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from kgeval_spark.crowd.formats.batches import check_free
from kgeval_spark.crowd.formats.cells import guarded
from kgeval_spark.crowd.formats.reading import check_no_answers
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.writing import check_writable, failures_refused, holds, write_file
from kgeval_spark.identity import STATEMENT, belief_id

TABLE_ENDINGS, PAGE_ENDINGS = (".csv", ".tsv"), (".html", ".htm")
_SHOWN_CHARS = 10_000  # of a term in a signal file, where the id names the belief


def checked_path(flag: str, out: Location, endings: Sequence[str], taken: Iterable[Location]) -> Path:
    """Refuse now what could not be written after the search. `taken` are the inputs and other outputs."""
    with failures_refused(out):
        path = local_path(out)
        if path and any(
            holds(other, path) or other == path for other in filter(None, map(local_path, taken))
        ):
            raise KgevalError(
                f"{flag} {out} would replace or join another file of this command. Name another."
            )
        if path is None or path.suffix.lower() not in endings or (path.exists() and not path.is_file()):
            kinds = " or ".join(endings)
            raise KgevalError(
                f"{flag} takes a local file that ends in {kinds}, and was given {os.fspath(out)!r}."
            )
        check_writable(path)
    if path.suffix.lower() in PAGE_ENDINGS:
        check_free(path, (), "report")
    else:
        check_no_answers(path)
    return path


def write_page(path: Path, page: str) -> None:
    check_free(path, (), "report")  # again, as a batch may have come during the search
    write_file(path, page)


def write_matches(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    _write_table(path, list(rows[0]), (row.values() for row in rows), csv.QUOTE_MINIMAL)


def write_signals(path: Path, signals: Sequence[tuple[Sequence[str], float | None]]) -> None:
    """A belief is given as its triple and its statement, which may be empty."""
    # Quotes in a tab-separated file count as text unless its header has them too.
    quoted = any(mark in part for belief, _ in signals for part in belief for mark in '"\t\r\n')
    parts = (*TRIPLE, STATEMENT) if any(belief[-1] for belief, _ in signals) else TRIPLE
    rows = (
        (belief_id(*belief), *(part[:_SHOWN_CHARS] for part in belief[: len(parts)]), relevance)
        for belief, relevance in signals
    )
    _write_table(
        path, ("belief_id", *parts, "relevance"), rows, csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
    )


def _write_table(
    path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]], quoting: Literal[0, 1]
) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerow(header)
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    write_file(path, text.getvalue())
