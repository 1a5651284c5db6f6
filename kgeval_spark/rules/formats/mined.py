"""What the output of all rule miners shares: scored rules, their notation, and the choice among them."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from kgeval_spark.errors import InputError
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import RuleFilter
from kgeval_spark.rules.model import Rule, check_rule

Words = tuple[str, str, str]
"""An atom as written: subject, predicate, object."""


@dataclass(frozen=True)
class Mined:
    rule: Rule  # weighted by its confidence
    support: int | None
    line: int


def choose(found: Iterable[Mined], keep: RuleFilter, source: str) -> Iterator[Mined]:
    """Yield the rules that pass, in the file's order, and say how many did not."""
    left_out: Counter[str] = Counter()
    passed = 0

    def passing() -> Iterator[Mined]:
        nonlocal passed
        for mined in found:
            if reason := _reason_to_leave(mined, keep, source):
                left_out[reason] += 1
            else:
                check_rule(mined.rule, source, mined.line)
                passed += 1
                yield mined

    if keep.top_rules is None:
        yield from passing()
    else:
        best = heapq.nlargest(keep.top_rules, passing(), lambda m: (m.rule.weight, m.support or 0, -m.line))
        left_out["past --top-rules"] = passed - len(best)
        yield from sorted(best, key=lambda mined: mined.line)
    if reasons := ", ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count):
        log.warning("%s: rules left out: %s.", source, reasons)


def _reason_to_leave(mined: Mined, keep: RuleFilter, source: str) -> str | None:
    if keep.min_rule_support and mined.support is None:
        raise InputError(source, "--min-rule-support needs a Support or Positive Examples column.")
    if not mined.rule.body:
        return "with no body"
    if not mined.rule.weight:
        return "with a confidence of 0"
    if mined.rule.weight < keep.min_rule_confidence:
        return "under --min-rule-confidence"
    if (mined.support or 0) < keep.min_rule_support:
        return "under --min-rule-support"
    return None


def confidence_in(cell: str) -> float:
    # Java prints a decimal comma in many locales. A share has no thousands, so it is never ambiguous.
    text = cell.strip().replace(",", ".")
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) or float(text) > 1:
        raise ValueError(f"the confidence must be a number from 0 to 1, and is {cell[:40]!r}")
    return float(text)


def count_in(cell: str) -> int:
    if not (count := re.fullmatch(r"(\d{1,18})([.,]0)?", cell.strip())):
        raise ValueError(f"the support must be a plain whole number, and is {cell[:40]!r}")
    return int(count[1])


def datalog_atoms(text: str, variable: str) -> list[Words]:
    """Read `p(a,b) q(b,c)`, with or without commas between the atoms. `variable` is a pattern.

    Miners do not quote, and names hold commas and brackets, so a variable shows where the terms part.
    """
    atoms = []
    for atom in filter(None, re.split(r"(?<=\)),?\s+(?=[^\s(]+\()", text.strip())):
        predicate, _, rest = atom.partition("(")
        pairs = (rf"({variable}),(.+)\)", rf"(.+),\s*({variable})\)", r"([^,]+),([^,]+)\)")
        terms = next(filter(None, (re.fullmatch(pair, rest) for pair in pairs)), None)
        if not (predicate and terms) or _runs_on(rest):
            raise ValueError(f"{atom[:100]!r} is no atom of the form predicate(subject,object)")
        atoms.append((terms[1].strip(), predicate, terms[2].strip()))
    return atoms


def _runs_on(terms: str) -> bool:
    """Whether the atom's bracket closes before the end, so that what follows is no part of a name."""
    return -1 in accumulate((char == "(") - (char == ")") for char in terms[:-1])
