"""The names of a table's columns, and which of them hold the triple."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from kgeval_spark.errors import InputError, KgevalError

TRIPLE = ("subject", "predicate", "object")
NAMED = ("term", "name")

Wanted = Sequence[Sequence[str]]
"""Sets of columns, any one of which makes a header."""

# Ends go in pairs: alone, `source` and `value` are as often something else.
_ENDS = (
    ("subject", "object"),
    ("head", "tail"),
    ("entity", "value"),
    ("node1", "node2"),
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("s", "o"),
    ("h", "t"),
    ("subj", "obj"),
    ("entity1", "entity2"),
    ("head_entity", "tail_entity"),
    ("subject_id", "object_id"),
    (":start_id", ":end_id"),
)
_PREDICATES = (
    *("predicate", "edge_label", "relation", "relationship", "property", "predicate_id"),
    *("pred", "rel", "p", "r", ":type", "type"),
)
_TERMS, _NAMES = ("term", "id", "iri", "uri", "entity", "node"), ("name", "label", "title")
HEADER_WORDS = {*chain(*_ENDS), *_PREDICATES, *_TERMS, *_NAMES}


def column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


@dataclass(frozen=True)
class Columns:
    """What the user gives: `every` column's name in order, or the header's names for the `triple`."""

    every: tuple[str, ...] = ()
    triple: tuple[str, ...] = ()
    given: object = field(default=None, compare=False, repr=False)  # as it was spelled, for the stored scores

    @classmethod
    def of(cls, given: str | Sequence[str] | Mapping[str, str] | None) -> "Columns":
        return replace(cls._parsed(given), given=given)

    @classmethod
    def _parsed(cls, given: str | Sequence[str] | Mapping[str, str] | None) -> "Columns":
        if not given:
            return cls()
        if isinstance(given, Mapping):
            given = [f"{part}={name}" for part, name in given.items()]
        items = given.split(",") if isinstance(given, str) else given
        if all("=" in item for item in items):
            pairs = {
                column_name(part): column_name(name) for part, _, name in (i.partition("=") for i in items)
            }
            triple = tuple(pairs.get(part, part) for part in TRIPLE)
            if set(pairs) <= set(TRIPLE) and len(pairs) == len(items) and len(set(triple) - {""}) == 3:
                return cls(triple=triple)
        else:
            names = tuple("" if item.strip() == "-" else column_name(item) for item in items)
            if set(TRIPLE) <= set(names):
                return cls(every=names)
            if len(set(names) - {""}) == len(names) == 3:
                return cls(triple=names)
        raise KgevalError(
            "--columns takes the header's names, as in subject=from,predicate=link,object=to, "
            "or a name for each column in order, as in id,subject,predicate,object."
        )


USUAL = Columns()


def column_names(
    source: str, cells: Sequence[str], wanted: Wanted, given: Columns = USUAL
) -> tuple[str, ...]:
    """Return a header's names, with ours in place of other words for the same."""
    names = tuple(map(column_name, cells))
    if NAMED in wanted:
        return _renamed(names, [_first(_TERMS, names), _first(_NAMES, names)], NAMED)
    return _renamed(names, given.triple or _triple_in(source, names), TRIPLE)


def typed_names(source: str, cells: Sequence[str], wanted: Wanted, given: Columns = USUAL) -> tuple[str, ...]:
    """Return the checked names of a table that always has some, such as Parquet."""
    if given.every and len(given.every) != len(cells):
        raise InputError(source, f"it has {len(cells)} columns, and --columns names {len(given.every)}.")
    names = given.every or column_names(source, cells, wanted, given)
    check_columns(source, names, wanted, given=given)
    return names


def has_columns(columns: Sequence[str], wanted: Wanted) -> bool:
    return any(set(names) <= set(columns) for names in wanted)


def needs(wanted: Wanted, given: Columns = USUAL) -> str:
    """Name the first few sets only: the rest are other words for the same."""
    return " or ".join(", ".join(names) for names in ([given.triple] if given.triple else wanted[:4]))


def remedy(wanted: Wanted) -> str:
    return " Say which hold the triple with --columns." if list(wanted) == [TRIPLE] else ""


def check_columns(
    source: str, columns: Sequence[str], wanted: Wanted, line: int | None = None, given: Columns = USUAL
) -> None:
    if not has_columns(columns, wanted):
        cause = f"needs the columns {needs(wanted, given)}, but has: {', '.join(columns)[:200]}."
        raise InputError(source, cause + remedy(wanted), line)
    for name in columns:
        if name and columns.count(name) > 1:
            raise InputError(source, f"two columns are named '{name}'. Rename or remove one.", line)


def looks_like_a_header(cells: Sequence[str]) -> bool:
    """One such word may be data, as `type` and `subject` are predicates too."""
    return len({column_name(cell).lstrip("?") for cell in cells} & HEADER_WORDS) >= 2


def _triple_in(source: str, names: Sequence[str]) -> list[str | None]:
    bare = {name.lstrip("?"): name for name in names}  # SPARQL's results keep the mark of a variable
    ends = [pair for pair in _ENDS if set(pair) <= set(bare)]
    if not ends:
        return [None]
    predicate = _first(("label", *_PREDICATES) if ends[0][0] == "node1" else _PREDICATES, list(bare))
    if predicate and len(ends) > 1 and ends[0] != _ENDS[0]:
        either = ", or ".join(" and ".join(pair) for pair in ends)
        raise InputError(source, f"the subject and object may be {either}. Say which with --columns.")
    return [bare[ends[0][0]], predicate and bare[predicate], bare[ends[0][1]]]


def _first(words: Sequence[str], names: Sequence[str]) -> str | None:
    return next((word for word in words if word in names), None)


def _renamed(names: Sequence[str], old: Sequence[str | None], new: Sequence[str]) -> tuple[str, ...]:
    if old[0] is None or (None in old and new != TRIPLE):
        return tuple(names)
    # A column that has one of our names but was not chosen for it must not pass for it.
    changes = {name: f"{name}_column" for name in new} | dict(zip(old, new, strict=True))
    if not set(old) <= set(names):
        return tuple(changes[name] if name in new and name not in old else name for name in names)
    return tuple(changes.get(name, name) for name in names)
