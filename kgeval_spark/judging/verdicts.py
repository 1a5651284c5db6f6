"""The verdicts that a store keeps, so that nothing is judged twice.

A row holds for its model, belief, wording and evidence, whichever run wrote it. So it needs no completed
step, and a run that is killed keeps what it has judged.
"""

import time
from collections.abc import Mapping

from kgeval_spark.identity import digest_of
from kgeval_spark.judging.claims import Claim, Judge, Verdict
from kgeval_spark.progress import log
from kgeval_spark.store.store import Store

SAVE_EVERY_SECONDS = 5.0
_KEY = ["belief_id", "wording", "evidence"]


class VerdictCache:
    def __init__(self, store: Store, release: str, judge: Judge) -> None:
        self._store, self._judge, self._attempt = store, judge, store.begin(release)

    def stored(self, claims: Mapping[str, Claim]) -> dict[str, Verdict]:
        """Claims and verdicts go by belief_id."""
        where = {"model": [self._judge.identity], "belief_id": list(claims)}
        rows = self._store.tables.read("verdicts", where, [*_KEY, *Verdict._fields]).to_pylist()
        held = {
            tuple(row[name] for name in _KEY): Verdict(*(row[name] for name in Verdict._fields))
            for row in rows
        }
        return {belief: held[key] for belief, claim in claims.items() if (key := _key(belief, claim)) in held}

    def judge(self, claims: Mapping[str, Claim]) -> dict[str, Verdict]:
        """Return those that the judge could give. They are stored as they come."""
        found, unsaved, saved_at = {}, [], time.monotonic()
        beliefs = list(claims)
        try:
            for done, (place, verdict) in enumerate(self._judge.verdicts(list(claims.values())), 1):
                if verdict:
                    found[belief := beliefs[place]] = verdict
                    key = dict(zip(_KEY, _key(belief, claims[belief]), strict=True))
                    unsaved.append({"model": self._judge.identity, **key, **verdict._asdict()})
                if time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                    self._attempt.write("verdicts", unsaved)
                    unsaved, saved_at = [], time.monotonic()
                    log.info("Judged %s of %s beliefs", f"{done:,}", f"{len(claims):,}")
        finally:
            self._attempt.write("verdicts", unsaved)
        return found


def _key(belief: str, claim: Claim) -> tuple[str, str, str]:
    return belief, digest_of([claim.statement]), digest_of(sorted(claim.passages))
