"""The shapes of rule that mining finds. The head is always over X and Y, and the weight is yet to be set."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from kgeval_spark.rules.model import Atom, Rule, Term

X, Y, Z, W = (Term(name, variable=True) for name in "XYZW")


class PathStep(NamedTuple):
    predicate: str
    back: bool  # from the object to the subject

    def inverse(self) -> "PathStep":
        return PathStep(self.predicate, not self.back)

    def atom(self, start: Term, end: Term, negated: bool = False) -> Atom:
        subject, object = (end, start) if self.back else (start, end)
        return Atom(self.predicate, subject, object, negated)


def direct_rule(body: Sequence[PathStep], head: PathStep) -> Rule:
    """Each step of the body leads where the head does."""
    if head.back:
        return direct_rule([step.inverse() for step in body], head.inverse())
    return Rule(1.0, tuple(step.atom(X, Y) for step in sorted(body)), head.atom(X, Y))


def path_rule(body: Sequence[PathStep], head: PathStep) -> Rule:
    """The steps of the body, one after another, lead where the head does."""
    if head.back:
        return path_rule([step.inverse() for step in reversed(body)], head.inverse())
    links = pairwise([X, *(Z, W)[: len(body) - 1], Y])
    return Rule(1.0, tuple(step.atom(*link) for step, link in zip(body, links, strict=True)), head.atom(X, Y))


def path_of(rule: Rule) -> list[PathStep]:
    """Return the head's step and then the body's, of a rule whose body is a path from X to Y."""
    steps, at = [PathStep(rule.head.predicate, rule.head.subject != X)], X
    for atom in rule.body:
        steps.append(PathStep(atom.predicate, atom.subject != at))
        at = atom.subject if steps[-1].back else atom.object
    return steps


def functional_rule(step: PathStep) -> Rule:
    """The step leads from any term to one other at most."""
    start, end = (Y, X) if step.back else (X, Y)
    return Rule(1.0, (step.atom(start, end),), step.atom(start, Z, negated=True), ((end, Z),))
