"""What an audit has asked of people, and which votes it still waits for."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from kgeval_spark.audit.labelling.declaration import declared_rows
from kgeval_spark.audit.labelling.vote_log import VoteLog
from kgeval_spark.crowd.aggregation import Aggregation
from kgeval_spark.crowd.assignment import without
from kgeval_spark.crowd.votes import EXPERT
from kgeval_spark.estimation.costs import budget_left, vote_cost
from kgeval_spark.estimation.design.redundancy import Voter, next_voter
from kgeval_spark.estimation.observations import Draw, Observations, Tally
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.hashing import nodes_of
from kgeval_spark.release.release import Homes, Release
from kgeval_spark.store.store import Attempt, Store

DrawRow = dict[str, Any]
"""A row of `draws`."""
_DRAW_FIELDS = [field.name for field in fields(Draw)]
_REQUESTS = ("tie", "unsure", "expert")
_NO_VOTES = Tally(0, 0)


class Assignments:
    def __init__(self, release: Release, audit: str, settings: Settings) -> None:
        self._settings, self._salt = settings, release.salt
        steps = release.store.steps_of(release.name, audit)
        self.draws = stored_draws(release.store, release.name, audit)
        self._extra = release.store.rows("extra_votes", steps)
        self._requests = {row["belief_id"]: row for row in self._extra if row["reason"] in _REQUESTS}
        before = [
            step
            for name in release.store.before(release.name)
            for step in release.store.steps_of(name, audit)
        ]
        self._asked_before = [row for row in release.store.rows("draws", before) if row["role"] != "reused"]
        self.vote_log = VoteLog(release.store, release.name, settings.answers_last, settings.question)
        self.experts = settings.experts or (EXPERT,) * settings.has_second_look
        self.recount()

    def recount(self) -> None:
        """Call this when the votes have changed."""
        self.aggregation = Aggregation(self.vote_log.votes, self._settings.aggregator, self.experts)

    @property
    def declared(self) -> list[DrawRow]:
        return declared_rows(self.draws, self.vote_log)

    def after(self, closed: int) -> list[DrawRow]:
        """Return the rows that are out with people."""
        return [row for row in self.draws if row["batch"] > closed and row["role"] != "reused"]

    def unanswered(self, closed: int) -> list[DrawRow]:
        def answered(row: DrawRow) -> bool:
            return (
                bool(self.tally(row).experts)
                if is_look(row)
                else row["belief_id"] in self.aggregation.answers
            )

        return [row for row in self.draws if row["batch"] <= closed and not answered(row)]

    def tally(self, row: DrawRow) -> Tally:
        return self.aggregation.tallies.get(row["belief_id"], _NO_VOTES)

    def wanted(self, row: DrawRow) -> int:
        """Return how many more votes the audit has asked for on a belief."""
        if self.tally(row).expert is not None:
            return 0
        votes, settings = int(row["votes"]), self._settings
        if settings.overlaps_unasked:  # which must not wait for a retracted worker's stand-in
            votes = min(votes, max(len(without(settings.workers, self.vote_log.barred)), 1))
        return max(votes - self.given(row).votes, 0) or int(self.requested(row) is not None)

    def requested(self, row: DrawRow) -> Voter | None:
        """Say who has been asked for one more vote on a belief that is tied or unsure, if it has not come."""
        request, tally = self._requests.get(row["belief_id"]), self.tally(row)
        if not request or request["tied_votes"] < len(self.aggregation.votes_on.get(row["belief_id"], ())):
            return None
        if (tally.expert if is_look(row) else tally.answer) is not None or not any(tally):
            return None
        return "expert" if request["reason"] == "expert" else None if is_look(row) else "checker"

    def waiting(self, closed: int) -> int:
        return sum(bool(self.wanted(row)) for row in self.after(closed))

    def given(self, row: DrawRow) -> Draw:
        """Return the draw with as many of its votes as have come."""
        come = (
            self.tally(row).experts
            if is_look(row)
            else len(self.aggregation.votes_on.get(row["belief_id"], ()))
        )
        return replace(draw_of(row), votes=min(row["votes"], come))

    def extra(self) -> list[Draw]:
        """Return the votes that are paid for beyond the draws' own."""
        return list(map(_extra_of, self._extra))

    def counted(self, closed: int) -> tuple[dict[str, bool | None], dict[str, Tally]]:
        """Return the answers and the tallies. People do the easy ones first, so an open batch's wait."""
        answers, tallies = dict(self.aggregation.answers), dict(self.aggregation.tallies)
        for row in self.after(closed):
            belief, tally = row["belief_id"], self.tally(row)
            if is_look(row) and not (row["votes"] and tally.experts):
                continue
            answers.pop(belief, None)
            tallies.pop(belief, None)
            if is_look(row) and any(tally := tally._replace(expert=None, experts=0)):
                tallies[belief] = tally
                answers |= {} if tally.tied else {belief: tally.majority}
        return answers, tallies

    def answered(self, closed: int) -> Observations:
        """Return the answers that count, in scope or not, and no draws."""

        def by_node(by_id: Mapping[str, Any]) -> dict[int, Any]:
            return dict(zip(nodes_of(by_id, self._salt).tolist(), by_id.values(), strict=True))

        answers, tallies = self.counted(closed)
        return Observations(
            answers=by_node(answers),
            extra=self.extra(),
            tallies=by_node(tallies),
            cohorts=by_node(self._cohorts(closed, tallies) if self._settings.has_second_look else {}),
            by_strangers=set(nodes_of(self._by_strangers(), self._salt).tolist()),
        )

    def _by_strangers(self) -> set[str]:
        """Return the beliefs that only other people than this audit's checkers have judged, if it has any."""
        voters = self.aggregation.voters
        own = {name for row in (*self._asked_before, *self.after(0)) for name in voters(row["belief_id"])}
        return {belief for belief in self.aggregation.votes_on if own and not own & voters(belief)}

    def _cohorts(self, closed: int, tallies: Mapping[str, Tally]) -> dict[str, int]:
        """Return `Observations.cohorts`. Attempts sort by step, so they tell which came first."""
        looks = [row for row in self.draws if is_look(row) and row["batch"] <= closed]
        rounds, drawn = sorted({row["attempt_id"] for row in looks}), {row["belief_id"] for row in looks}
        first = {
            (vote.belief_id, vote.worker): vote.attempt_id or "" for vote in reversed(self.vote_log.votes)
        }
        found = {}
        for belief, tally in tallies.items():
            checkers, experts = (
                [
                    first[belief, vote.worker]
                    for vote in self.aggregation.votes_on[belief]
                    if vote.expert == expert
                ]
                for expert in (False, True)
            )
            if checkers:
                cohort = bisect(rounds, min(checkers))
                if tally.expert is None or belief in drawn or bisect(rounds, min(experts)) > cohort:
                    found[belief] = cohort
        return found

    def add(self, attempt: Attempt, draws: Sequence[Draw], homes: Homes) -> None:
        rows = rows_of(draws, homes)
        attempt.write("draws", rows)
        self.draws += [row | {"attempt_id": attempt.id} for row in rows]

    def request_votes(self, attempt: Attempt, closed: int) -> None:
        """Ask for one more vote on each tied or unsure belief that none is coming for, within the budget."""
        settings, rows = self._settings, []
        tries = Counter(row["belief_id"] for row in self._extra if row["reason"] in _REQUESTS)
        left = budget_left(Observations(extra=self.extra()).entered(map(draw_of, self.draws)), settings)
        for row in self.draws:
            belief, tally = row["belief_id"], self.tally(row)
            paid = self.given(row).votes < row["votes"]  # one of its own votes never came
            if self.requested(row) or (paid and row["batch"] > closed):
                continue
            if voter := self._next_voter(row, tries[belief]):
                reason = "expert" if voter == "expert" else "tie" if tally.tied else "unsure"
                votes = {"votes": int(not paid), "tied_votes": len(self.aggregation.votes_on[belief])}
                request = row | {"reason": reason, **votes}
                if (
                    cost := vote_cost(_extra_of(request), settings.cost, settings.expert_price)
                ) <= left + 1e-9:
                    left -= cost
                    rows.append(request)
        self._charge(attempt, rows)

    def cancel(self, attempt: Attempt, closed: int) -> str:
        """Forget the open batch, but not what its votes have cost. Return the attempt that drew it."""
        rows = self.after(closed)
        given = [
            row
            | {"reason": "cancelled_look" if is_look(row) else "cancelled", "votes": self.given(row).votes}
            for row in rows
        ]
        self._charge(attempt, [row for row in given if row["votes"]])
        self.draws = [row for row in self.draws if row["batch"] <= closed]
        return str(rows[0]["attempt_id"])

    def _next_voter(self, row: DrawRow, tries: int) -> Voter | None:
        tally = self.tally(row)
        if is_look(row):
            return "expert" if tally.expert is None and 0 < tally.experts < len(self.experts) else None
        if tally.answer is not None or (row["role"] == "reused" and not tally.tied):
            return None
        free = without(
            self._settings.checkers, self.aggregation.voters(row["belief_id"]) | self.vote_log.barred
        )
        return next_voter(tally, tries, self._settings, bool(free))

    def _charge(self, attempt: Attempt, rows: list[DrawRow]) -> None:
        attempt.write("extra_votes", rows)
        self._extra += rows
        self._requests |= {row["belief_id"]: row for row in rows if row["reason"] in _REQUESTS}


def stored_draws(store: Store, release: str, audit: str) -> list[DrawRow]:
    """Return an audit's draws in order, without those of cancelled batches."""
    cancelled = store.progress(release, audit).cancelled
    rows = store.rows("draws", [s for s in store.steps_of(release, audit) if s.attempt_id not in cancelled])
    return sorted(rows, key=lambda row: (row["batch"], row["position"]))


def is_look(row: DrawRow) -> bool:
    return bool(row["role"] == "second_look")


def draw_of(row: Mapping[str, Any]) -> Draw:
    return Draw(*(row[name] for name in _DRAW_FIELDS))


def rows_of(draws: Sequence[Draw], homes: Homes) -> list[DrawRow]:
    beliefs = {row["node"]: row for release, nodes in homes for row in release.beliefs(nodes).to_pylist()}
    return [{**asdict(draw), **beliefs[draw.node], "position": i} for i, draw in enumerate(draws)]


def _extra_of(row: DrawRow) -> Draw:
    draw = Draw(row["batch"], row["node"], row["subject_key"], row["cost"], "pick", votes=row["votes"])
    return replace(draw, role="second_look") if row["reason"] in ("expert", "cancelled_look") else draw
