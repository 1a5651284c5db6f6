"""The order in which a rule's atoms are joined, as data.

A partial grounding is a list of terms: the rule's constants, then the subject and object of each atom
matched so far. A slot is a place in that list.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from kgeval_spark.rules.model import Atom, Rule, Term

_OPEN_PATHS = 32
"""A head follows this many times the cap in unfinished groundings, since most may lead nowhere."""
_LAST_PATHS = 2
_HUB_PATHS = 400_000
"""Where most heads of a rule meet a hub, they share this many between them."""


@dataclass(frozen=True)
class Fan:
    """How many beliefs of a predicate share one term."""

    typical: float  # as seen from a belief, so hubs count for more
    most: int
    hub: int = 0  # the key of the term that the most share


Fans = Mapping[tuple[str, int], Fan]
"""By predicate, and by the side that is shared: 0 for the subject and 1 for the object."""


@dataclass(frozen=True)
class Join:
    atom: Atom
    slots: tuple[int | None, int | None]  # where the subject and object are bound already
    unequal: tuple[tuple[int, int], ...]  # slots that can be compared once this atom is matched
    fan: Fan  # how many beliefs one partial grounding can match

    @property
    def reflexive(self) -> bool:
        return self.atom.subject == self.atom.object


@dataclass(frozen=True)
class JoinPlan:
    constants: tuple[str, ...]
    joins: tuple[Join, ...]  # the head first, so that only rules for existing heads are followed
    heads: int

    def most(self, place: int) -> int:
        """The most partial groundings that one head can have, once the atom at `place` is matched."""
        return math.prod(join.fan.most for join in self.joins[1 : place + 1])

    def limit(self, place: int, cap: int) -> int:
        """How many of them are made under a cap, or 0 where none need be left out."""
        least = limit = cap * _LAST_PATHS
        if place < len(self.joins) - 1:
            limit = cap * _OPEN_PATHS
            typical = min(math.prod(join.fan.typical for join in self.joins[1 : place + 1]), limit)
            if typical > least and typical * self.heads > _HUB_PATHS:
                limit = max(least, _HUB_PATHS // self.heads)
        return limit if self.joins[place].fan.most > 1 and self.most(place) > limit else 0


def plan_joins(rule: Rule, fans: Fans, heads: int) -> JoinPlan:
    mentioned = [term for pair in (*(atom.terms for atom in rule.atoms), *rule.unequal) for term in pair]
    terms: list[Term] = list(dict.fromkeys(term for term in mentioned if not term.variable))
    constants = tuple(term.name for term in terms)
    waiting, unequal = list(rule.body), list(rule.unequal)
    joins: list[Join] = []

    def fan(atom: Atom) -> Fan:
        bound = [side for side, term in enumerate(atom.terms) if term in terms]
        if not bound:
            return Fan(float("inf"), 1)
        return Fan(1, 1) if len(bound) == 2 else fans[atom.predicate, bound[0]]

    atom = rule.head
    while True:
        subject, object = (terms.index(term) if term in terms else None for term in atom.terms)
        matches = fan(atom)
        terms += atom.terms
        ready = [pair for pair in unequal if set(pair) <= set(terms)]
        unequal = [pair for pair in unequal if pair not in ready]
        pairs = tuple((terms.index(a), terms.index(b)) for a, b in ready)
        joins.append(Join(atom, (subject, object), pairs, matches))
        if not waiting:
            return JoinPlan(constants, tuple(joins), heads)
        atom = min(waiting, key=lambda atom: (fan(atom).typical, not set(atom.terms) <= set(terms)))
        waiting.remove(atom)
