"""Read triples as `build` does, or from a term-hypernym table, and normalise them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, USUAL, typed_names
from kgeval_spark.files.formats.headers import possible_headers
from kgeval_spark.files.formats.registry import format_of
from kgeval_spark.files.location import input_path
from kgeval_spark.files.negation import markers_in, stated_predicate
from kgeval_spark.files.rdf import is_node, literal_of, local_name
from kgeval_spark.files.reading import MOSTLY_BAD, Reading, mostly_bad
from kgeval_spark.files.small import read_small
from kgeval_spark.files.table import EMPTY_TERM, FALSE_WORDS, NO_ROWS, TRUE_WORDS
from kgeval_spark.files.text import ending_of, text_of
from kgeval_spark.identity import NEGATION, encode_term
from kgeval_spark.progress import log
from kgeval_spark.scoring.distance import normalise
from kgeval_spark.scoring.io import grid as words
from kgeval_spark.scoring.io.classes import TAXONOMY, with_roles
from kgeval_spark.scoring.io.grid import Grid, Naming, grid_of_objects, is_spark_frame
from kgeval_spark.scoring.io.sources import grid_of, is_file_name
from kgeval_spark.scoring.search import Item

HYPERNYM = "hypernym"  # the predicate of a taxonomy's edges


class ScoredBelief(NamedTuple):
    subject: str
    predicate: str
    object: str
    label: str  # from the column of that name, if any
    edge_statement: str = ""


Collect = Callable[[Any, Reading], list[ScoredBelief]]
"""Reads through a runtime what the driver cannot."""


def read_triples(source: str, given: Any, how: Reading, collect: Collect) -> list[ScoredBelief]:
    """Terms are spelled as in a build, so that the beliefs have their ids."""
    with _emptiness_allowed():
        if is_file_name(given) and _is_taxonomy(os.fspath(given), how):
            return _edges(
                with_roles(grid_of(source, os.fspath(given), Naming(), True, how.encoding), Naming())
            )
        if is_file_name(given) and (table := read_small(given, [TRIPLE], how)):
            if table.set_aside:
                log.warning("%s: %s bad rows are set aside.", source, f"{len(table.set_aside):,}")
            return [_belief([row.cells.get(name, "") for name in ScoredBelief._fields]) for row in table.rows]
        if not is_file_name(given) and not is_spark_frame(given):
            return _from_grid(grid_of_objects(source, given), how)
        return collect(given, how)
    return []


def judged(source: str, beliefs: Sequence[ScoredBelief]) -> tuple[list[ScoredBelief], list[ScoredBelief]]:
    """Part a gold graph into its true and false beliefs, as it may be a file of labels."""
    verdicts, labels = {*TRUE_WORDS, *FALSE_WORDS}, [belief.label.lower() for belief in beliefs]
    if 2 * sum(label in verdicts for label in labels) <= len(labels):  # its labels are names, if any
        return list(beliefs), []
    if odd := sorted(set(labels) - verdicts):
        raise InputError(source, f"a row's label is {odd[0][:60]!r}. It must be true or false.")
    false = [belief for belief, label in zip(beliefs, labels, strict=True) if label in FALSE_WORDS]
    if false:
        log.warning("%s: %s rows are labelled false, and are not gold.", source, f"{len(false):,}")
    return [belief for belief, label in zip(beliefs, labels, strict=True) if label in TRUE_WORDS], false


def statements_of(beliefs: Iterable[ScoredBelief]) -> dict[Item, list[str]]:
    """Each statement of a triple is a belief of its own. A bare triple has the empty one."""
    found = defaultdict[Item, set[str]](set)
    for belief in beliefs:
        found[belief[:3]].add(belief.edge_statement)
    return {triple: sorted(some) for triple, some in found.items()}


def warn_of_statements(source: str, beliefs: Iterable[ScoredBelief]) -> None:
    if count := len({belief for belief in beliefs if belief.edge_statement}):
        log.warning(
            "%s: %s edges have a statement, which is not compared. They match by their triples alone.",
            *(source, f"{count:,}"),
        )


def items_of(beliefs: Iterable[ScoredBelief], local_names: bool) -> dict[Item, Item]:
    """Return each triple with its normalised form."""
    known: dict[str, str] = {}

    def form(term: str) -> str:
        if term not in known:
            text = term if not local_names else local_name(term) if is_node(term) else literal_of(term).text
            known[term] = normalise(text) or " ".join(ascii(term).split())  # a belief may hold blank text
        return known[term]

    def predicate_form(name: str) -> str:
        return NEGATION + form(name.removeprefix(NEGATION)) if name.startswith(NEGATION) else form(name)

    return {(s, p, o): (form(s), predicate_form(p), form(o)) for s, p, o, *_ in beliefs}


@contextmanager
def _emptiness_allowed() -> Iterator[None]:
    """A build refuses a graph with no rows, but an empty output has a score."""
    try:
        yield
    except InputError as error:
        if error.cause != NO_ROWS and not error.cause.startswith("the file is empty"):
            raise


def _belief(cells: Sequence[str]) -> ScoredBelief:
    return ScoredBelief(*map(encode_term, cells[:4]), *cells[4:])  # a statement is no term


def _is_taxonomy(file: str, how: Reading) -> bool:
    path = input_path(file)
    if how.format or how.columns != USUAL or not (path and path.is_file()):
        return False
    if ending_of(file) == TAXONOMY:
        return True
    top = list(islice(text_of(file, encoding=how.encoding), 5)) if format_of(file) == "table" else []
    return any(_heads_a_taxonomy(layout.header) for layout in possible_headers(top))


def _heads_a_taxonomy(names: Sequence[str]) -> bool:
    """A triple may have these words too, but then `hypernym` is its predicate, between two other terms."""
    is_triple = len(names) == 3 and names[1] == HYPERNYM and not set(names) <= {"", *words.HEADER_WORDS}
    return HYPERNYM in names and ("term" in names or "hyponym" in names) and not is_triple


def _edges(grid: Grid) -> list[ScoredBelief]:
    terms, parents = grid.places(words.LABELS), grid.places(words.HYPERNYMS)
    if grid.rows and not (terms and parents):
        raise InputError(grid.source, "a taxonomy needs a term and its hypernym in each row.")
    edges = [(line, str(cells[terms[0]]), str(cells[parents[0]])) for line, cells in grid.rows]
    if lacking := [line for line, term, parent in edges if parent and not term]:
        raise InputError(grid.source, EMPTY_TERM, lacking[0])
    return [_belief([term, HYPERNYM, parent, ""]) for _, term, parent in edges if parent]  # a root has none


def _from_grid(grid: Grid, how: Reading) -> list[ScoredBelief]:
    if not grid.filled():
        return []
    if how.columns == USUAL and grid.places(words.HYPERNYMS):
        return _edges(grid)
    if not (grid.header or how.columns.every or grid.width == len(TRIPLE)):
        raise InputError(
            grid.source, f"its rows have {grid.width} values. Give subject, predicate and object."
        )
    names = typed_names(grid.source, grid.header or how.columns.every or TRIPLE, [TRIPLE], how.columns)
    beliefs, bad, markers = [], list[InputError](), markers_in(names)
    for line, cells in grid.rows:
        row = dict(zip(names, map(str, cells), strict=True))
        try:
            row["predicate"] = stated_predicate(row, markers)
        except ValueError as error:
            bad.append(InputError(grid.source, str(error), line))
            continue
        if all(row[part] for part in TRIPLE):
            beliefs.append(_belief([row.get(name, "") for name in ScoredBelief._fields]))
        elif any(cells):
            bad.append(InputError(grid.source, EMPTY_TERM, line))
    if bad and not how.set_aside_bad_rows:
        raise bad[0]
    if mostly_bad({grid.source: len(bad)}, {grid.source: len(beliefs)}):
        raise InputError(grid.source, f"{bad[0].cause} {MOSTLY_BAD}", bad[0].line)
    if bad:
        log.warning("%s: %s bad rows are set aside.", grid.source, f"{len(bad):,}")
    return beliefs
