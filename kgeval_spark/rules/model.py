"""Horn rules as values."""

import json
import math
import re
from dataclasses import dataclass, field

from kgeval_spark.errors import InputError

MAX_BODY_ATOMS = 6
MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class Term:
    name: str
    variable: bool

    def __str__(self) -> str:
        return self.name if self.variable else _quote(self.name)


@dataclass(frozen=True)
class Atom:
    predicate: str
    subject: Term
    object: Term
    negated: bool = False

    @property
    def terms(self) -> tuple[Term, Term]:
        return self.subject, self.object

    def __str__(self) -> str:
        plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", self.predicate)
        name = self.predicate if plain else _quote(self.predicate)
        return f"{'!' * self.negated}{name}({self.subject}, {self.object})"


@dataclass(frozen=True)
class Rule:
    weight: float
    body: tuple[Atom, ...]
    head: Atom
    unequal: tuple[tuple[Term, Term], ...] = ()
    weighted: bool = field(default=True, compare=False, repr=False)
    """False for a path that came with no weight, to which a build gives its confidence."""

    @property
    def atoms(self) -> tuple[Atom, ...]:
        return self.head, *self.body

    def __str__(self) -> str:
        parts = [*map(str, self.body), *(f"({a} != {b})" for a, b in self.unequal)]
        return f"{self.weight!r}: {' & '.join(parts)} -> {self.head} ^2"


def check_rule(rule: Rule, source: str, line: int) -> None:
    """Refuse a rule that cannot be grounded."""
    terms = {term for atom in rule.atoms for term in atom.terms}
    unbound = [term for pair in rule.unequal for term in pair if term.variable and term not in terms]
    if not (math.isfinite(rule.weight) and 0 < rule.weight <= MAX_WEIGHT):
        cause = f"the weight must be above 0 and at most {MAX_WEIGHT:,.0f}"
    elif not 1 <= len(rule.body) <= MAX_BODY_ATOMS:
        cause = f"the body must have 1 to {MAX_BODY_ATOMS} atoms"
    elif unbound:
        cause = f"{unbound[0]} stands in an inequality but in no atom"
    elif loose := _unconnected(rule):
        cause = f"{loose} shares no term with the rest of the rule, so it would pair all with all"
    else:
        return
    raise InputError(source, f"{cause}, in: {str(rule)[:300]}", line)


def _unconnected(rule: Rule) -> Atom | None:
    reached = set(rule.head.terms)
    waiting = [atom for atom in rule.body if any(term.variable for term in atom.terms)]
    while joined := [atom for atom in waiting if reached & set(atom.terms)]:
        reached.update(term for atom in joined for term in atom.terms)
        waiting = [atom for atom in waiting if atom not in joined]
    return waiting[0] if waiting else None


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
