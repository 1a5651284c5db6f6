"""Algorithm 1 of Ojha and Talukdar (2017), as written. It has no interval."""

from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.costs import dearest, spent
from kgeval_spark.estimation.estimators.des_raj import Estimate
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import Rows, joined
from kgeval_spark.estimation.scores import Inferred
from kgeval_spark.estimation.strategies.base import Breakdown, Strategy, outright
from kgeval_spark.inference.jobs import Evidence, Search

SEED_LABELS = 50
WINDOW = 10
CONVERGED_VARIANCE = 0.002


class Greedy(Strategy):
    def batch(self, observed: Observations, most: int, budget: float) -> list[Draw]:
        settings = self.settings
        seeds = (SEED_LABELS if settings.seed_labels is None else settings.seed_labels) - len(observed.asked)
        if seeds > 0:
            size = min(settings.size or seeds, seeds, most)
            rows = self.engine.first("random", self.salt(observed, "seeds"), observed.known(), size)
            chosen = outright(observed, rows, "seed")
        else:
            chosen = self.choose(observed, min(settings.size or 1, most), budget)

        asked, draws = observed.asked, list[Draw]()
        limit = spent(asked, settings.cost) + budget + 1e-9
        for draw in chosen:
            if budget == np.inf or spent([*asked, *draws, draw], settings.cost) <= limit:
                draws.append(draw)
        reused = outright(observed, self.engine.rows(np.array(observed.undrawn(), np.int64)), "reused")
        return reused + (draws or outright(observed, self._cheapest(observed), "pick"))

    def choose(self, observed: Observations, size: int, budget: float) -> list[Draw]:
        """Take the largest gains for their cost. A belief that infers nothing else gains itself."""
        given, covered = self.settings.cost == "given", self.covered(observed)
        found = self.inference.candidates(
            self.evidence(observed), Search(size, 0.0, covered, given, budget if given else np.inf)
        )
        nodes = np.array([candidate.node for candidate in found], np.int64)
        reached = np.array([n for c in found for n in (c.node, *c.if_false, *c.if_true)], np.int64)
        order = "cheapest" if given else "random"
        plain = self.engine.first(order, self.salt(observed, "plain"), np.union1d(covered, reached), size)  # type: ignore[arg-type]
        rows = self.engine.rows(nodes)
        worth = [*(c.gain() / c.cost for c in found), *(1 / plain.cost if given else np.ones(len(plain)))]
        best = np.argsort(-np.array(worth), kind="stable")[:size]
        picks = outright(observed, joined([rows.take(locate(rows.node, nodes)[0]), plain]).take(best), "pick")
        gains = {candidate.node: candidate.gain() for candidate in found}
        return [replace(pick, gain=gains.get(pick.node, 1.0)) for pick in picks]

    def evidence(self, observed: Observations) -> Evidence:
        """The seeds are one step, and so is each batch's reused answers. Every later label is its own."""
        steps: dict[int, int] = {}
        step, last = 0, ("seed", 0)
        for draw in observed.draws:
            kind = (draw.role, draw.batch * (draw.role != "seed"))
            step += draw.role == "pick" or kind != last
            steps[draw.node], last = step, kind
        steps |= dict.fromkeys(observed.undrawn(), step + 1)
        labels = observed.labels()
        nodes = [node for node in steps if node in labels]
        return Evidence(
            np.array(nodes, np.int64),
            np.array([labels[node] for node in nodes], float),
            np.array([steps[node] for node in nodes], np.int64),
            self.settings.threshold,
            "fixed",
        )

    def inferred(self, observed: Observations) -> Inferred:
        return self.inference.inferred(self.evidence(observed))

    def estimate(self, observed: Observations) -> Estimate:
        trace = self._trace(observed)[1]
        return Estimate(float(trace[-1]) if len(trace) else None)

    def breakdown(self, observed: Observations) -> Breakdown:
        labels, inferred = observed.labels(), self.inferred(observed)
        labelled = self.engine.rows(np.array(list(labels), np.int64))
        rows = joined([labelled, inferred.rows])
        count = self.by_predicate(rows)
        true = self.by_predicate(rows, np.concatenate([list(labels.values()), inferred.values]))
        none = np.full(len(count), np.nan)
        accuracy = np.divide(true, count, out=none.copy(), where=count > 0)
        return Breakdown(
            self.by_predicate(labelled).astype(np.int64), count.astype(np.int64), accuracy, none, none
        )

    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        settings, summary = self.settings, self.engine.summary
        seeds = SEED_LABELS if settings.seed_labels is None else settings.seed_labels
        covered = self.covered(observed) if len(observed.asked) >= seeds else observed.known()
        if len(covered) >= summary.size:
            return "covered"
        steps, trace = self._trace(observed)
        picked = {draw.node for draw in observed.draws if draw.role == "pick"}
        evidence = self.evidence(observed)
        window = trace[np.isin(steps, evidence.steps[[node in picked for node in evidence.nodes.tolist()]])]
        if settings.margin > 0 and len(window) >= WINDOW and window[-WINDOW:].var() < CONVERGED_VARIANCE:
            return "converged"
        least = dearest(summary, settings.cost)
        if settings.cost == "given" and budget < least:
            least = float(self._cheapest(observed).cost[0])
        return "budget" if budget + 1e-9 < least else None

    def labels_needed(self, observed: Observations, estimate: Estimate) -> int | None:
        return None

    def _trace(self, observed: Observations) -> tuple[Ints, Floats]:
        """Return each step, and the mean over what was labelled or inferred by then."""
        evidence, inferred = self.evidence(observed), self.inferred(observed)
        steps, places = np.unique(np.concatenate([evidence.steps, inferred.steps]), return_inverse=True)
        true = np.bincount(places, np.concatenate([evidence.values, inferred.values]))
        return steps, np.cumsum(true) / np.cumsum(np.bincount(places))

    def covered(self, observed: Observations) -> Ints:
        return np.union1d(observed.known(), self.inferred(observed).rows.node)

    def _cheapest(self, observed: Observations) -> Rows:
        first = self.engine.first("cheapest", self.salt(observed, "plain"), self.covered(observed), 1)
        return first if len(first) else self.engine.first("cheapest", 0, observed.known(), 1)
