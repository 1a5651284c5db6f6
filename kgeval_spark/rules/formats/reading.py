"""Read rule files, in whichever format each is."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from kgeval_spark.errors import InputError
from kgeval_spark.files.location import Location
from kgeval_spark.files.text import ending_of, text_lines
from kgeval_spark.progress import log
from kgeval_spark.rules.formats import amie, anyburl
from kgeval_spark.rules.formats.mined import choose
from kgeval_spark.rules.formats.pra import parse_pra
from kgeval_spark.rules.formats.psl import parse_psl
from kgeval_spark.rules.limits import MAX_RULE_CHARS, MAX_RULES, RuleFilter
from kgeval_spark.rules.model import Rule, check_rule

FORMAT_WITHIN = 1000


def read_rules(locations: Iterable[Location], keep: RuleFilter | None = None) -> list[Rule]:
    """A rule's id is its place in the result. `keep` chooses within each miner's file."""
    rules: list[Rule] = []
    for location in locations:
        source, before = str(location), len(rules)
        for number, rule in _rules_in(_filled(text_lines(location), source), source, keep or RuleFilter()):
            if len(rules) == MAX_RULES:
                raise _too_many(source, number)
            rules.append(rule)
        if len(rules) == before:
            log.warning("%s gave no rules.", source)
    return rules


def _too_many(source: str, line: int) -> InputError:
    cause = f"a build takes at most {MAX_RULES:,} rules. --top-rules picks a miner's best."
    return InputError(source, cause, line)


def _filled(lines: Iterable[str], source: str) -> Iterator[tuple[int, str]]:
    for number, text in enumerate(lines, 1):
        if not text.strip() or text.lstrip().startswith(("#", "//")):
            continue
        if len(text) > MAX_RULE_CHARS:
            raise InputError(source, f"a rule may have {MAX_RULE_CHARS:,} characters.", number)
        yield number, text


def _rules_in(lines: Iterator[tuple[int, str]], source: str, keep: RuleFilter) -> Iterator[tuple[int, Rule]]:
    first = list(islice(lines, FORMAT_WITHIN))
    lines, texts = chain(first, lines), [text for _, text in first]
    paths = ending_of(source) == ".pra"
    if not paths and (any(map(amie.find_header, texts)) or any(map(amie.starts_a_rule, texts[:1]))):
        mined = amie.read_amie(lines, source)
    elif not paths and any(map(anyburl.looks_like_a_rule, texts)):
        mined = anyburl.read_anyburl(lines, source)
    else:
        parse = parse_pra if paths else parse_psl
        written = list(islice(lines, MAX_RULES + 1))  # counting is far quicker than parsing
        if len(written) > MAX_RULES:
            raise _too_many(source, written[-1][0])
        for number, text in written:
            rule = parse(text, source, number)
            check_rule(rule, source, number)
            yield number, rule
        return
    yield from ((one.line, one.rule) for one in choose(mined, keep, source))
