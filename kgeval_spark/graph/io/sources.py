"""Read whatever the user names as a table: files, folders, patterns, Delta and catalog tables, DataFrames."""

from collections import defaultdict
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from kgeval_spark.files.columns import Wanted, typed_names
from kgeval_spark.files.formats import Reader, reader_for
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.parquet import schema_of
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.small import first_lines
from kgeval_spark.files.table import SmallTable
from kgeval_spark.graph.io.tables import Table, from_driver, from_frame, refuse_rows, together
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.failures import unreadable_refused
from kgeval_spark.runtime.sessions import runtime_of

Source = Location | SmallTable | DataFrame


def read_table(spark: SparkSession, given: Source, wanted: Wanted) -> Table:
    """Refuse any bad row."""
    table = scan_table(spark, given, wanted, PLAIN)
    refuse_rows(table.bad)
    return table


def scan_table(spark: SparkSession, given: Source, wanted: Wanted, how: Reading) -> Table:
    """The caller must deal with the table's bad rows."""
    if isinstance(given, SmallTable):
        return from_driver(spark, given)
    if isinstance(given, DataFrame):
        return from_frame("DataFrame", given, wanted, how.columns, fixed=False)
    source, runtime = str(given), runtime_of(spark)
    with unreadable_refused(source):
        if how.format == "catalog":
            return _tables(runtime, source, "catalog", [source], wanted, how)[0]
        found = list_local(given, how.format) or runtime.files.listing(source, how.format)
        by_format = defaultdict(list)
        for file, format in found.formats.items():
            by_format[format].append(file)
        tables = [
            table for pair in by_format.items() for table in _tables(runtime, source, *pair, wanted, how)
        ]
        return together(source, tables)


def _tables(
    runtime: Runtime, source: str, format: str, files: list[str], wanted: Wanted, how: Reading
) -> list[Table]:
    if format in ("parquet", "delta", "catalog"):
        by_schema, naming = defaultdict(list), partial(typed_names, source, wanted=wanted, given=how.columns)
        for file in files:  # Spark merges the schemas of remote files, or says why it cannot
            by_schema[schema_of(file) if files[1:] and local_path(file) else None].append(file)
        frames = (runtime.read_typed(format, some, naming) for some in by_schema.values())
        return [from_frame(source, frame, wanted, how.columns, fixed=format == "parquet") for frame in frames]
    if format == "jsonl":
        groups = _json_groups(runtime, source, files, wanted, how)
    else:  # of the others, only a table's reader depends on its file
        groups = [([file], []) for file in files] if format == "table" else [(files, [])]
    alike = defaultdict[Reader, list[str]](list)
    for some, keys in groups:
        head = partial(first_lines if local_path(some[0]) else runtime.files.first_lines, some[0])
        alike[reader_for(some[0], format, wanted, how.columns, head, keys.copy)] += some
    return [
        Table(some[0], reader.columns, *runtime.read_text(some, reader)) for reader, some in alike.items()
    ]


def _json_groups(
    runtime: Runtime, source: str, files: list[str], wanted: Wanted, how: Reading
) -> list[tuple[list[str], list[str]]]:
    """Return files and their keys. Those that call the wanted columns alike are read as one."""
    needed = {name for names in wanted for name in names}
    found, groups = runtime.json_keys(source, files), dict[object, tuple[list[str], set[str]]]()
    for file in files:
        own = found.get(file, [])
        reader = reader_for(file, "jsonl", wanted, how.columns, list, own.copy)
        pairs = zip(reader.keys, reader.columns, strict=False)  # a file of arrays has no keys
        naming = frozenset((key, name) for key, name in pairs if name in needed)
        some, keys = groups.setdefault(naming or file, ([], set()))
        some.append(file)
        keys.update(own)
    return [(some, sorted(keys)) for some, keys in groups.values()]
