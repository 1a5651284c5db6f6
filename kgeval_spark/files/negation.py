"""How tables mark a negated statement, which is a belief of its own with `not ` before its predicate.

The patterns are for lower-case text, and mean the same to Python and to every runtime.
`graph.io.negation` applies them to a DataFrame.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from kgeval_spark.files.table import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS
from kgeval_spark.identity import NEGATION, encode_term

NOT_IN_PREDICATE = r"^(?:NOT|Not|not) ?\| ?| ?\| ?NOT$"
"""As in NOT|enables, which the Gene Ontology's annotations have."""


class Marker(NamedTuple):
    """A column that says whether its row is negated."""

    negated: str  # a pattern that such a cell has
    doubtful: str | None = None  # and one that may mean that, or something else
    asserted: str | None = None  # or one that every other cell must have


def _one_of(*words: str) -> str:
    return f"^(?:{'|'.join(word.replace('.', '[.]') for word in words)})$"


_YES = (*TRUE_WORDS, "not", "neg", "negated", "negative")
_FLAG = Marker(
    _one_of(*_YES),
    asserted=_one_of(*FALSE_WORDS, *MISSING_WORDS, "affirmed", "asserted", "pos", "positive"),
)
# Beside `pos`, a 1 under `neg` may be a count of votes or a sentiment's score.
_FLAG_OR_COUNT = _FLAG._replace(negated=_one_of(*(word for word in _YES if word not in ("1", "1.0"))))
_KEY_NAME = "(?:is_?)?negat(?:ed|ion)"
# An object is spelled as JSON, as Python prints it, as pairs, or as Spark casts a map.
_KEY = (
    rf"""(?:["']{_KEY_NAME}["'] *:|\["{_KEY_NAME}",|(?:[{{]|, ){_KEY_NAME} ->)"""
    r""" *["']?(?:true|t|yes|y|1|1[.]0|not)["']? *[,}\]]"""
)
_LIST = Marker(r"""(?:^|[|,;\[{]) *["']?(?:not|negated)["']? *(?:$|[|,;\]}])|""" + _KEY)
# A negative polarity is a denial in some schemas, and an inhibition or a dislike in others.
_STATUS = Marker(
    _one_of("not", "negated", "negation", "absent"), _one_of("negative", "neg", "-", "-1", "false")
)
_MARKERS = {
    **dict.fromkeys(("negated", "isnegated", "negation", "isnegation", "not", "neg"), _FLAG),
    "predicatemodifier": Marker(_one_of("not"), asserted=_one_of(*MISSING_WORDS)),
    **dict.fromkeys(("qualifier", "qualifiers", "modifier", "modifiers"), _LIST),
    **dict.fromkeys(("polarity", "assertion", "assertionstatus", "assertiontype"), _STATUS),
    **dict.fromkeys(("properties", "attributes", "metadata"), Marker(_KEY)),
}
IN_DOUBT = (
    "', which may or may not negate the statement. "
    "Write true or false in a column named negated, or rename this column if it means something else."
)


def markers_in(columns: Collection[str]) -> dict[str, Marker]:
    markers = {name: marker for name in columns if (marker := _marker_of(name))}
    return markers | {"neg": _FLAG_OR_COUNT} if "neg" in columns and "pos" in columns else markers


def has_a_flag(fields: Iterable[str]) -> bool:
    """Spark's cast drops the names of a struct's fields, so such a struct is spelled as a map."""
    return any(re.fullmatch(_KEY_NAME, name.lower()) for name in fields)


def stated_predicate(cells: Mapping[str, str], markers: Mapping[str, Marker]) -> str:
    """Raise ValueError where a marker is in doubt."""
    predicate = cells.get("predicate", "")
    if not predicate or not (markers or "|" in predicate):
        return predicate
    bare = re.sub(NOT_IN_PREDICATE, "", predicate)
    negated = bare != predicate
    for name, marker in markers.items():
        word = cells.get(name, "").lower()
        if _has(word, marker.negated):
            negated = True
        elif _has(word, marker.doubtful) or (marker.asserted and not _has(word, marker.asserted)):
            raise ValueError(f"{name} is '{cells[name][:60]}{IN_DOUBT}")
    # What this program writes has both the prefix and the column.
    return NEGATION + encode_term(bare.removeprefix(NEGATION)) if negated else predicate


def unmarked(columns: Sequence[str]) -> list[str]:
    """Return the columns that say nothing of negation. Beside no predicate, none does."""
    markers = markers_in(columns) if "predicate" in columns else {}
    return [name for name in columns if name not in markers or not markers[name].asserted]


@cache
def _marker_of(column: str) -> Marker | None:
    """A name may have a prefix or a type, as biolink:negated and negated:boolean do."""
    name = re.sub("[_?-]", "", column)
    # R writes a space as a dot, so not.sure is another word, and so is sentiment.neg.
    parts = [*name.split(":"), *(part for part in re.split("[:.]", name) if part not in ("not", "neg"))]
    return next((_MARKERS[part] for part in parts if part in _MARKERS), None)


def _has(word: str, pattern: str | None) -> bool:
    return bool(pattern and re.search(pattern, word))
