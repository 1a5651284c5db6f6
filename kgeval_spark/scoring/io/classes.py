"""Read classes: lists of labels, tables of concepts, term-hypernym tables and ontologies."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.table import MAX_DRIVER_ROWS
from kgeval_spark.files.text import ending_of
from kgeval_spark.progress import log
from kgeval_spark.scoring.distance import normalise
from kgeval_spark.scoring.hierarchy import Concept
from kgeval_spark.scoring.io import grid as words
from kgeval_spark.scoring.io.grid import TOO_MANY_ROWS, Cell, Grid, Naming, values_in
from kgeval_spark.scoring.io.ontology import read_ontology
from kgeval_spark.scoring.io.sources import files_of, grid_of, is_file_name, is_rdf

TAXONOMY = ".taxo"  # TExEval's: an edge's number, a term and its hypernym


class _Row(NamedTuple):
    source: str
    line: int
    id: str | None  # None if the table has no ids
    labels: list[str]
    parents: list[str]


def read_classes(
    source: str, given: Any, naming: Naming, language: str | None, encoding: str | None = None
) -> dict[str, Concept]:
    parts = files_of(given) if is_file_name(given) else [given]
    if is_file_name(given) and any(map(is_rdf, parts)):
        if not all(map(is_rdf, parts)):
            raise InputError(source, "it holds both ontologies and tables. Give one kind.")
        return read_ontology(parts, language)
    rows: list[_Row] = []
    for part in parts:
        if (grid := grid_of(source, part, naming, ragged=True, encoding=encoding)).filled():
            rows += _rows(with_roles(grid, naming), naming)
        if len(rows) > MAX_DRIVER_ROWS:
            raise InputError(source, TOO_MANY_ROWS)
    if all(row.id for row in rows):
        return _by_id(rows)
    if any(row.id for row in rows):
        raise InputError(source, "some of its files give ids and some do not. Give them the same columns.")
    return _by_term(rows) if any(row.parents for row in rows) else _by_row(rows)


def with_roles(grid: Grid, naming: Naming) -> Grid:
    """Name the columns of a table that has no header."""
    if grid.header:
        return grid
    filled = grid.filled()
    roles = _roles(grid, filled, naming) if grid.separator else ["labels"] * len(filled)
    if grid.separator and len(filled) > 1 and ending_of(grid.source) != TAXONOMY:
        read = "a class's labels" if set(roles) == {"labels"} else ", ".join(roles)
        log.warning(
            "%s has no header, so a row is taken as %s, parted by %r. If not, give %s.",
            *(grid.source, read, grid.separator, naming.flag),
        )
    named = dict(zip(filled, roles, strict=True))
    return replace(grid, header=tuple(named.get(place, "") for place in range(grid.width)))


def _roles(grid: Grid, filled: Sequence[int], naming: Naming) -> list[str]:
    ending, columns = ending_of(grid.source), [grid.values(place) for place in filled]
    if len(filled) in (2, 3) and all(value.isdecimal() for value in columns[0]):
        return ["id", "term", "hypernym"][: len(filled)]
    if len(filled) == 1 or grid.separator == "|":
        return ["labels"] * len(filled)
    unclear = any("|" in value for column in columns for value in column) or ending == TAXONOMY
    if len(filled) == 2:
        terms, others = ([normalise(value) for value in column] for column in columns)
        linked = len(set(others)) < len(others) or not set(terms).isdisjoint(others)
        pairs = len(terms) == len(others)
        if not any("|" in term for term in terms) and (linked or (pairs and grid.separator == "\t")):
            unclear = not linked and any("|" in other for other in others)
            if not unclear:
                return ["term", "hypernym"]
        unclear = unclear or (pairs and ending == ".csv")
    if unclear:
        raise InputError(
            grid.source,
            "it has no header, and its columns may be ids, synonyms or hypernyms. Add a header, "
            f"or name them, as in {naming.flag} term,hypernym or {naming.flag} labels,labels.",
        )
    return ["labels"] * len(filled)


def _rows(grid: Grid, naming: Naming) -> Iterator[_Row]:
    ids, groups, parents = grid.places(words.IDS), grid.places(words.GROUPS), grid.places(words.PARENTS)
    labels = grid.places(words.LABELS)
    if not labels:  # with no other name, `concept` is the name
        labels, groups = groups[:1] or grid.places(words.TERMS), groups[1:]
    ids = (
        [place for place in ids if grid.header and grid.header[place].startswith(words.GROUPS)]
        or groups
        or ids
    )
    labels += grid.places(words.SYNONYMS)
    if not labels and len(filled := grid.filled()) == 1:
        labels, ids = filled, []
    if not labels:
        cause = f"no column holds labels. It has: {', '.join(grid.header or ())[:200]}."
        raise InputError(grid.source, f"{cause} Say which does, as in {naming.flag} labels=NAME.")
    if unread := [
        grid.header[i] for i in grid.filled() if grid.header and i not in (*ids[:1], *labels, *parents)
    ]:
        log.info("%s: these columns are not read: %s", grid.source, ", ".join(unread)[:200])
    if ids and parents:
        known = set(grid.values(ids[0]))
        if not any(one in known for _, cells in grid.rows for one in _listed(grid, cells, parents)):
            # Parents are named by their terms. If a term recurs, or some parent has no row, ids number edges.
            terms = [normalise(term) for term in grid.values(labels[0])]
            named = grid.places(words.HYPERNYMS) or (len(labels) == 1 and len(set(terms)) < len(terms))
            ids = [] if named else ids
    for line, cells in grid.rows:
        own, above = (
            [*filter(None, map(normalise, _listed(grid, cells, labels)))],
            _listed(grid, cells, parents),
        )
        key = "".join(values_in(cells[ids[0]])) if ids else None
        if key == "" and (own or above):
            raise InputError(grid.source, "the row has no id. Fill it in, or remove the row.", line)
        if not key and above and not own:
            raise InputError(grid.source, "the row has a parent but no term. Fill it in, or remove it.", line)
        if key or own:
            yield _Row(grid.source, line, key, own, above)


def _listed(grid: Grid, cells: Sequence[Cell], places: Sequence[int]) -> list[str]:
    """A cell of text holds several values with | between them, and one of a plural column also with ;."""
    found: list[str] = []
    for place in places:
        cell, name = cells[place], grid.header[place] if grid.header else ""
        if isinstance(cell, str):
            found += cell.split(";" if name.endswith("s") and grid.separator and "|" not in cell else "|")
        else:
            found += cell
    return [value.strip() for value in found if value.strip()]


def _by_row(rows: Sequence[_Row]) -> dict[str, Concept]:
    """Ids come from the labels, so that the order of rows decides no tie."""
    classes, seen = {}, Counter[str]()
    for labels in sorted(sorted(set(row.labels)) for row in rows):
        key = "|".join(labels)
        seen[key] += 1
        # No label has two spaces, so no other class has this id.
        classes[key if seen[key] == 1 else f"{key}  ({seen[key]})"] = Concept(frozenset(labels))
    return classes


def _by_term(rows: Sequence[_Row]) -> dict[str, Concept]:
    """A row's first label names its class. A hypernym needs no row of its own."""
    labels, parents = defaultdict(set), defaultdict(set)
    for row in rows:
        labels[row.labels[0]].update(row.labels)
    owners = _owners(labels)
    for row in rows:
        for name in map(normalise, row.parents):
            key = name if name in labels or name not in owners else _only(row, name, owners[name])
            parents[row.labels[0]].add(key)
            labels[key].add(name)
    return {key: Concept(frozenset(own), frozenset(parents[key])) for key, own in labels.items()}


def _by_id(rows: Sequence[_Row]) -> dict[str, Concept]:
    labels, parents = defaultdict[str, set[str]](set), defaultdict(set)
    for row in rows:
        labels[str(row.id)].update(row.labels)
    owners = _owners(labels)
    for row in rows:
        if not labels[str(row.id)]:
            raise InputError(row.source, f"the class {row.id!r} has no label. Give it one.", row.line)
        for name in row.parents:
            parents[row.id].add(name if name in labels else _only(row, name, owners.get(normalise(name), [])))
    return {key: Concept(frozenset(own), frozenset(parents[key])) for key, own in labels.items()}


def _owners(labels: dict[str, set[str]]) -> dict[str, list[str]]:
    owners: dict[str, list[str]] = {}
    for key, own in labels.items():
        for label in own:
            owners.setdefault(label, []).append(key)
    return owners


def _only(row: _Row, parent: str, owners: Sequence[str]) -> str:
    if len(owners) == 1:
        return owners[0]
    cause = (
        "is a label of several classes. Give its id." if owners else "is no class's id or label. Add its row."
    )
    raise InputError(row.source, f"the parent {parent[:120]!r} {cause}", row.line)
