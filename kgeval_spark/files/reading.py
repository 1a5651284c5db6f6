"""How the user wants a graph read."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE, USUAL, Columns, column_name
from kgeval_spark.files.formats.quoting import BACKSLASH, DOUBLED, RAW
from kgeval_spark.files.formats.registry import FORMATS
from kgeval_spark.files.text import NOT_UTF8
from kgeval_spark.flags import Flag
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log

SET_ASIDE_ADVICE = "To go on without bad rows, give --set-aside-bad-rows."
ENCODING_ADVICE = "Or, if it is a table, name its encoding, as in --encoding cp1252."
MOSTLY_BAD = "Most rows are bad, so the file is not laid out as it seems, and none can be set aside."
_FEW_ROWS = 10
_FORMAT_WORDS = {"csv": "table", "tsv": "table", "nt": "ntriples", "nq": "nquads", "ttl": "turtle"}

Several = str | Sequence[str]
GivenColumns = Several | Mapping[str, str] | None


def format_named(given: str | None) -> str | None:
    word = given and "".join(filter(str.isalnum, given.lower()))
    word = word and _FORMAT_WORDS.get(word, word)
    if given and word not in FORMATS:
        raise KgevalError(f"There is no format {given!r}. Choose from: {', '.join(FORMATS)}.")
    return word or None


def encoding_named(given: str | None) -> str | None:
    try:
        "a".encode(given or "utf-8")  # some codecs are not for text
    except (LookupError, ValueError):
        raise KgevalError(f"There is no encoding {given!r}. Give one such as cp1252 or shift_jis.") from None
    return codecs.lookup(given).name if given else None


def quoting_named(given: str | None) -> str | None:
    if given not in (None, DOUBLED, BACKSLASH, RAW):
        raise KgevalError(f"--quoting takes {DOUBLED}, {BACKSLASH} or {RAW}, and was given {given!r}.")
    return given


Encoding = Annotated[
    str | None,
    Flag("A table's encoding, such as cp1252, if it is not UTF-8 or UTF-16.", "NAME", convert=encoding_named),
]


def terms(given: Several) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(encode_term, [given] if isinstance(given, str) else given)))


def column_list(given: Several) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(column_name, [given] if isinstance(given, str) else given)))


@dataclass(frozen=True)
class Reading:
    TITLE: ClassVar = "Reading the graph"

    format: Annotated[
        str | None,
        Flag(f"{', '.join(FORMATS)}. Default: by the ending and the content.", "NAME", convert=format_named),
    ] = None
    columns: Annotated[
        Columns,
        Flag(
            "The columns, as subject=from,predicate=link,object=to, or all of them in order.",
            "NAMES",
            convert=Columns.of,
        ),
    ] = USUAL
    encoding: Encoding = None
    quoting: Annotated[
        str | None,
        Flag(
            f"How a table writes a quote: {DOUBLED}, {BACKSLASH} or {RAW}. Default: as its rows show.",
            "WAY",
            convert=quoting_named,
        ),
    ] = None
    include_predicate: Annotated[
        tuple[str, ...],
        Flag("Keep only this predicate. The name may end in *.", "NAME", repeatable=True, convert=terms),
    ] = ()
    exclude_predicate: Annotated[
        tuple[str, ...],
        Flag("Leave this predicate out. The name may end in *.", "NAME", repeatable=True, convert=terms),
    ] = ()
    set_aside_bad_rows: Annotated[
        bool, Flag("Go on without bad rows. A build lists them in its rejected table.")
    ] = False

    def chosen(self, predicates: Collection[str]) -> set[str]:
        """Return the predicates to keep."""

        def matches(pattern: str) -> set[str]:
            if pattern.endswith("*") and pattern not in predicates:
                return {name for name in predicates if name.startswith(pattern[:-1])}
            return {pattern} & set(predicates)

        kept = set() if self.include_predicate else set(predicates)
        for pattern in self.include_predicate:
            if not matches(pattern):
                some = ", ".join(sorted(predicates)[:5])[:300]
                raise KgevalError(
                    f"--include-predicate {pattern} matches no predicate. The graph has: {some}"
                )
            kept |= matches(pattern)
        for pattern in self.exclude_predicate:
            if not matches(pattern):
                log.warning("--exclude-predicate %s matches no predicate.", pattern)
            kept -= matches(pattern)
        if predicates and not kept:
            raise KgevalError("--exclude-predicate leaves no predicate.")
        return kept


PLAIN = Reading()


def mostly_bad(bad: Mapping[str, int], good: Mapping[str, int]) -> bool:
    """Take the counts of rows by file. One file of a folder may have another layout than it seems to."""
    in_one = any(count > max(good.get(file, 0), _FEW_ROWS) for file, count in bad.items())
    return in_one or sum(bad.values()) > sum(good.values())


def advice_for(cause: str, most: bool) -> str:
    """Say how to go on from a graph's first bad row, when `most` rows are bad or few."""
    return ENCODING_ADVICE if cause == NOT_UTF8 else MOSTLY_BAD if most else SET_ASIDE_ADVICE


def check_extra(flag: str, names: Sequence[str], columns: Sequence[str]) -> None:
    extras = [name for name in columns if name and name not in TRIPLE]
    for name in names:
        if name not in extras:
            has = ", ".join(extras) or "none"
            raise KgevalError(f"{flag} {name} is no extra column of the graph. It has: {has}.")
