"""Read whatever the user names as a table: files, folders, patterns, Delta and catalog tables, DataFrames."""

from collections import defaultdict
from functools import partial
from typing import TypeAlias

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from kgeval_spark.files.columns import Wanted, typed_names
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.json_lines import reader_of_keys
from kgeval_spark.files.formats.parquet import schema_of
from kgeval_spark.files.formats.rdf import negation
from kgeval_spark.files.formats.rdf.ntriples import RdfLines, UnsplitRdfLines
from kgeval_spark.files.formats.registry import START_BYTES, by_start, has_look_alikes
from kgeval_spark.files.listing import list_local
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.readers import reader_of
from kgeval_spark.files.reading import PLAIN, Reading
from kgeval_spark.files.table import SmallTable
from kgeval_spark.graph.io.tables import Table, from_driver, from_frame, refuse_rows, together
from kgeval_spark.identity import NEGATION
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.cells import cell_names, lists_as_json
from kgeval_spark.runtime.failures import unreadable_refused
from kgeval_spark.runtime.sessions import runtime_of

Source: TypeAlias = Location | SmallTable | DataFrame | pa.Table


def read_table(spark: SparkSession, given: Source, wanted: Wanted) -> Table:
    """Refuse any bad row."""
    table = scan_table(spark, given, wanted, PLAIN)
    refuse_rows(table.bad)
    return table


def scan_table(spark: SparkSession, given: Source, wanted: Wanted, how: Reading) -> Table:
    """The caller must deal with the table's bad rows."""
    if isinstance(given, SmallTable):
        return from_driver(spark, given)
    if isinstance(given, pa.Table):  # of text, and too large to be a SmallTable
        frame = runtime_of(spark).upload(given.rename_columns(cell_names(given.column_names)))
        return from_frame("DataFrame", frame.toDF(*given.column_names), wanted, how.columns)
    if isinstance(given, DataFrame):
        given = lists_as_json(given, typed_names("DataFrame", given.columns, wanted, how.columns))
        return from_frame("DataFrame", given, wanted, how.columns, fixed=False)
    source, runtime = str(given), runtime_of(spark)
    with unreadable_refused(source):
        if how.format == "catalog":
            return _tables(runtime, source, "catalog", [source], wanted, how)[0]
        found = list_local(given, how.format) or runtime.files.listing(source, how.format)
        by_format = defaultdict(list)
        for file, format in found.formats.items():
            by_format[format].append(file)
        tables = []
        for format, files in by_format.items():
            if not (how.format or local_path(files[0])) and has_look_alikes(format):
                # A look at each file would be a job for each, so the first speaks for all.
                format = by_start(format, "".join(runtime.files.first_lines(files[0]))[:START_BYTES])
            tables += _tables(runtime, source, format, files, wanted, how)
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
    alike = defaultdict[Reader, list[str]](list)
    if format == "jsonl":  # any line may bring a new column, so the runtime looks at them all
        for some, keys in _json_groups(runtime, source, files, wanted, how):
            alike[reader_of_keys(some[0], keys, wanted, how.columns)] += some
    else:
        for file in files:
            lines = None if local_path(file) else runtime.files.first_lines(file)
            alike[reader_of(file, format, wanted, how, lines)].append(file)
    return [_text_table(runtime, some, reader) for reader, some in alike.items()]


def _text_table(runtime: Runtime, files: list[str], reader: Reader) -> Table:
    table = Table(files[0], reader.columns, *runtime.read_text(files, reader))
    if type(reader) is RdfLines:
        predicate = table.cell("predicate")
        parts = predicate.isin(*negation.PREDICATES) | (table.cell("object") == negation.ASSERTION)
        # The parts of a negated statement may have gone to different tasks.
        if not table.frame.where(parts | predicate.startswith(NEGATION)).isEmpty():
            return _text_table(runtime, files, UnsplitRdfLines(reader.columns))
    return table


def _json_groups(
    runtime: Runtime, source: str, files: list[str], wanted: Wanted, how: Reading
) -> list[tuple[list[str], list[str]]]:
    """Return files and their keys. Those that call the wanted columns alike are read as one."""
    needed = {name for names in wanted for name in names}
    found, groups = runtime.json_keys(source, files), dict[object, tuple[list[str], set[str]]]()
    for file in files:
        own = found.get(file, [])
        reader = reader_of_keys(file, own, wanted, how.columns)
        pairs = zip(reader.keys, reader.columns, strict=False)  # a file of arrays has no keys
        naming = frozenset((key, name) for key, name in pairs if name in needed)
        some, keys = groups.setdefault(naming or file, ([], set()))
        some.append(file)
        keys.update(own)
    return [(some, sorted(keys)) for some, keys in groups.values()]
