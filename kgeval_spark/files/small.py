"""Read local files on the driver, so that their faults are found before a JVM starts."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, USUAL, Columns, Wanted
from kgeval_spark.files.formats import Reader, reader_for, with_formats
from kgeval_spark.files.json_lines import keys_in
from kgeval_spark.files.layout import HEADER_WITHIN, UnnamedColumnsError
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import PLAIN, SET_ASIDE_ADVICE, Reading
from kgeval_spark.files.table import (
    EMPTY_TERM,
    MAX_DRIVER_CHARS,
    MAX_DRIVER_ROWS,
    NO_ROWS,
    Row,
    SmallTable,
)
from kgeval_spark.files.text import BadRow, Record, decoded, existing_path, lines_of, opened, refusal

_CHUNK = 1 << 20


def read_small(location: Location, wanted: Wanted, how: Reading = PLAIN) -> SmallTable | None:
    """Read a local table whole. Return None if it is remote, too large, or only Spark can spell it."""
    found = list_local(location, how.format)
    if found is None or not _suit_the_driver(found.formats, wanted, how.columns):
        return None
    is_graph = list(wanted) == [TRIPLE]
    rows, bad, size = list[Row](), list[tuple[str, BadRow]](), 0
    names: dict[str, None] = {}
    for file, format in found.formats.items():
        try:
            columns, records = _scan(file, format, wanted, how.columns)
        except UnnamedColumnsError as error:
            raise _with_ragged_rows(error) from None
        names |= dict.fromkeys(filter(None, columns))
        for record in records:
            if isinstance(record, Record):
                row = Row(file, record.line, dict(zip(columns, record.cells, strict=True)))
                if is_graph and not all(row.cells[part] for part in TRIPLE):
                    record = BadRow(record.line, EMPTY_TERM, "\t".join(record.cells))
                else:
                    rows.append(row)
                    size += sum(map(len, record.cells))
            if isinstance(record, BadRow):
                bad.append((file, record))
                size += len(record.text)
            if len(rows) + len(bad) > MAX_DRIVER_ROWS or size > MAX_DRIVER_CHARS:
                if bad and not how.set_aside_bad_rows:
                    raise refusal(bad, 1, SET_ASIDE_ADVICE * is_graph)
                return None
    if bad and not (how.set_aside_bad_rows and rows):
        raise refusal(bad, len(bad), SET_ASIDE_ADVICE * (is_graph and bool(rows)))
    if not rows:
        raise InputError(found.source, NO_ROWS)
    return SmallTable(found.source, tuple(names), rows, bad)


def read_rows(location: Location, wanted: Wanted) -> Iterator[Row]:
    """Yield the rows of one local table, and refuse the first bad one."""
    source = str(location)
    columns, records = _scan(source, with_formats(source, [source], None)[source], wanted, USUAL)
    for record in records:
        if isinstance(record, BadRow):
            raise InputError(source, record.cause, record.line)
        yield Row(source, record.line, dict(zip(columns, record.cells, strict=True)))


def first_lines(file: str) -> list[str]:
    return list(islice(text_of(file), HEADER_WITHIN))


def text_of(file: str) -> Iterator[str]:
    with opened(file) as data:
        yield from decoded(file, lines_of(data))


def _scan(
    file: str, format: str, wanted: Wanted, given: Columns
) -> tuple[tuple[str, ...], Iterator[Record | BadRow]]:
    if format == "parquet":
        from kgeval_spark.files.parquet import scan_parquet

        return scan_parquet(file, wanted, given)
    reader = reader_for(
        file,
        format,
        wanted,
        given,
        partial(first_lines, file),
        lambda: keys_in(islice(text_of(file), 2 * MAX_DRIVER_ROWS)),
    )
    return reader.columns, records_of(file, reader)


def records_of(file: str, reader: Reader) -> Iterator[Record | BadRow]:
    with opened(file) as data:
        yield from reader.scan(
            file, iter(partial(data.read, _CHUNK), b"") if reader.document else lines_of(data)
        )


def _with_ragged_rows(error: UnnamedColumnsError) -> InputError:
    """Naming the columns would only lead to this, so say both at once."""
    records = records_of(error.source, Reader("table", error.layout.columns, error.layout))
    bad = [(error.source, row) for row in islice(records, MAX_DRIVER_ROWS) if isinstance(row, BadRow)]
    return refusal(bad, len(bad), f"Also, {error.cause}") if bad else error


def _suit_the_driver(formats: dict[str, str], wanted: Wanted, given: Columns) -> bool:
    if "delta" in formats.values():
        return False
    if parquet := [file for file, format in formats.items() if format == "parquet"]:
        from kgeval_spark.files.parquet import suits_the_driver

        if not all(suits_the_driver(file, wanted, given) for file in parquet):
            return False
    return sum(existing_path(file).stat().st_size for file in formats) <= MAX_DRIVER_CHARS
