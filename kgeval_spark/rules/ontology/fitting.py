"""Fit an ontology to the names that a graph has: its rules, and the check of each belief."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from kgeval_spark.files.cells.lists import cell_values
from kgeval_spark.files.table import MISSING_WORDS
from kgeval_spark.identity import encode_term
from kgeval_spark.rules.model import Atom, Rule, Term
from kgeval_spark.rules.names import match_names
from kgeval_spark.rules.ontology.axioms import with_superclasses
from kgeval_spark.rules.ontology.constraints import AllowedTypes, Constraint, End, MaxCount
from kgeval_spark.rules.ontology.datatypes import is_literal
from kgeval_spark.rules.ontology.reading import Ontology, gather

BROKEN, EXEMPT = "broken", "exempt"
_NO_TYPE = (*MISSING_WORDS, "unknown")


def types_in(cells: Iterable[str]) -> list[str]:
    return [encode_term(one) for cell in cells for one in cell_values(cell) if one.lower() not in _NO_TYPE]


def fitted_predicates(ontology: Ontology, predicates: Collection[str]) -> dict[str, list[str]]:
    """Return the graph's predicates for each of the ontology's that it has, the nearest first."""
    names = {atom.predicate for rule in ontology.rules for atom in rule.atoms}
    names |= {ontology.type_predicate, *(one.predicate for one in ontology.constraints)}
    return match_names(names, predicates, ontology.prefixes)


def fitted_constraints(ontology: Ontology, predicates: Collection[str]) -> list[Constraint]:
    """Return those about the graph's predicates, under its names for them.

    Some schemas add the object's type to a predicate, as in `usesMethod`, where their graph has `uses`.
    """
    matched, found = fitted_predicates(ontology, predicates), list[Constraint]()
    tables = [one for one in ontology.constraints if isinstance(one, AllowedTypes)]
    stems = {one.predicate: stem for one in tables if (stem := _stem(one))}
    taken = {name for one in tables for name in matched.get(one.predicate, ())}
    by_stem = match_names(set(stems.values()), set(predicates) - taken, ontology.prefixes)
    merged: dict[str, AllowedTypes] = {}
    for one in ontology.constraints:
        if not isinstance(one, AllowedTypes):
            found += [replace(one, predicate=name) for name in matched.get(one.predicate, ())]
            continue
        for name in (*matched.get(one.predicate, ()), *by_stem.get(stems.get(one.predicate, ""), ())):
            allowed, forbidden = (
                (merged[name].allowed, merged[name].forbidden) if name in merged else ((), ())
            )
            merged[name] = AllowedTypes(
                predicate=name, allowed=allowed + one.allowed, forbidden=forbidden + one.forbidden
            )
    return [*dict.fromkeys(found), *merged.values()]


def _stem(table: AllowedTypes) -> str | None:
    objects = {object for _, object in (*table.allowed, *table.forbidden)}
    stem = table.predicate.removesuffix(objects.pop())
    return stem.rstrip("_ -") if not objects and stem != table.predicate else None


class Checker:
    """It is sent to the runtime's tasks."""

    def __init__(
        self,
        ontology: Ontology,
        constraints: Sequence[Constraint],
        classes: Collection[str],
        subclasses: Sequence[tuple[str, str]],
    ) -> None:
        """`classes` and `subclasses` are the graph's own."""
        self.constraints = constraints
        self._places = defaultdict[str, list[int]](list)
        for place, one in enumerate(constraints):
            self._places[one.predicate].append(place)
        named = {name for one in ontology.constraints for name in one.classes()}
        named |= {name for pair in ontology.subclasses for name in pair}
        named |= {t.name for r in ontology.rules for atom in r.atoms for t in atom.terms if not t.variable}
        theirs = {*classes, *(name for pair in subclasses for name in pair)}
        self.classes = match_names(named, theirs, ontology.prefixes)
        """The graph's classes for each of the ontology's that it has, the nearest first."""
        self._ours, self._parents = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for ours, names in self.classes.items():
            for name in names:
                self._ours[name].append(ours)
        # Two of the ontology's files may spell one class in two ways.
        aliases = match_names(named, named, ontology.prefixes)
        pairs = [*ontology.subclasses, *((a, b) for a, names in aliases.items() for b in names if a != b)]
        pairs += [(a, b) for low, high in subclasses for a in self._named(low) for b in self._named(high)]
        for low, high in pairs:
            self._parents[low].append(high)
        self._known: dict[tuple[tuple[str, ...], ...], tuple[frozenset[str], frozenset[str], bool]] = {}

    def end(self, term: str, cells: Sequence[str], types: Sequence[str], others: int) -> End:
        """`cells` are those of its column of types, and `types` the objects of its type beliefs."""
        if (key := (tuple(cells), tuple(types))) not in self._known:
            in_column = types_in(cells)
            own = frozenset(ours for name in (*in_column, *types) for ours in self._named(name))
            wider = frozenset(one for name in own for one in with_superclasses(name, self._parents))
            self._known[key] = own, wider, bool(in_column)
        return End(term, *self._known[key], others)

    def outcomes(self, predicate: str, subject: End, object: End) -> Iterator[tuple[int, str]]:
        """Yield the place of each constraint that a belief breaks, or that is about other classes.

        A term with no class may have any, so it must break a constraint of each class that has some.
        """
        by_class: dict[tuple[bool, str], list[int]] = {}
        for place in self._places[predicate]:
            one = self.constraints[place]
            focus, value = (object, subject) if one.inverse else (subject, object)
            if one.targets and not (focus.own or is_literal(focus.term)):
                for name in one.targets:
                    by_class.setdefault((one.inverse, name), []).extend([place] * one.is_broken(focus, value))
            elif one.targets and focus.classes.isdisjoint(one.targets):
                yield place, EXEMPT
            elif one.is_broken(focus, value):
                yield place, BROKEN
        for inverse in (False, True):
            if all(found := [places for (side, _), places in by_class.items() if side == inverse]):
                yield from ((place, BROKEN) for place in {place for places in found for place in places})

    def holds_for_all(self, place: int) -> bool:
        """Whether each class that has constraints on a predicate has this limit too."""
        one = self.constraints[place]
        others = [self.constraints[i] for i in self._places[one.predicate]]
        alike = [other for other in others if replace(other, targets=()) == replace(one, targets=())]
        targeted = {name for other in others if other.inverse == one.inverse for name in other.targets}
        return targeted <= {name for other in alike for name in other.targets}

    def _named(self, name: str) -> list[str]:
        return self._ours.get(name) or [name]


