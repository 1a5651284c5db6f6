"""A table as one JSON list, whose items are what the lines of JSON Lines would be."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kgeval_spark.files.columns import Columns, Wanted
from kgeval_spark.files.formats.base import Reader
from kgeval_spark.files.formats.json_documents import read_documents
from kgeval_spark.files.formats.json_lines import HALF_A_PAIR, JsonLines, reader_of_keys
from kgeval_spark.files.text import NOT_UTF8, BadRow, Record, fault_in


@dataclass(frozen=True)
class JsonList(Reader):
    items: JsonLines

    def records(self, path: str) -> Iterator[Record | BadRow]:
        for _, item in read_documents(path):
            try:
                cells = self.items.cells_in(item)
                if fault := fault_in("".join(cells)):
                    raise ValueError(HALF_A_PAIR if fault == NOT_UTF8 else fault)
            except ValueError as error:
                yield BadRow(None, str(error), json.dumps(item))
            else:
                yield Record(None, cells)


def reader(source: str, lines: Iterable[str], wanted: Wanted, given: Columns) -> JsonList:
    keys = {key for _, item in read_documents(source) if isinstance(item, dict) for key in item}
    items = reader_of_keys(source, keys, wanted, given)
    return JsonList(items.columns, items)


def is_list(start: str) -> bool:
    """A line of JSON Lines may be a list too, but of values."""
    return bool(re.match(r"\s*\[\s*[{\[\]]", start))
