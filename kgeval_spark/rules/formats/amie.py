"""AMIE's output: a table of rules, with log lines around and inside it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kgeval_spark.errors import InputError
from kgeval_spark.files.formats.headers import possible_headers
from kgeval_spark.files.formats.layout import Layout, parse_rows
from kgeval_spark.identity import encode_term
from kgeval_spark.rules.formats.mined import Mined, Words, confidence_in, count_in, datalog_atoms
from kgeval_spark.rules.model import Atom, Rule, Term

_VARIABLE = r"\?[a-z][a-z0-9]*"
_UNEQUAL = re.compile(rf"({_VARIABLE})\s*!=\s*({_VARIABLE}),?")
_DIFFERENT = "differentFrom"
_CONFIDENCE = ("pcaconfidence", "stdconfidence", "standardconfidence")
_SUPPORT = ("support", "positiveexamples")


def find_header(line: str) -> Layout | None:
    """Log lines stand between the rows, so the layout is for one row at a time, with no header above it."""
    if "confidence" not in line.lower() or re.search("->|>>|<-|<<", line):
        return None
    for layout in possible_headers([line]):
        columns = tuple(re.sub("[^a-z]", "", name) for name in layout.header)
        if "rule" in columns and set(_CONFIDENCE) & set(columns):
            return replace(layout, columns=columns, header=columns, header_line=0)
    return None


def starts_a_rule(line: str) -> bool:
    return bool(re.match(rf'\s*"?({_VARIABLE}\s|[^\s(]+\({_VARIABLE})', line))


def read_amie(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Mined]:
    header = None
    for number, line in lines:
        if found := find_header(line):
            header = found
        elif header and (_holds_a_rule(line) or _has_numbers(line, header)):
            yield _row(line, header, source, number)
        elif _holds_a_rule(line):
            cause = "a rule of AMIE's stands above its header. Start the table with AMIE's 'Rule ...' line."
            raise InputError(source, cause, number)


def _holds_a_rule(line: str) -> bool:
    return starts_a_rule(line) or bool(re.search("=>|<=", line) and re.search(_VARIABLE, line))


def _has_numbers(line: str, header: Layout) -> bool:
    """A row whose rule is damaged must not pass for a log line."""
    return (
        sum(bool(re.fullmatch(r'"?\d[\d.,]*"?', cell.strip())) for cell in line.split(header.separator)) > 1
    )


def _row(line: str, header: Layout, source: str, number: int) -> Mined:
    try:
        [(_, cells)] = parse_rows(source, [line], header)
        row = dict(zip(header.columns, cells, strict=True))
        confidence = confidence_in(next(row[name] for name in _CONFIDENCE if name in row))
        support = next((count_in(row[name]) for name in _SUPPORT if name in row), None)
        return Mined(_rule(row["rule"], confidence), support, number)
    except InputError as error:
        raise InputError(source, error.cause, number) from None
    except ValueError as error:
        raise InputError(source, f"{error}.", number) from None


def _rule(text: str, weight: float) -> Rule:
    parts = re.split(r"(?:^|\s)(=>|<=)(?:\s|$)", text)
    if len(parts) != 3:
        raise ValueError(f"{text[:100]!r} is no rule of the form body => head")
    before, arrow, after = parts
    body_text, head_text = (before, after) if arrow == "=>" else (after, before)
    body, heads = _atoms(_UNEQUAL.sub("  ", body_text).strip(" ,")), _atoms(head_text)
    if len(heads) != 1:
        raise ValueError("a rule has one atom as its head")
    pairs = [*_UNEQUAL.findall(body_text), *((s, o) for s, p, o in body if p == _DIFFERENT)]
    atoms = tuple(_atom(words) for words in body if words[1] != _DIFFERENT)
    return Rule(weight, atoms, _atom(heads[0]), tuple((_term(a), _term(b)) for a, b in pairs))


def _atoms(text: str) -> list[Words]:
    text = text.strip()
    if not re.search(rf"(^|\s){_VARIABLE}(\s|$)", text):
        return datalog_atoms(text, _VARIABLE)
    # AMIE parts words by two spaces, and a constant may hold one.
    words = re.split(r"\s{2,}" if "  " in text else r"\s", text)
    if len(words) % 3:
        raise ValueError(f"{text[:100]!r} does not part into subjects, predicates and objects")
    return list(zip(words[::3], words[1::3], words[2::3], strict=True))


def _atom(words: Words) -> Atom:
    subject, predicate, object = words
    return Atom(encode_term(predicate), _term(subject), _term(object))


def _term(word: str) -> Term:
    return Term(word[1:].upper(), True) if re.fullmatch(_VARIABLE, word) else Term(encode_term(word), False)