def fitted_rules(
    ontology: Ontology, checker: Checker, predicates: Collection[str], exempting: Collection[int], room: int
) -> list[Rule]:
    """`exempting` are the places of the constraints from which some belief is exempt by its types."""
    matched = fitted_predicates(ontology, predicates)
    type_predicate = matched.get(ontology.type_predicate, [""])[0]
    rules = dict.fromkeys(_renamed(rule, matched, checker.classes) for rule in ontology.rules)
    for place, one in enumerate(checker.constraints):
        if isinstance(one, MaxCount) and place not in exempting and checker.holds_for_all(place):
            made = replace(one, targets=()).rules(type_predicate)
        else:
            made = one.rules(type_predicate) if type_predicate else iter(())
        gather(rules, (_renamed(rule, {}, checker.classes) for rule in made), room)
    return sorted((rule for rule in rules if rule.head not in rule.body), key=str)


def _renamed(rule: Rule, predicates: Mapping[str, list[str]], classes: Mapping[str, list[str]]) -> Rule:
    def term(one: Term) -> Term:
        return one if one.variable else Term(classes.get(one.name, [one.name])[0], False)

    head, *body = (
        Atom(predicates.get(a.predicate, [a.predicate])[0], term(a.subject), term(a.object), a.negated)
        for a in rule.atoms
    )
    return replace(rule, head=head, body=tuple(body))
