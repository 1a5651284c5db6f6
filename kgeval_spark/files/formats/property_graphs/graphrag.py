"""The output folder of Microsoft's GraphRAG, or the table of relationships in it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE, Columns, Wanted, column_names, has_columns
from kgeval_spark.files.formats.base import check_whole
from kgeval_spark.files.formats.property_graphs.edges import Edge, EdgeReader, Edges, Notice, edge_reader
from kgeval_spark.files.formats.property_graphs.nodes import GraphNode
from kgeval_spark.files.formats.property_graphs.quoting import unquoter
from kgeval_spark.files.text import existing_path

_PREFIXES = ("", "create_final_")  # of the files' names, since version 2 and before it
_RELATIONSHIPS = "relationships.parquet"


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> EdgeReader:
    return edge_reader(source, _edges, wanted, given)


def is_output(path: Path) -> bool:
    """Another table may have the name, but then it has a predicate."""
    if not (file := _relationships(path)):
        return False
    with _opened(file) as table:
        names = table.schema_arrow.names
    untyped = {"source", "target", "description"} <= set(names)
    return untyped and not has_columns(column_names(str(file), names, [TRIPLE]), [TRIPLE])


def _relationships(path: Path) -> Path | None:
    names = [prefix + _RELATIONSHIPS for prefix in _PREFIXES]
    files = [path] if path.name in names and path.is_file() else [path / name for name in names]
    return next((file for file in files if file.is_file()), None)


def _edges(path: str) -> Edges:
    if not (file := _relationships(existing_path(path))):
        raise InputError(path, f"GraphRAG's output has {_RELATIONSHIPS}, and this has none.")
    is_folder = existing_path(path).is_dir()

    def beside(name: str, *columns: str) -> Iterator[dict[str, Any]]:
        other = file.with_name(file.name.replace("relationships", name))
        return _rows(other, columns.__contains__) if is_folder and other.exists() else iter(())

    ends = _rows(file, "source".__eq__)
    clean = unquoter([_text(row.get("source")) for row in ends])
    types = defaultdict[str, dict[str, None]](dict)
    for entity in beside("entities", "title", "name", "type"):
        types[_text(entity.get("title") or entity.get("name"))][clean(_text(entity.get("type")))] = None
    titles = {row.get("id"): _text(row.get("title")) for row in beside("documents", "id", "title")}
    units = {row.get("id"): row for row in beside("text_units", "id", "text", "document_id", "document_ids")}
    lacking = 0
    for row in _rows(file, lambda name: not name.endswith("embedding")):
        names = [_text(row.pop(end, None)) for end in ("source", "target")]
        subject, object = (GraphNode(clean(name), tuple(types.get(name, ()))) for name in names)
        sources = [units[id] for id in _ids(row.pop("text_unit_ids", None)) if id in units]
        passages = [_text(unit.get("text")) for unit in sources]
        documents = [id for one in sources for id in _ids(one.get("document_id") or one.get("document_ids"))]
        row["description"] = " ".join(map(clean, _texts(row.get("description"))))
        yield Edge(None, subject, None, object, row, passages, [titles.get(id) or id for id in documents])
        lacking += not passages
    if lacking:
        remedy = "Their passages are not in its text units." if is_folder else "Give GraphRAG's whole folder."
        yield Notice(f"{lacking:,} relationships have no evidence. {remedy}")


def _rows(file: Path, is_wanted: Callable[[str], bool]) -> Iterator[dict[str, Any]]:
    """Old versions keep embeddings in these tables, which are far larger than the text."""
    with _opened(file) as table:
        names, about = list(filter(is_wanted, table.schema_arrow.names)), table.metadata
        groups = map(about.row_group, range(about.num_row_groups))
        parts = (group.column(i) for group in groups for i in range(group.num_columns))
        read = (part for part in parts if part.path_in_schema.partition(".")[0] in names)
        check_whole(str(file), sum(part.total_uncompressed_size for part in read))
        for batch in table.iter_batches(10_000, columns=names):
            yield from batch.to_pylist()


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import pyarrow as pa  # noqa: PLC0415 - every path is offered to `is_output`, which must load quickly
    import pyarrow.parquet as pq  # noqa: PLC0415

    try:
        with pq.ParquetFile(file) as table:
            yield table
    except (pa.ArrowException, OSError) as error:
        raise InputError(str(file), f"the file cannot be read as Parquet ({error}).") from None


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _texts(value: object) -> list[str]:
    return [_text(one) for one in (value if isinstance(value, list) else [value]) if one]


def _ids(value: object) -> list[str]:
    """Old versions join some with commas."""
    return [id.strip() for text in _texts(value) for id in text.split(",")]
