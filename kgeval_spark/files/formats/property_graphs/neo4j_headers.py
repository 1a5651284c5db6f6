"""The header of a file for `neo4j-admin database import`, whose fields are such as `id:ID(Movie)`."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from kgeval_spark.files.columns import TRIPLE, column_names
from kgeval_spark.files.formats.base import Dialect
from kgeval_spark.files.formats.layout import Layout, header_names
from kgeval_spark.files.formats.quoting import BACKSLASH, RAW

_FIELD = re.compile(
    r"(?P<name>.*?):(?P<kind>START_ID|END_ID|ID|TYPE|LABEL|IGNORE|int|long|float|double|boolean|byte|short|char"
    r"|string|point|date|(?:local)?(?:date)?time|duration|vector)(?P<array>\[\])?(?:\((?P<space>[^)]*)\))?"
    r"(?:\{(?P<options>.*)\})?(?::\w+)?",
    re.IGNORECASE,
)
_LABEL_OPTION = re.compile(r"""label\s*:\s*['"]?([^,'"]+)""")


class HeaderField(NamedTuple):
    name: str
    kind: str = "STRING"
    array: bool = False
    space: str = ""
    label: str = ""

    @property
    def is_property(self) -> bool:
        return bool(self.name) and self.kind not in ("START_ID", "END_ID", "ID", "TYPE", "LABEL", "IGNORE")


@dataclass(frozen=True)
class ImportHeader:
    cells: tuple[str, ...]
    fields: tuple[HeaderField, ...]
    separator: str
    line: int

    def places(self, kind: str) -> list[int]:
        return [i for i, field in enumerate(self.fields) if field.kind == kind]

    def space(self, kind: str) -> str:
        return self.fields[self.places(kind)[0]].space

    @property
    def of_relationships(self) -> bool:
        return bool(self.places("START_ID") and self.places("END_ID"))

    def layout(self, dialect: Dialect, in_file: bool = True) -> Layout:
        """Return how to split the rows below it, or those of a file that has no header of its own."""
        names = header_names(self.cells)
        layout = Layout(names, self.separator, dialect.quoting != RAW, self.line if in_file else 0, names)
        return replace(layout, escaped=dialect.quoting == BACKSLASH, encoding=dialect.encoding)

    def values(self, cell: str) -> list[str]:
        """An import that parts its fields with semicolons has to part its arrays otherwise."""
        return cell.split("|" if self.separator == ";" else ";")


def header_in(lines: Iterable[str]) -> ImportHeader | None:
    """Return the first line, if it is a header for nodes or for relationships."""
    headers = first_line_as_headers(lines)
    fitting = [one for one in headers if one.of_relationships or _is_of_nodes(one)]
    header = max(fitting, key=lambda one: len(one.fields), default=None)
    return _with_type(header) if header and header.of_relationships and not header.places("TYPE") else header


def starts_with_header(start: str) -> bool:
    return header_in(start.splitlines()) is not None


def first_line_as_headers(lines: Iterable[str]) -> list[ImportHeader]:
    """Split the first line that has text at each usual separator."""
    number, line = next(((i, one) for i, one in enumerate(lines, 1) if one.strip(",;| \t\r\n")), (0, ""))
    headers = []
    for separator in ",\t;|":
        split = csv.reader([line[:100_000].rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        cells = _without_empty_end([cell.strip() for cell in next(split, [])])
        headers.append(ImportHeader(cells, tuple(map(_field, cells)), separator, number))
    return headers


def _with_type(header: ImportHeader) -> ImportHeader:
    """Take a property such as `relation` for the type, as any table's reader would."""
    named = [field.name if field.is_property else "" for field in header.fields]
    columns = column_names("", ["subject", "object", *named], [TRIPLE])[2:]
    pairs = zip(columns, header.fields, strict=True)
    fields = (HeaderField("", "TYPE") if name == "predicate" else field for name, field in pairs)
    return replace(header, fields=tuple(fields))


def _is_of_nodes(header: ImportHeader) -> bool:
    """A triple may have a term such as `ex:id`, so only capitals count."""
    ids = [header.cells[i] for i in header.places("ID")]
    plain = all(re.fullmatch(r"[\w .-]*", field.name) for field in header.fields)
    is_table = {"subject", "object"} <= set(header_names(header.cells))
    return plain and not is_table and any(":ID" in cell for cell in ids)


def _without_empty_end(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(cells[: max((i for i, cell in enumerate(cells, 1) if cell), default=0)])


def _field(cell: str) -> HeaderField:
    if not (match := _FIELD.fullmatch(cell)):
        return HeaderField(cell)
    label = _LABEL_OPTION.search(match["options"] or "")
    kind, space = match["kind"].upper(), match["space"] or ""
    return HeaderField(match["name"], kind, bool(match["array"]), space, label[1].strip() if label else "")
