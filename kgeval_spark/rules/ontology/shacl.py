"""The constraints of SHACL shapes that single beliefs can break."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kgeval_spark.errors import InputError
from kgeval_spark.files.rdf import OWL, RDF, RDFS, is_node, literal_of
from kgeval_spark.identity import RDF_TYPE
from kgeval_spark.progress import log
from kgeval_spark.rules.names import spellings_of
from kgeval_spark.rules.ontology.constraints import (
    AmongTerms,
    Combined,
    Constraint,
    MaxCount,
    OfClass,
    OfDatatype,
    OfNodeKind,
    OfPattern,
    TermTest,
    ValueConstraint,
    WithinLimit,
)
from kgeval_spark.rules.ontology.datatypes import number_in

SH = "http://www.w3.org/ns/shacl#"
_TARGETS = ("targetClass", "targetSubjectsOf", "targetObjectsOf", "targetNode", "target")
_ASK_NOTHING = {
    *_TARGETS,
    *("path", "name", "description", "order", "group", "defaultValue", "message", "severity", "deactivated"),
    *("flags", "ignoredProperties", "prefixes", "declare", "qualifiedMinCount", "qualifiedMaxCount"),
}
_LIMITS = {
    **{"minInclusive": ("value", ">="), "maxInclusive": ("value", "<=")},
    **{"minExclusive": ("value", ">"), "maxExclusive": ("value", "<")},
    **{"minLength": ("length", ">="), "maxLength": ("length", "<=")},
}
_ANY_CLASS = (RDFS + "Resource", OWL + "Thing")
_DEEPEST = 20


class _Focus(NamedTuple):
    """The terms that a shape is about: those of some classes, or one end of a predicate."""

    classes: tuple[str, ...] = ()
    predicate: str | None = None
    inverse: bool = False


def read_shapes(
    source: str, statements: Iterable[Sequence[str]], prefixes: Mapping[str, str]
) -> list[Constraint]:
    shapes = _Shapes(source, statements, prefixes)
    found = list(shapes.constraints())
    counts = Counter(reason for *_, reason in shapes.left_out)
    if reasons := ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items())):
        log.warning("%s: constraints left out: %s.", source, reasons)
    return found


class _Shapes:
    def __init__(self, source: str, statements: Iterable[Sequence[str]], prefixes: Mapping[str, str]) -> None:
        self._source, self._prefixes = source, prefixes
        self._said = defaultdict[str, dict[str, list[str]]](dict)
        for subject, predicate, object in statements:
            self._said[subject].setdefault(predicate, []).append(object)
        self._used: set[str] = set()
        self.left_out: set[tuple[str, str]] = set()  # shape and reason

    def constraints(self) -> Iterator[Constraint]:
        for shape in list(self._said):
            for focus in self._targets(shape):
                yield from self._about(focus, shape, {shape})
        for shape in list(self._said):
            if shape not in self._used and self._of(shape, "path") and not self._is_off(shape):
                self.left_out.add((shape, "in a property shape that no target leads to"))

    def _targets(self, shape: str) -> Iterator[_Focus]:
        kinds = set(self._said[shape].get(RDF_TYPE, ()))
        is_shape = kinds & {SH + "NodeShape", SH + "PropertyShape"}
        is_class = (is_shape and kinds & {RDFS + "Class", OWL + "Class"}) or SH + "ShapeClass" in kinds
        if classes := sorted({*self._of(shape, "targetClass"), *[shape] * bool(is_class)}):
            yield _Focus(() if set(classes) & set(_ANY_CLASS) else tuple(classes))
        for key, inverse in (("targetSubjectsOf", False), ("targetObjectsOf", True)):
            yield from (_Focus((), predicate, inverse) for predicate in self._of(shape, key))
        self.left_out.update((shape, f"sh:{key}") for key in _TARGETS[3:] if self._of(shape, key))

    def _about(self, focus: _Focus, shape: str, seen: set[str]) -> Iterator[Constraint]:
        """`seen` are the shapes that have been reached from this target, as they may form a circle."""
        self._used.add(shape)
        if self._is_off(shape):
            self._used.update(self._of(shape, "property"))
        elif self._of(shape, "path"):
            yield from self._of_property(focus, shape)
        else:
            for key, value in self._parameters(shape):
                if key in ("property", "node", "and"):
                    for part in self._list(value) if key == "and" else [value]:
                        if part not in seen:
                            seen.add(part)
                            yield from self._about(focus, part, seen)
                elif focus.predicate and (test := self._test(shape, key, value, 0)):
                    yield ValueConstraint(predicate=focus.predicate, inverse=not focus.inverse, test=test)
                else:
                    self.left_out.add((shape, f"sh:{key} of a node shape"))

    def _of_property(self, focus: _Focus, shape: str) -> Iterator[Constraint]:
        path = self._of(shape, "path")[0]
        steps = [step for choice in self._of(path, "alternativePath") for step in self._list(choice)] or [
            path
        ]
        for step in steps:
            inverse = bool(self._of(step, "inversePath"))
            predicate = self._of(step, "inversePath")[0] if inverse else step
            if predicate.startswith("_:"):
                self.left_out.add((shape, "with a path of several steps"))
                continue
            if focus.predicate and (predicate, inverse) != focus[1:]:
                self.left_out.add((shape, "whose target is the end of another predicate"))
                continue
            for key, value in self._parameters(shape):
                if key == "maxCount":
                    most = self._count(value)
                    yield MaxCount(predicate=predicate, inverse=inverse, targets=focus.classes, most=most)
                elif test := self._test(shape, key, value, 0):
                    yield ValueConstraint(
                        predicate=predicate, inverse=inverse, targets=focus.classes, test=test
                    )
                elif key != "node":
                    self.left_out.add((shape, f"sh:{key}"))

    def _test(self, shape: str, key: str, value: str, depth: int) -> TermTest | None:
        """Return None for what cannot be told from one term and its classes."""
        if key in ("class", "datatype"):
            names = self._list(value) or [value]  # SHACL 1.2 has a list for a choice
            if any(name.startswith("_:") or not is_node(name) for name in names):
                return None
            if set(names) & set(_ANY_CLASS):
                return OfNodeKind(("BlankNode", "IRI"))
            return _combined("or", [(OfClass if key == "class" else OfDatatype)(name) for name in names])
        if key == "nodeKind":
            return OfNodeKind(tuple(value.removeprefix(SH).split("Or"))) if value.startswith(SH) else None
        if key == "in":
            terms = {one for term in self._list(value) for one in spellings_of(term, self._prefixes)}
            return AmongTerms(tuple(sorted(terms)))
        if key == "pattern":
            return _pattern(literal_of(value).text, "".join(self._of(shape, "flags")))
        if key in _LIMITS:
            limit = number_in(literal_of(value).text)
            return None if limit is None else WithinLimit(*_LIMITS[key], limit)
        if key in ("node", "and", "or", "not") and depth < _DEEPEST:
            parts = self._list(value) if key in ("and", "or") else [value]
            tests = [self._whole_test(part, depth + 1, exact=key == "not") for part in parts]
            known = [test for test in tests if test]
            if known and (len(known) == len(tests) or key == "and"):
                return _combined({"node": "and", "not": "nor"}.get(key, key), known)
        return None

    def _whole_test(self, shape: str, depth: int, exact: bool) -> TermTest | None:
        """A part of a shape's tests is enough to find a term that fails it, though not one that passes."""
        if self._is_off(shape) or self._of(shape, "path"):
            return None
        tests = [(key, self._test(shape, key, value, depth)) for key, value in self._parameters(shape)]
        unknown = [key for key, test in tests if not test]
        self.left_out.update((shape, f"sh:{key}") for key in unknown if key != "property")
        known = [test for _, test in tests if test]
        nested = any(key in ("node", "and", "or") for key, _ in tests)
        return _combined("and", known) if known and not (exact and (unknown or nested)) else None

    def _parameters(self, shape: str) -> Iterator[tuple[str, str]]:
        for predicate, values in self._said[shape].items():
            if predicate.startswith(SH) and (key := predicate.removeprefix(SH)) not in _ASK_NOTHING:
                yield from ((key, value) for value in values)

    def _of(self, shape: str, key: str) -> list[str]:
        return self._said[shape].get(SH + key, [])

    def _is_off(self, shape: str) -> bool:
        return any(literal_of(value).text in ("true", "1") for value in self._of(shape, "deactivated"))

    def _list(self, cell: str) -> list[str]:
        members: dict[str, str] = {}
        while RDF + "first" in (said := self._said[cell]) and cell not in members:
            members[cell], cell = said[RDF + "first"][0], said.get(RDF + "rest", [""])[0]
        return list(members.values())

    def _count(self, value: str) -> int:
        if not re.fullmatch(r"\+?[0-9]{1,18}", text := literal_of(value).text):
            raise InputError(self._source, f"sh:maxCount must be a whole number, and is {text[:40]!r}.")
        return int(text)


def _combined(how: str, tests: Sequence[TermTest]) -> TermTest:
    return tests[0] if len(tests) == 1 and how != "nor" else Combined(how, tuple(tests))


def _pattern(pattern: str, flags: str) -> TermTest | None:
    """XPath has a few classes of characters and a flag that Python lacks."""
    try:
        return OfPattern(re.compile(f"(?{flags}){pattern}" if flags else pattern).pattern)
    except re.error:
        return None
