"""Text files of any size as rows: split in the JVM where that is safe, or by the driver's readers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import count, groupby, islice
from operator import and_, itemgetter
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.base import Reader, TextReader
from kgeval_spark.files.formats.json_lines import MAX_KEYS, TOO_MANY_KEYS
from kgeval_spark.files.formats.layout import Layout
from kgeval_spark.files.location import local_path
from kgeval_spark.files.text import MAX_LINE_BYTES, MAX_ROW_CHARS, BadRow, Record, existing_path
from kgeval_spark.identity import PADDING
from kgeval_spark.runtime.base import Runtime, TextRows
from kgeval_spark.runtime.cells import BAD_ROWS, cell_names, shown, trimmed
from kgeval_spark.runtime.spark.files import spark_path

_ROW, _BAD, _FATAL, _END = range(4)
_PARSED = pa.schema(
    {"file": pa.string(), "split": pa.int64(), "kind": pa.int32(), "line": pa.int64()}
    | {"cells": pa.list_(pa.string())}
)
_PARSED_DDL = "file string, split long, kind int, line long, cells array<string>"


def read_text(runtime: Runtime, files: Sequence[str], reader: Reader) -> TextRows:
    other_encoding = isinstance(reader, Layout) and reader.encoding not in (None, "utf-8")
    if not isinstance(reader, TextReader) or ((reader.document or other_encoding) and local_path(files[0])):
        # What cannot be split is opened by its task, as the driver would open it.
        paths = [str(existing_path(file)) for file in files]
        tasks = runtime.spark.range(len(files), numPartitions=len(files))
        read = partial(_read_whole, reader, paths, paths if files[1:] else files)
        return _text_rows(runtime, tasks.mapInArrow(read, _PARSED_DDL), reader)
    text, file = runtime.spark.read.text(list(map(spark_path, files))), _file_of_row(files)
    parsed = cache(partial(_parsed, runtime, files, text, file, reader))
    if not (type(reader) is Layout and _is_plain(text, reader)):  # a subclass does more than split
        return parsed()
    layout = reader
    rows = text.where(~_blank(layout)).select(file.alias("file"), _parts(layout).alias("parts"))
    cells = [trimmed(F.get("parts", i)).alias(name) for i, name in enumerate(cell_names(layout.columns))]
    rows = rows.select(*cells, "file")
    if layout.header:
        rows = rows.where(~_is_header(layout, cell_names(layout.columns)))
    return TextRows(rows, lambda: parsed().numbered())


def json_keys(runtime: Runtime, source: str, files: Sequence[str]) -> dict[str, list[str]]:
    text = runtime.spark.read.text(list(map(spark_path, files)))
    keys = F.explode(F.json_object_keys("value")).alias("key")
    pairs = runtime.materialise(text.select(F.col("_metadata.file_path").alias("path"), keys).distinct())
    if len(pairs.select("key").distinct().take(MAX_KEYS + 1)) > MAX_KEYS:
        raise InputError(source, TOO_MANY_KEYS)
    return dict(pairs.groupBy(_file_of_row(files, "path")).agg(F.collect_list("key")).collect())


def _file_of_row(files: Sequence[str], uri: str = "_metadata.file_path") -> Column:
    if len(files) == 1:
        return F.lit(files[0])
    path = F.replace(F.col(uri), F.lit("+"), F.lit("%2B"))
    return F.regexp_replace(F.url_decode(path), "^file:/+", "/")


def _parts(layout: Layout) -> Column:
    return F.split("value", re.escape(layout.separator))


def _blank(layout: Layout) -> Column:
    return F.btrim("value", F.lit(PADDING + layout.separator)) == ""


def _cells(layout: Layout) -> list[Column]:
    return [trimmed(F.get(_parts(layout), i)) for i in range(len(layout.columns))]


def _is_header(layout: Layout, row: Sequence[Column | str]) -> Column:
    """As `Layout.scan` knows one. A look at the lengths spares nearly every row the rest."""
    cells = list(zip(row, layout.header, strict=True))
    near = [F.octet_length(cell).between(len(name), 2 * len(name.encode()) + 3) for cell, name in cells]
    spelled = [F.regexp_replace(F.lower(cell), r"\s+", "_") for cell, _ in cells]
    return F.when(reduce(and_, near), F.array(*spelled) == F.lit(list(layout.header))).otherwise(False)


def _is_odd_header(layout: Layout) -> Column:
    """Whether a line has the header's words, but in an order or a spacing that `_is_header` would miss."""
    words = [word for name in layout.header for word in name.split("_")]
    line, longest = F.lower("value"), 2 * len("".join(words).encode()) + 20 * len(words)
    near = (F.octet_length("value") <= longest) & line.contains(max(words, key=len))
    found = F.array_remove(F.split(line, rf"(?U)[\s_{re.escape(layout.separator)}]"), "")
    alike = F.sort_array(found) == F.lit(sorted(filter(None, words)))
    return F.when(near, alike & ~_is_header(layout, _cells(layout))).otherwise(False)


