"""PRA path files: a head predicate, then the path from its subject to its object."""

from kgeval_spark.errors import InputError
from kgeval_spark.identity import encode_term
from kgeval_spark.rules.model import Atom, Rule, Term


def parse_pra(text: str, source: str, line: int) -> Rule:
    head, *path = (cell.strip() for cell in text.strip().split("\t"))
    if not path or not all(step.removeprefix("_") for step in (head, *path)):
        cause = "a path rule is a head and at least one step, separated by single tabs."
        raise InputError(source, cause, line)
    stops = [Term(name, True) for name in ("X", *(f"Z{i}" for i in range(1, len(path))), "Y")]
    body = tuple(_step(step, stops[i], stops[i + 1]) for i, step in enumerate(path))
    return Rule(1.0, body, _step(head, stops[0], stops[-1]), weighted=False)


def _step(name: str, start: Term, end: Term) -> Atom:
    if name.startswith("_"):
        return Atom(encode_term(name[1:]), end, start)
    return Atom(encode_term(name), start, end)
