"""How the user wants a graph read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE, USUAL, Columns, column_name
from kgeval_spark.files.formats.registry import FORMATS
from kgeval_spark.flags import Flag
from kgeval_spark.identity import encode_term
from kgeval_spark.progress import log

SET_ASIDE_ADVICE = "To go on without bad rows, give --set-aside-bad-rows."
_FORMAT_WORDS = {"csv": "table", "tsv": "table", "nt": "ntriples", "nq": "nquads", "ttl": "turtle"}

Several = str | Sequence[str]
GivenColumns = Several | Mapping[str, str] | None


def format_named(given: str | None) -> str | None:
    word = given and "".join(filter(str.isalpha, given.lower()))
    word = word and _FORMAT_WORDS.get(word, word)
    if given and word not in FORMATS:
        raise KgevalError(f"There is no format {given!r}. Choose from: {', '.join(FORMATS)}.")
    return word or None


def terms(given: Several) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(encode_term, [given] if isinstance(given, str) else given)))


def column_list(given: Several) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(column_name, [given] if isinstance(given, str) else given)))


@dataclass(frozen=True)
class Reading:
    TITLE: ClassVar = "Reading the graph"

    format: Annotated[
        str | None, Flag(f"{', '.join(FORMATS)}. Default: by the ending.", "NAME", convert=format_named)
    ] = None
    columns: Annotated[
        Columns,
        Flag(
            "The columns, as subject=from,predicate=link,object=to, or all of them in order.",
            "NAMES",
            convert=Columns.of,
        ),
    ] = USUAL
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


def check_extra(flag: str, names: Sequence[str], columns: Sequence[str]) -> None:
    extras = [name for name in columns if name and name not in TRIPLE]
    for name in names:
        if name not in extras:
            has = ", ".join(extras) or "none"
            raise KgevalError(f"{flag} {name} is no extra column of the graph. It has: {has}.")
