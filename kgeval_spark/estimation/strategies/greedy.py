"""Algorithm 1 of Ojha and Talukdar (2017). Its seeds and a random check give the estimate."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kgeval_spark.arrays import Floats, Ints, locate
from kgeval_spark.estimation.costs import spent
from kgeval_spark.estimation.design.sample_size import USUAL_ACCURACY
from kgeval_spark.estimation.estimators.des_raj import Estimate, expansions
from kgeval_spark.estimation.estimators.intervals import Interval
from kgeval_spark.estimation.observations import Draw, Observations
from kgeval_spark.estimation.rows import Rows, joined
from kgeval_spark.estimation.scores import Inferred
from kgeval_spark.estimation.strategies.base import Breakdown, outright
from kgeval_spark.estimation.strategies.random_check import RandomCheck
from kgeval_spark.estimation.strategies.sampled import Sampled
from kgeval_spark.inference.jobs import Evidence, Search, values_at

SEED_LABELS = 50
WINDOW = 10
CONVERGED_VARIANCE = 0.002
CHECKS_FOR_A_PICK = 1
"""After the first window of picks, since picks alone would never narrow the interval."""
_STEERED_CAUTION = 1.15
"""The errors that steered checks find weigh little, so the variance looks smaller than it is."""
_PRIOR_LABELS = 5
"""A part's share of true beliefs starts from that of the whole, with the weight of this many labels."""


