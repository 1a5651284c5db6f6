"""Whether a table with no known header surely starts with data, and has its columns in the usual order."""

import re
from collections import Counter
from collections.abc import Sequence

from kgeval_spark.files.columns import HEADER_WORDS, column_name, looks_like_a_header

Rows = Sequence[Sequence[str]]

# Words for a column, which data seldom has. The first are also data as predicates, as in dc:subject.
_ENDS = {"subject", "object", "subj", "obj", "subjekt", "objekt", "sujet", "objet", "sujeto", "objeto"}
_ENDS |= {"soggetto", "oggetto", "sujeito", "entity", "node", "src", "dst", "id", "主语", "宾语", "头实体"}
_LINKS = {"predicate", "relation", "relationship", "rel", "pred", "verb", "edge", "interaction", "reltype"}
_LINKS |= {"prädikat", "praedikat", "beziehung", "prédicat", "predicat", "predicado", "relación", "predicato"}
_LINKS |= {"relazione", "relação", "谓语", "关系"}
# These make a header only in twos.
_KINDS = {"start", "end", "parent", "child", "left", "right", "origin", "destination", "who", "what", "item"}
_KINDS |= {"link", "attribute", "association", "action", "role", "kind", "category", "concept", "weight"}
_AROUND = {"name", "label", "type", "text", "uri", "iri", "a", "b", "x", "y", "head", "tail", "start", "end"}
_AROUND |= {"source", "target", "from", "to", "class", "display"}
_NUMBERED = re.compile(r"(?i)(_c|col|column|field|var|unnamed:)[_ ]?\d+")
_TYPED = re.compile(r"(?i).*:(start_id|end_id|id|type)\(.*\)|:(start_id|end_id)|.*:(string|int|long|float)")
_NAME = re.compile(r"[?#]? ?[^\W\d][\w .()-]{0,40}")
_CAMEL = re.compile(r"[a-z]{2,}(?:[A-Z][a-z]+)+")  # as predicates are, and names seldom are
_SELDOM = 0.2


def is_a_header(cells: Sequence[str]) -> bool:
    """Its words, or the names that Spark, DuckDB, pandas and R give to columns, leave no doubt."""
    numbered = any(list(cells) == [f"{mark}{i}" for i in range(1, max(len(cells), 3) + 1)] for mark in "VX")
    marked = sum(bool(_NUMBERED.fullmatch(cell) or _TYPED.fullmatch(cell)) for cell in cells)
    return looks_like_a_header(cells) or marked > 1 or numbered


def is_unlike_the_rest(rows: Rows) -> bool:
    """Whether the first row reads as names for the other rows' columns."""
    first, *below = rows
    if list(first) == [str(i) for i in range(len(first))]:  # as pandas names columns, or as ids start
        return not all(cell.isdecimal() for row in below for cell in row)
    if first[0].startswith("# "):
        return True
    if not all(map(_NAME.fullmatch, first)) or _recurs(first, below):
        return False
    words = [_words(cell) for cell in first]
    if _names(words[0], _ENDS) or _names(words[-1], _ENDS) or (len(first) == 3 and _names(words[1], _LINKS)):
        return True
    if _names(words[0], _LINKS) or _names(words[-1], _LINKS):
        return True
    if sum(_names(some, HEADER_WORDS | _KINDS) for some in words if len("".join(some)) > 1) > 1:
        return True
    shapes = [{_shape(row[i]) for row in below} for i in range(len(first))]
    odd = [len(seen) == 1 and _shape(cell) not in seen for cell, seen in zip(first, shapes, strict=True)]
    coded = [bool(seen) and seen <= {"number", "code"} for seen in shapes]
    # Objects are of many kinds, so one that differs says little.
    return len(below) > 1 and (sum(odd) > 1 or (len(below) > 2 and any(odd[:-1]) and any(coded[:-1])))


def shares_nothing(triples: Rows) -> bool:
    """Whether the first row is three plain words that never recur, though predicates nearly always do."""
    first, *below = triples
    once = sum(count == 1 for count in Counter(row[1] for row in below).values())
    plain = all(_NAME.fullmatch(cell) and not re.search(r"\d\d", cell) for cell in first)
    if _are_camel({row[1] for row in triples}):
        return False
    return plain and len(below) > 2 and once <= _SELDOM * len(below) and not _recurs(first, below)


def likelier_predicates(triples: Rows) -> int | None:
    """Return the first or the last column, if it looks more like the predicates than the middle one."""
    columns = [{row[i] for row in triples} for i in range(3)]
    shapes = [set(map(_shape, column)) for column in columns]
    middle, linked = columns[1], len(columns[0] & columns[2])
    for end, other in ((2, 0), (0, 2)):
        numbers = shapes[1] == {"number"} and ("number" not in shapes[end]) and shapes[other] == {"number"}
        shared = len(middle & columns[other])
        entities = len(columns[end]) < len(middle) and shared > linked and 4 * shared >= len(middle)
        # One subject may well have many predicates, where one object seldom has.
        many = len(middle) >= max(3 * len(columns[end]), 4 if end else max(50, len(triples) / 2))
        capitals = shapes[end] == {"capitals"} and "capitals" not in shapes[1] | shapes[other]
        capitals = capitals and not _are_camel(middle)
        if numbers or entities or many or (capitals and end and len(columns[end]) < len(middle)):
            return end
    return None


def _are_camel(terms: set[str]) -> bool:
    return all(map(_CAMEL.fullmatch, terms))


def _recurs(first: Sequence[str], below: Rows) -> bool:
    """A header's word may be some row's term, as `Person` is, but the predicate's or two others' are not."""
    found = [any(cell in row for row in below) for cell in first]
    return any(row[i] == cell for row in below for i, cell in enumerate(first[:-1])) or sum(found) > 1


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", column_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", cell)))


def _names(words: Sequence[str], known: set[str]) -> bool:
    """`relation_type` and `drug_id` name columns, and `has_relation` does not."""
    return bool(known & set(words)) and (set(words) <= known | _AROUND or words[1:] == ["id"])


def _shape(cell: str) -> str:
    if re.fullmatch(r"[+-]?[\d.,]+", cell):
        return "number"
    if re.search(r"\S[:/]\S|\d", cell):
        return "code"
    return "capitals" if cell.isupper() and len(cell) > 1 else "title" if cell[:1].isupper() else "lower"
