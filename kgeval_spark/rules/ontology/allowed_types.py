"""A table whose rows say which types of subject and object a predicate may link."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import product

from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.table import FALSE_WORDS, TRUE_WORDS, Row
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log
from kgeval_spark.rules.ontology.constraints import AllowedTypes
from kgeval_spark.rules.ontology.relations import PREDICATE_COLUMNS, predicate_of

_ENDS = [
    (first + word, second + word)
    for word in ("type", "class", "label", "category", "")
    for first, second in (
        ("subject", "object"),
        ("subj", "obj"),
        ("head", "tail"),
        ("source", "target"),
        ("start", "end"),
        ("from", "to"),
    )
]
_VERDICTS = ("valid", "allowed", "isvalid", "isallowed")


def type_columns(columns: Collection[str]) -> tuple[str, str] | None:
    """Without a verdict, `domain` and `range` are those of a table with a row for each predicate."""
    pairs = [*_ENDS, *[("domain", "range")] * any(name in columns for name in _VERDICTS)]
    return next((pair for pair in pairs if pair[0] in columns and pair[1] in columns), None)


def read_allowed_types(rows: Iterable[Row], ends: tuple[str, str]) -> Iterator[AllowedTypes]:
    verdicts = defaultdict[str, dict[tuple[str, str], bool]](dict)
    for i, row in enumerate(rows):
        if not i and (unused := set(row.cells) - {"", *ends, *_VERDICTS, *PREDICATE_COLUMNS}):
            log.warning("%s: these columns make no rules: %s.", row.source, ", ".join(sorted(unused))[:300])
        pairs, allowed = verdicts[predicate_of(row)], _verdict(row)
        for subject, object in product(*(_types(row, end) for end in ends)):
            if not (subject or object or allowed):
                raise row.error(
                    "the row forbids a predicate for all types. Use --exclude-predicate for that."
                )
            if pairs.setdefault((subject, object), allowed) != allowed:
                raise row.error("an earlier row says the opposite of the same types. Keep one.")
    for predicate, pairs in verdicts.items():
        yes, no = (tuple(sorted(pair for pair in pairs if pairs[pair] == side)) for side in (True, False))
        yield AllowedTypes(predicate=predicate, allowed=yes, forbidden=no)


def _types(row: Row, column: str) -> list[str]:
    if not (names := cell_values(row.cells[column])):
        raise row.error("the row lacks a type. Fill it in, or write * for any.")
    return ["" if name == "*" else encode_term(name) for name in names]


def _verdict(row: Row) -> bool:
    column = next((name for name in _VERDICTS if name in row.cells), None)
    if column and (word := row.cells[column].lower()) not in (*TRUE_WORDS, *FALSE_WORDS):
        raise row.error(f"{column} must be true or false, and is {word[:40]!r}.")
    return not column or word in TRUE_WORDS
