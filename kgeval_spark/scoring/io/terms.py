"""Read terms: a list, a column of a table, or every label of an ontology or a taxonomy."""

from collections.abc import Iterator
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.table import MAX_DRIVER_ROWS
from kgeval_spark.files.text import ending_of
from kgeval_spark.progress import log
from kgeval_spark.scoring.distance import normalise
from kgeval_spark.scoring.io.classes import TAXONOMY, with_roles
from kgeval_spark.scoring.io.grid import (
    HYPERNYMS,
    IDS,
    SURELY_TERMS,
    SYNONYMS,
    TERMS,
    TOO_MANY_ROWS,
    Grid,
    Naming,
    values_in,
)
from kgeval_spark.scoring.io.ontology import read_ontology
from kgeval_spark.scoring.io.sources import files_of, grid_of, is_file_name, is_rdf

MAX_TERM_CHARS = 1000


def read_terms(
    source: str, given: Any, naming: Naming, language: str | None, encoding: str | None = None
) -> list[str]:
    """Return them normalised, distinct and sorted."""
    terms, count = set[str](), 0
    for one in files_of(given) if is_file_name(given) else [given]:
        for line, text in _texts(source, one, naming, language, encoding):
            if len(text) > MAX_TERM_CHARS:
                cause = f"a term has more than {MAX_TERM_CHARS:,} characters. Give one term a line."
                raise InputError(one if is_file_name(one) else source, cause, line)
            terms.add(normalise(text))
            count += 1
        if len(terms) > MAX_DRIVER_ROWS:
            raise InputError(source, TOO_MANY_ROWS)
    terms.discard("")
    if count > len(terms):
        log.info("%s: %s terms, without %s empty or repeated.", source, f"{len(terms):,}", count - len(terms))
    return sorted(terms)


def _texts(
    source: str, given: Any, naming: Naming, language: str | None, encoding: str | None
) -> Iterator[tuple[int | None, str]]:
    if is_file_name(given) and is_rdf(given):
        yield from (
            (None, label) for one in read_ontology([given], language).values() for label in one.labels
        )
        return
    grid = grid_of(source, given, naming, ragged=False, encoding=encoding)
    if not grid.filled():
        return
    if ending_of(grid.source) == TAXONOMY:
        grid = with_roles(grid, naming)
    places = [_term_column(grid, naming)]
    if not naming.chosen:
        places += grid.places((*SYNONYMS, *HYPERNYMS))
    for line, cells in grid.rows:
        for text in [text for place in places for text in values_in(cells[place])] or [""]:
            # Only a table of concepts has several labels in a cell.
            yield from ((line, part) for part in (text.split("|") if len(places) > 1 else [text]))


def _term_column(grid: Grid, naming: Naming) -> int:
    named = grid.places(TERMS)
    # Beside `word`, a `label` of 0 and 1 is not the term.
    if places := [place for place in named if not grid.numeric(place)] or named:
        if grid.header and len(places) > 1 and places[0] not in grid.places(SURELY_TERMS):
            log.warning(
                "%s: terms are taken from the column %r, and not %r. If not, give %s term=NAME.",
                *(grid.source, grid.header[places[0]], grid.header[places[1]], naming.flag),
            )
        return places[0]
    filled = [place for place in grid.filled() if place not in grid.places(IDS)] or grid.filled()
    places = [place for place in filled if not grid.numeric(place)] or filled
    if grid.header and len(places) > 1:
        cause = f"it is not clear which column holds the terms: {', '.join(grid.header)[:200]}."
        raise InputError(grid.source, f"{cause} Say which, as in {naming.flag} term=NAME.")
    if not grid.header and (grid.width > 1 or ending_of(grid.source) in (".csv", ".tsv")):
        log.warning(
            "%s has no header, so its terms are taken from column %s, starting with %r. If not, give %s.",
            *(grid.source, places[0] + 1, grid.rows[0][1][places[0]][:120], naming.flag),
        )
    return places[0]