class Greedy(Sampled):
    """A batch has seeds, or picks, or a random check. Once Algorithm 1 has ended, all are checks."""

    def batch(self, observed: Observations, most: int, budget: float) -> list[Draw]:
        if seeds := self._seeds_left(observed):
            return super().batch(observed, min(most, seeds), budget)
        picks, checks = (sum(draw.role == role for draw in observed.draws) for role in ("pick", "sample"))
        if self._ending(observed) or checks < CHECKS_FOR_A_PICK * (picks - WINDOW):
            return super().batch(observed, most, budget)
        asked, cost, draws = observed.asked, self.settings.cost, list[Draw]()
        limit = spent(asked, cost) + budget + 1e-9
        for draw in self.choose(observed, min(self.settings.size or 1, most), budget):
            if budget == np.inf or spent([*asked, *draws, draw], cost) <= limit:
                draws.append(draw)
        return self.reused(observed) + (draws or outright(observed, self._cheapest(observed), "pick"))

    def planned_size(self, observed: Observations, most: int, budget: float) -> int:
        if seeds := self._seeds_left(observed):
            return seeds
        return super().planned_size(observed, most, budget) if self._ending(observed) else 1

    def rounds_left(self, observed: Observations) -> int:
        """Algorithm 1 needs a round for each pick, so those do not count."""
        last = max((draw.batch for draw in observed.draws if draw.role == "pick"), default=0)
        return self.settings.rounds - 1 - len({draw.batch for draw in observed.draws if draw.batch > last})

    def draw(self, observed: Observations, size: int) -> list[Draw]:
        inferred, seeding = self.inferred(observed), self._seeds_left(observed) > 0
        unasked = inferred.take(~np.isin(inferred.rows.node, observed.known()))
        check = RandomCheck(self.engine, observed, unasked, self._chances(observed))
        draws = check.draws(
            size, self.salt(observed, "seeds"), steered=not (seeding or self._ending(observed))
        )
        return self.reused(observed) + [replace(draw, role="seed") if seeding else draw for draw in draws]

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
        """The seeds are one step, as are a batch's checks and its reused answers. Each pick is its own."""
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
        return self.once(observed, "inferred", lambda: self.inference.inferred(self.evidence(observed)))

    def inferred_counts(self, observed: Observations) -> Ints:
        return self.by_predicate(self.inferred(observed).rows).astype(np.int64)

    def caution(self, observed: Observations) -> float:
        """Checks are steered only if picking went on after its first window."""
        roles = Counter(draw.role for draw in observed.draws)
        return _STEERED_CAUTION if roles["pick"] > WINDOW and roles["sample"] else 1

    def estimator(self, observed: Observations) -> str:
        return "sample" if self.estimate(observed).effective else "inferred"

    def _estimate(self, observed: Observations) -> Estimate:
        found, labels = super()._estimate(observed), list(observed.labels().values())
        if found.interval or not labels:
            return found
        # With no random label there is only the paper's mean, and any other belief may be true or false.
        mean, size = float(self._trace(observed)[1][-1]), self.engine.summary.size
        return Estimate(mean, Interval(mean, sum(labels) / size, 1 - labels.count(False) / size))

    def predicted(self, observed: Observations) -> Floats:
        nodes, weights, answers = self._sample(observed)
        rows, overall = self.engine.rows(nodes), self.estimate(observed).accuracy or 0.0
        count, total = self.by_predicate(rows), self.by_predicate(rows, weights)
        own = self.by_predicate(rows, weights * answers) / np.where(count > 0, total, 1)
        return (count * own + overall) / (count + 1)

    def breakdown(self, observed: Observations) -> Breakdown:
        labels, inferred = observed.labels(), self.inferred(observed)
        rows = joined([self.engine.rows(np.array(list(labels), np.int64)), inferred.rows])
        means = self._shares(rows, np.concatenate([list(labels.values()), inferred.values]))
        found = replace(super().breakdown(observed), inferred_accuracy=means)
        if self.estimator(observed) == "sample":
            return found
        # With no random label, the predicates follow the headline and take the paper's mean.
        means = np.where(np.isnan(means), found.accuracy, means)
        return replace(found, accuracy=np.clip(means, found.low, found.high))

    def stop(self, observed: Observations, estimate: Estimate, budget: float) -> str | None:
        settings, ending = self.settings, self._ending(observed)
        has_aim = settings.margin > 0 or settings.objective == "gate"
        if ending == "covered" and self.unknown(observed) and not (has_aim and self.samples(observed)):
            return ending
        if (reason := super().stop(observed, estimate, budget)) != "margin":
            return reason
        if not ending:  # the margin waits for Algorithm 1, but the budget does not
            return super().stop(observed, Estimate(), budget)
        return ending if observed.draws[-1].role == "pick" else reason

    def _seeds_left(self, observed: Observations) -> int:
        wanted = SEED_LABELS if self.settings.seed_labels is None else self.settings.seed_labels
        return max(wanted - observed.drawn, 0)

    def _ending(self, observed: Observations) -> str | None:
        """Return why Algorithm 1 picks no more, if it has ended."""
        if self._seeds_left(observed):
            return None
        if len(self.covered(observed)) >= self.engine.summary.size:
            return "covered"
        (steps, trace), evidence = self._trace(observed), self.evidence(observed)
        picked = [draw.node for draw in observed.draws if draw.role == "pick"]
        window = trace[np.isin(steps, evidence.steps[np.isin(evidence.nodes, picked)])][-WINDOW:]
        steady = len(window) == WINDOW and window.var() < CONVERGED_VARIANCE
        return "converged" if steady and self.settings.margin > 0 else None

    def _sample(self, observed: Observations) -> tuple[Ints, Floats, Floats]:
        """Return the random labels by node, each with its weight."""
        labels = observed.labels()
        draws = sorted((d for d in observed.draws if d.weight and d.node in labels), key=lambda d: d.node)
        nodes = [draw.node for draw in draws]
        return np.array(nodes, np.int64), expansions(draws), np.array([labels[n] for n in nodes], float)

    def _chances(self, observed: Observations) -> Floats:
        """Return how often checks found a belief true that was inferred false, inferred true, or neither."""
        nodes, weights, answers = self._sample(observed)
        if not len(nodes):
            return np.full(3, USUAL_ACCURACY)
        true = weights @ answers / weights.mean()
        overall = (true + _PRIOR_LABELS * USUAL_ACCURACY) / (len(nodes) + _PRIOR_LABELS)
        if not self.infers:
            return np.full(3, overall)
        evidence = self.evidence(observed)
        found, order = self.inference.scores(evidence), np.argsort(evidence.nodes)
        fixed_at = values_at(nodes, found.nodes, found.fixed_at.astype(float), -1)
        asked_at = evidence.steps[order][locate(evidence.nodes[order], nodes)[0]]
        earlier = (fixed_at >= 0) & (fixed_at < asked_at)
        kinds = np.rint(found.at(nodes[earlier])).astype(np.int64)
        counts, trues = np.bincount(kinds, minlength=2), np.bincount(kinds, answers[earlier], 2)
        return np.append((trues + _PRIOR_LABELS * overall) / (counts + _PRIOR_LABELS), overall)

    def _shares(self, rows: Rows, values: Floats) -> Floats:
        count = self.by_predicate(rows)
        return np.divide(
            self.by_predicate(rows, values), count, out=np.full(len(count), np.nan), where=count > 0
        )

    def _trace(self, observed: Observations) -> tuple[Ints, Floats]:
        """Return each step, and the mean over what was labelled or inferred by then."""
        evidence, inferred = self.evidence(observed), self.inferred(observed)
        steps, places = np.unique(np.concatenate([evidence.steps, inferred.steps]), return_inverse=True)
        true = np.bincount(places, np.concatenate([evidence.values, inferred.values]))
        return steps, np.cumsum(true) / np.cumsum(np.bincount(places))

    def covered(self, observed: Observations) -> Ints:
        return np.union1d(observed.known(), self.inferred(observed).rows.node)
