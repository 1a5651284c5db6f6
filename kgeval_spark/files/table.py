"""A small table on the driver, row by row, with the line that each row came from."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from kgeval_spark.errors import InputError
from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.columns import TRIPLE, Wanted
from kgeval_spark.files.text import BadRow
from kgeval_spark.identity import PADDING, STATEMENT, belief_id
from kgeval_spark.progress import log

NAMES_A_BELIEF: Wanted = (("belief_id",), TRIPLE)
NAMES_A_COST: Wanted = (("belief_id", "cost"), ("predicate", "cost"))
NAMES_NO_BELIEF = "the row names no belief. Give belief_id, or subject, predicate and object."
EMPTY_TERM = "the subject, predicate or object is empty. Fill it in, or remove the row."
NO_ROWS = "it has no rows."
# A spreadsheet saves true and false in its own language.
TRUE_WORDS = (
    *("true", "t", "yes", "y", "1", "1.0", "correct", "right", "valid", "✓", "✔", "✅"),
    *("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"),
)
FALSE_WORDS = (
    *("false", "f", "no", "n", "0", "0.0", "incorrect", "wrong", "invalid", "✗", "✘", "❌"),
    *("falsch", "faux", "falso", "onwaar"),
)
MISSING_WORDS = ("", "na", "n/a", "nan", "null", "none")
MAX_DRIVER_ROWS = 500_000
MAX_DRIVER_CHARS = 100_000_000


@dataclass(frozen=True)
class Row:
    source: str
    line: int | None
    cells: Mapping[str, str]
    part: str = ""  # the worksheet or task, where a line alone does not find the row
    faults: Mapping[str, str] = field(default_factory=dict)  # why a cell has no value

    def error(self, cause: str) -> InputError:
        return InputError(self.source, f"in {self.part}, {cause}" if self.part else cause, self.line)

    def cell(self, column: str) -> str:
        """Return a cell that matters, so that a fault in it is refused."""
        if column in self.faults:
            raise self.error(self.faults[column])
        return self.cells.get(column, "")

    def belief(self) -> str:
        """Return the id of the belief that the row names, by `belief_id` or by its three parts."""
        if self.cell("belief_id"):
            return self.cells["belief_id"].lower()
        if not all(self.cells.get(part) for part in TRIPLE):
            raise self.error(NAMES_NO_BELIEF)
        return belief_id(*(self.cells.get(part, "") for part in (*TRIPLE, STATEMENT)))


@dataclass(frozen=True)
class SmallTable:
    source: str
    columns: tuple[str, ...]
    rows: list[Row]  # one lacks the columns that its file lacks
    set_aside: Sequence[tuple[str, BadRow]] = ()  # each with its source


def report_strays(source: str, named: int, found: int) -> None:
    """A file may cover other releases too, but one that matches nothing is a mistake."""
    if not found:
        raise InputError(source, "it names no belief of this release. Compare its terms with the graph's.")
    if found < named:
        log.warning("%s names %s beliefs that are not in this release.", source, f"{named - found:,}")


def as_cell(values: Iterable[str]) -> str:
    """Several values make a JSON array. One stands alone, unless it could pass for several."""
    kept = [value for value in values if value]
    if len(kept) == 1 and cell_values(kept[0]) == (kept[0],) and not kept[0].startswith("["):
        return kept[0]
    return json.dumps(kept, ensure_ascii=False) if kept else ""


def as_text(value: object) -> str:
    """Spell a typed cell as Spark does, but for fractions and times. A list is a JSON array."""
    if isinstance(value, bytes | bytearray):
        value = value.decode(errors="replace")
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return (
        str(value).lower() if isinstance(value, bool) else "" if value is None else str(value).strip(PADDING)
    )
