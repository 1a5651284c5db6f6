"""What a schema asks of a predicate's beliefs. A test gives None where the graph does not say enough."""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from kgeval_spark.files.rdf import is_node, literal_of
from kgeval_spark.rules.model import Atom, Rule, Term
from kgeval_spark.rules.ontology.axioms import X, Y, Z
from kgeval_spark.rules.ontology.datatypes import has_datatype, is_literal, number_in

ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class End(NamedTuple):
    """A belief's subject or object, with its classes as the schema names them."""

    term: str
    own: frozenset[str]  # empty if the graph gives it none
    classes: frozenset[str]  # with their superclasses
    in_column: bool  # whether a column of the belief, or its name, gives it one
    others: int  # the number of terms that the predicate links it to


class TermTest(ABC):
    @abstractmethod
    def passes(self, end: End) -> bool | None: ...

    def classes(self) -> Iterator[str]:
        """Yield the classes that it names."""
        yield from ()


@dataclass(frozen=True)
class OfClass(TermTest):
    name: str

    def passes(self, end: End) -> bool | None:
        return self.name in end.classes if end.own else False if is_literal(end.term) else None

    def classes(self) -> Iterator[str]:
        yield self.name

    def __str__(self) -> str:
        return f"of the class {self.name}"


@dataclass(frozen=True)
class OfDatatype(TermTest):
    iri: str

    def passes(self, end: End) -> bool | None:
        return has_datatype(end.term, self.iri)

    def __str__(self) -> str:
        return f"of the datatype {self.iri.rpartition('#')[2]}"


@dataclass(frozen=True)
class OfNodeKind(TermTest):
    kinds: tuple[str, ...]  # of BlankNode, IRI and Literal

    def passes(self, end: End) -> bool | None:
        """A table's plain text may as well be a thing's name as a literal."""
        if is_literal(end.term):
            return "Literal" in self.kinds
        if end.term.startswith("_:"):
            return "BlankNode" in self.kinds
        return "IRI" in self.kinds if is_node(end.term) else None

    def __str__(self) -> str:
        return f"of the kind {' or '.join(self.kinds)}"


@dataclass(frozen=True)
class AmongTerms(TermTest):
    terms: tuple[str, ...]  # in each spelling that the graph may have

    def passes(self, end: End) -> bool:
        return end.term in self.terms

    def __str__(self) -> str:
        return "one of the listed values"


@dataclass(frozen=True)
class OfPattern(TermTest):
    pattern: str

    def passes(self, end: End) -> bool:
        return bool(re.search(self.pattern, literal_of(end.term).text))

    def __str__(self) -> str:
        return f"of the pattern {self.pattern}"


@dataclass(frozen=True)
class WithinLimit(TermTest):
    measure: str  # value or length
    order: str
    limit: Decimal

    def passes(self, end: End) -> bool:
        text = literal_of(end.term).text
        found = len(text) if self.measure == "length" else number_in(text)
        return found is not None and bool(ORDERS[self.order](found, self.limit))

    def __str__(self) -> str:
        return f"of a {self.measure} {self.order} {self.limit}"


@dataclass(frozen=True)
class Combined(TermTest):
    how: str  # and, or, nor
    tests: tuple[TermTest, ...]

    def passes(self, end: End) -> bool | None:
        found = [test.passes(end) for test in self.tests]
        if (self.how != "and") in found:
            return self.how == "or"
        return None if None in found else self.how != "or"

    def classes(self) -> Iterator[str]:
        return (name for test in self.tests for name in test.classes())

    def __str__(self) -> str:
        return "not " * (self.how == "nor") + f" {self.how} ".join(map(str, self.tests))


