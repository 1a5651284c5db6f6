"""Read local files on the driver, so that their faults are found before a JVM starts."""

from collections import Counter
from collections.abc import Iterator, Mapping

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Wanted
from kgeval_spark.files.formats.registry import FORMATS, reader_for, with_formats
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location
from kgeval_spark.files.negation import Marker, markers_in, stated_predicate
from kgeval_spark.files.readers import reader_of
from kgeval_spark.files.reading import PLAIN, Reading, advice_for, mostly_bad
from kgeval_spark.files.table import EMPTY_TERM, MAX_DRIVER_CHARS, MAX_DRIVER_ROWS, NO_ROWS, Row, SmallTable
from kgeval_spark.files.text import BadRow, Record, existing_path, refusal


def read_small(location: Location, wanted: Wanted, how: Reading = PLAIN) -> SmallTable | None:
    """Read a local table whole. Return None if it is remote, too large, or only Spark can spell it."""
    found = list_local(location, how.format)
    if found is None or not all(FORMATS[format].reader for format in found.formats.values()):
        return None
    if sum(existing_path(file).stat().st_size for file in found.formats) > MAX_DRIVER_CHARS:
        return None
    is_graph = list(wanted) == [TRIPLE]
    rows, bad, size = list[Row](), list[tuple[str, BadRow]](), 0
    names: dict[str, None] = {}
    for file, format in found.formats.items():
        reader = reader_of(file, format, wanted, how)
        if not reader.suits_the_driver(file):
            return None
        names |= dict.fromkeys(filter(None, reader.columns))
        markers = markers_in(reader.columns)
        for record in reader.records(file):
            if isinstance(record, Record):
                cells = dict(zip(reader.columns, record.cells, strict=True))
                try:
                    rows.append(Row(file, record.line, _stated(cells, markers, is_graph)))
                except ValueError as error:
                    record = BadRow(record.line, str(error), "\t".join(record.cells))
                else:
                    size += sum(map(len, record.cells))
            if isinstance(record, BadRow):
                bad.append((file, record))
                size += len(record.text)
            if len(rows) + len(bad) > MAX_DRIVER_ROWS or size > MAX_DRIVER_CHARS:
                if bad and not how.set_aside_bad_rows:
                    raise refusal(bad, 1, advice_for(bad[0][1].cause, _mostly_bad(bad, rows)) * is_graph)
                return None
    if bad and ((most := _mostly_bad(bad, rows)) or not how.set_aside_bad_rows):
        raise refusal(bad, len(bad), advice_for(bad[0][1].cause, most) * is_graph)
    if not rows:
        raise InputError(found.source, NO_ROWS)
    return SmallTable(found.source, tuple(names), rows, bad)


def read_rows(location: Location, wanted: Wanted) -> Iterator[Row]:
    """Yield the rows of one local table, and refuse the first bad one."""
    source = str(location)
    return reader_for(source, with_formats(source, [source], None)[source], wanted).rows(source)


def _stated(cells: dict[str, str], markers: Mapping[str, Marker], is_graph: bool) -> dict[str, str]:
    if is_graph and not all(cells[part] for part in TRIPLE):
        raise ValueError(EMPTY_TERM)
    if "predicate" in cells:
        cells["predicate"] = stated_predicate(cells, markers)
    return cells


def _mostly_bad(bad: list[tuple[str, BadRow]], rows: list[Row]) -> bool:
    return mostly_bad(Counter(file for file, _ in bad), Counter(row.source for row in rows))
