"""Graphs made ready for matching, and each belief's relevance as a signal."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain

from kgeval_spark.errors import InputError
from kgeval_spark.files.reading import Reading
from kgeval_spark.progress import log
from kgeval_spark.scoring.io.triples import ScoredBelief, items_of, judged
from kgeval_spark.scoring.items import ItemMatching
from kgeval_spark.scoring.search import Item, ends_of

MAX_END_CHARS = 10_000


class Graphs:
    def __init__(
        self,
        outputs: Mapping[str, Sequence[ScoredBelief]],
        source: str,
        gold: Sequence[ScoredBelief],
        how: Reading,
        local_names: bool,
    ) -> None:
        kept = how.chosen({belief.predicate for belief in chain(gold, *outputs.values())})

        def forms(beliefs: Sequence[ScoredBelief]) -> dict[Item, Item]:
            return items_of((belief for belief in beliefs if belief.predicate in kept), local_names)

        true, self._false = (set(forms(some).values()) for some in judged(source, gold))
        self._forms = {name: forms(beliefs) for name, beliefs in outputs.items()}
        self.gold = sorted(true)
        self.outputs = {name: sorted(set(some.values())) for name, some in self._forms.items()}
        for name, items in self.outputs.items():
            if left := len(outputs[name]) - len(items):
                log.info("%s: %s triples, without %s repeated or excluded.", name, f"{len(items):,}", left)
        self._check(source)

    def signals(
        self, name: str, matching: ItemMatching, tau: Fraction
    ) -> Iterator[tuple[Item, float | None]]:
        """An unmatched belief gets 0 only if the gold graph has its subject and predicate."""
        spoken = {item[:2] for item in self.gold}
        for triple, item in sorted(self._forms[name].items()):
            match = matching.match(item, tau)
            if item in self._false and not (match and match.gold == item):
                yield triple, 0.0
            else:
                yield triple, float(1 - match.distance) if match else 0.0 if item[:2] in spoken else None

    def warn_of_namespaces(self) -> None:
        subjects = {item[0] for item in self.gold}
        prefixed = [subject for subject in subjects if ":" in subject and " " not in subject]
        if 2 * len(prefixed) > len(subjects):
            log.warning(
                "Terms such as %r have a namespace, which makes unrelated ones near. "
                "Give --local-names, or --tau 0 if they are codes.",
                min(prefixed)[:120],
            )

    def _check(self, source: str) -> None:
        predicates = {item[1] for item in self.gold}
        for name, items in self.outputs.items():
            if items and predicates and predicates.isdisjoint(item[1] for item in items):
                log.warning(
                    "%s and the gold standard share no predicate, so nothing matches. Compare %r with %r.",
                    *(name, items[0][1][:120], self.gold[0][1][:120]),
                )
        shared = predicates & {item[1] for item in chain(*self.outputs.values())}
        for name, items in [(source, self.gold), *self.outputs.items()]:
            for item in items:
                if item[1] in shared and max(map(len, ends_of(item))) > MAX_END_CHARS:
                    cause = f"a term of {item[1][:120]!r} has more than {MAX_END_CHARS:,} characters."
                    raise InputError(name, f"{cause} Leave it out with --exclude-predicate.")