@dataclass(frozen=True, kw_only=True)
class Constraint(ABC):
    predicate: str
    inverse: bool = False  # whether it is about the object, and the subject is its value
    targets: tuple[str, ...] = ()  # the classes that it is about, or none for all
    columns_only: bool = (
        False  # of a domain or range, whose rules already speak of the types that are beliefs
    )

    @abstractmethod
    def is_broken(self, focus: End, value: End) -> bool: ...

    def classes(self) -> Iterable[str]:
        return self.targets

    def rules(self, type_predicate: str) -> Iterator[Rule]:
        """Yield the rules that hold if the graph's types are beliefs."""
        yield from ()

    def _atom(self, value: Term, negated: bool = False) -> Atom:
        return Atom(self.predicate, *((value, X) if self.inverse else (X, value)), negated)

    def _bodies(self, type_predicate: str) -> list[tuple[Atom, ...]]:
        typed = [(self._atom(Y), _typed(type_predicate, X, name)) for name in self.targets]
        return [*typed] or [(self._atom(Y),)]

    @property
    def _value(self) -> str:
        return "subject" if self.inverse else "object"


@dataclass(frozen=True, kw_only=True)
class ValueConstraint(Constraint):
    test: TermTest

    def is_broken(self, focus: End, value: End) -> bool:
        return (value.in_column or not self.columns_only) and self.test.passes(value) is False

    def classes(self) -> Iterable[str]:
        return *self.targets, *self.test.classes()

    def rules(self, type_predicate: str) -> Iterator[Rule]:
        for name, negated in () if self.columns_only else _implied(self.test):
            head = _typed(type_predicate, Y, name, negated)
            yield from (Rule(1.0, body, head) for body in self._bodies(type_predicate))

    def __str__(self) -> str:
        return f"the {self._value} must be {self.test}"


@dataclass(frozen=True, kw_only=True)
class MaxCount(Constraint):
    most: int

    def is_broken(self, focus: End, value: End) -> bool:
        """Any of the beliefs may be the one too many."""
        return focus.others > self.most

    def rules(self, type_predicate: str) -> Iterator[Rule]:
        for body in self._bodies(type_predicate) if self.most == 1 else ():
            yield Rule(1.0, body, self._atom(Z, negated=True), ((Y, Z),))

    def __str__(self) -> str:
        return f"there may be at most {self.most} for one {'object' if self.inverse else 'subject'}"


@dataclass(frozen=True, kw_only=True)
class AllowedTypes(Constraint):
    """Pairs of a subject's and an object's class, in which "" is any. If none is allowed, the rest are."""

    allowed: tuple[tuple[str, str], ...]
    forbidden: tuple[tuple[str, str], ...]

    def is_broken(self, focus: End, value: End) -> bool:
        def listed(pairs: Iterable[tuple[str, str]], left: frozenset[str], right: frozenset[str]) -> bool:
            return any((not a or a in left) and (not b or b in right) for a, b in pairs)

        # A row about a term's own classes overrules one about their superclasses, or about any class.
        if listed((pair for pair in self.allowed if all(pair)), focus.own, value.own):
            return False
        if listed(
            self.forbidden, *((focus.own, value.own) if self.allowed else (focus.classes, value.classes))
        ):
            return True
        return bool(self.allowed) and not any(
            _may_be(focus, a) and _may_be(value, b) for a, b in self.allowed
        )

    def classes(self) -> Iterable[str]:
        return [name for pair in (*self.allowed, *self.forbidden) for name in pair if name]

    def rules(self, type_predicate: str) -> Iterator[Rule]:
        def types(pair: tuple[str, str]) -> tuple[Atom, ...]:
            return tuple(_typed(type_predicate, end, n) for end, n in zip((X, Y), pair, strict=True) if n)

        yield from (Rule(1.0, (self._atom(Y),), head) for pair in self.allowed for head in types(pair))
        yield from (Rule(1.0, types(pair), self._atom(Y, negated=True)) for pair in self.forbidden)

    def __str__(self) -> str:
        return "the types of its subject and object must be an allowed pair"


def _may_be(end: End, name: str) -> bool:
    return not (name and end.own) or name in end.classes


def _typed(type_predicate: str, term: Term, name: str, negated: bool = False) -> Atom:
    return Atom(type_predicate, term, Term(name, False), negated)


def _implied(test: TermTest, negated: bool = False) -> Iterator[tuple[str, bool]]:
    """Rules tie only beliefs that exist, so a choice of classes gives a rule for each."""
    if isinstance(test, OfClass):
        yield test.name, negated
    elif isinstance(test, Combined) and not (negated and test.how != "or"):
        for inner in test.tests:
            yield from _implied(inner, negated or test.how == "nor")
