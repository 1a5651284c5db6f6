"""AnyBURL's output: predictions, correct predictions, confidence and `head <= body`, parted by tabs."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import combinations

from kgeval_spark.errors import InputError
from kgeval_spark.identity import encode_term
from kgeval_spark.rules.formats.mined import Mined, confidence_in, count_in, datalog_atoms
from kgeval_spark.rules.model import MAX_BODY_ATOMS, Atom, Rule, Term

_SELF = "me_myself_i"
"""Stands for the head's other term."""
_VARIABLE = f"[A-Z]|{_SELF}"
_FIRST_COUNT = re.compile(r'[\s,;|]*"?\d+(?:\.0)?"? *([\t,;|])')


def looks_like_a_rule(line: str) -> bool:
    return bool(_FIRST_COUNT.match(line)) and " <=" in line


def read_anyburl(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Mined]:
    for number, line in lines:
        if not line.strip(' \t\r\n,;|"'):
            continue
        try:
            _, support, confidence, rule = _cells(line)
            yield Mined(_rule(rule, confidence_in(confidence)), count_in(support), number)
        except (ValueError, csv.Error) as error:
            raise InputError(source, f"{error}.", number) from None


def _cells(line: str) -> list[str]:
    cells = []
    if first := _FIRST_COUNT.match(line):
        cells = [cell for cell in next(csv.reader([line], delimiter=first[1], strict=True)) if cell.strip()]
    if len(cells) != 4:
        raise ValueError("each of AnyBURL's lines has two counts, a confidence and a rule, parted by tabs")
    return cells


def _rule(text: str, weight: float) -> Rule:
    head_text, arrow, body_text = text.strip().partition(" <=")
    heads, body = datalog_atoms(head_text, _VARIABLE), datalog_atoms(body_text, _VARIABLE)
    if not arrow or len(heads) != 1:
        raise ValueError(f"{text[:100]!r} is no rule of the form head <= body")
    if len(body) > MAX_BODY_ATOMS:  # before the inequalities, which grow as its square
        raise ValueError(f"the body must have 1 to {MAX_BODY_ATOMS} atoms")
    subject, _, object = heads[0]

    def term(word: str) -> Term:
        if word == _SELF:
            word = object if subject == _SELF else subject
        return Term(encode_term(word), bool(re.fullmatch("[A-Z]", word)))

    head, *atoms = (Atom(encode_term(p), term(s), term(o)) for s, p, o in (*heads, *body))
    # AnyBURL counts a rule only where its different terms name different things.
    terms = dict.fromkeys(term for atom in (head, *atoms) for term in atom.terms)
    unequal = tuple((a, b) for a, b in combinations(terms, 2) if a.variable or b.variable)
    return Rule(weight, tuple(atoms), head, unequal)