def _is_plain(text: DataFrame, layout: Layout) -> bool:
    """Most large files have one row on each line, with no quotes, no title and no fault.

    The JVM splits these, which reads them in two thirds of the time.
    """
    if layout.header_line > bool(layout.header) or layout.separator == " ":
        return False
    if layout.header and (not layout.columns[-1] or len(layout.header) != len(layout.columns)):
        return False
    line = F.col("value")
    odd = ~F.is_valid_utf8(line) | (F.octet_length(line) > MAX_ROW_CHARS)
    odd |= (F.size(_parts(layout)) != len(layout.columns)) | line.startswith("\ufeff")
    if layout.header:
        odd |= _is_odd_header(layout)
    if layout.quoted or layout.assumed:
        odd |= line.contains('"')
    return text.where(~_blank(layout) & odd).isEmpty()


def _lines_stand_alone(text: DataFrame, reader: TextReader) -> bool:
    """Whether a task may start at any line, as it may unless some line ends within a quoted value."""
    if not (isinstance(reader, Layout) and reader.quoted):
        return not reader.document
    separator = re.escape(reader.separator)
    opening = r'"(?:[^"\\]++|\\.?+|"")*+' if reader.escaped else r'"(?:[^"]++|"")*+'
    value = rf' *+(?:{opening}"|(?!"))[^{separator}]*+'
    left_open = rf"\A\ufeff?+(?:{value}{separator})*+ *+{opening}\z"
    return text.where(F.col("value").contains('"') & F.col("value").rlike(left_open)).isEmpty()


def _parsed(
    runtime: Runtime, files: Sequence[str], text: DataFrame, file: Column, reader: TextReader
) -> TextRows:
    line, alone = F.col("value").cast("binary"), _lines_stand_alone(text, reader)
    if not alone:  # a carriage return within a quoted value is part of it
        text = runtime.spark.read.text(list(map(spark_path, files)), lineSep="\n")
    lines = text.select(
        file.alias("file"),
        F.col("_metadata.file_block_start").alias("split"),
        (line if reader.document else F.substring(line, 1, MAX_LINE_BYTES + 1)).alias("text"),
    )
    if not alone:
        placed = lines.withColumn("place", F.monotonically_increasing_id()).repartition(len(files), "file")
        lines = placed.sortWithinPartitions("file", "split", "place").select(
            "file", F.lit(0).cast("long").alias("split"), "text"
        )
    return _text_rows(runtime, lines.mapInArrow(partial(_parse, reader), _PARSED_DDL), reader)


def _text_rows(runtime: Runtime, parsed: DataFrame, reader: Reader) -> TextRows:
    found, kind = runtime.materialise(parsed), F.col("kind")
    earlier = Window.partitionBy("file").orderBy("split").rowsBetween(Window.unboundedPreceding, -1)
    starts = found.where(kind == _END).select("file", "split", F.sum("line").over(earlier).alias("above"))
    numbered = found.join(F.broadcast(starts), ["file", "split"], "left").withColumn(
        "line", F.col("line") + F.coalesce("above", F.lit(0))
    )
    faults = {row[0] for row in found.where(kind.isin(_BAD, _FATAL)).select("kind").distinct().collect()}
    if _FATAL in faults:
        first = numbered.where(kind == _FATAL).orderBy("file", "line").take(1)[0]
        raise InputError(first["file"], first["cells"][0], first["line"])
    cells = [F.get("cells", i).alias(name) for i, name in enumerate(cell_names(reader.columns))]
    bad = numbered.where(kind == _BAD).select("file", "line", F.get("cells", 0), F.get("cells", 1))
    return TextRows(
        found.where(kind == _ROW).select(*cells, "file"),
        lambda: numbered.where(kind == _ROW).select(*cells, "file", "line"),
        bad.toDF(*BAD_ROWS.names) if faults else None,
    )


def _read_whole(
    reader: Reader, paths: Sequence[str], names: Sequence[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for i in (i for batch in batches for i in batch["id"].to_pylist()):
        yield from _batches(names[i], 0, _kinds(reader.records(paths[i])))


def _parse(reader: TextReader, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    lines = (line for batch in batches for line in zip(*batch.to_pydict().values(), strict=True))
    for (file, split), piece in groupby(lines, itemgetter(0, 1)):
        taken = count()
        own = (line + b"\n" for (_, _, line), _ in zip(piece, taken, strict=False))
        parts = own if reader.document else (part for line in own for part in _at_returns(line))
        yield from _batches(file, split, _kinds(reader.scan(file, parts, at_start=not split)))
        # Later splits count their lines on from this one's.
        yield from _batches(file, split, iter([(_END, next(taken), None)]))


def _at_returns(line: bytes) -> list[bytes]:
    """A line that was cut at the limit must stay whole, to be refused."""
    return line.splitlines(keepends=True) if len(line) <= MAX_LINE_BYTES else [line]


def _kinds(records: Iterable[Record | BadRow]) -> Iterator[tuple[Any, ...]]:
    """Yield kind, line and cells."""
    try:
        for row in records:
            if isinstance(row, Record):
                yield _ROW, row.line, row.cells
            else:
                yield _BAD, row.line, [shown(row.cause), shown(row.text)]
    except InputError as error:
        yield _FATAL, error.line, [shown(error.cause)]


def _batches(file: str, split: int, rows: Iterator[tuple[Any, ...]]) -> Iterator[pa.RecordBatch]:
    while chunk := list(islice(rows, 10_000)):
        yield pa.record_batch([[file] * len(chunk), [split] * len(chunk), *zip(*chunk, strict=True)], _PARSED)
