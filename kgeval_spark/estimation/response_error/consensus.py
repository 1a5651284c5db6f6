"""The checkers' consensus: their answers, less the errors that their disagreements show."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from kgeval_spark.estimation.estimators.intervals import z_of
from kgeval_spark.estimation.observations import Observations, Tally
from kgeval_spark.estimation.response_error.response import Doubt, Response, Shares
from kgeval_spark.estimation.response_error.vote_errors import Judged, posterior

MIN_REPEATED = 20
"""Fewer repeats that nobody asked for are likely disputes, and say nothing of the usual error rate."""
_LEAST_RELIABILITY = 0.1
_RAREST = 0.1


def shows_error_rate(observed: Observations) -> bool:
    repeated = {node for node, tally in observed.own_tallies.items() if tally.true + tally.false > 1}
    planned = any(draw.votes > 1 and draw.node in repeated for draw in observed.draws)
    return len(repeated) >= MIN_REPEATED or (planned and len(observed.asked) >= MIN_REPEATED)


def shows_errors(observed: Observations) -> bool:
    return any(tally.true and tally.false for tally in observed.own_tallies.values()) and shows_error_rate(
        observed
    )


class Consensus(Response):
    corrected = True

    def __init__(
        self, observed: Observations, shares: Shares, confidence: float, repeating: bool = True
    ) -> None:
        """`repeating` is whether further batches will have repeated votes too."""
        super().__init__(observed, "consensus")
        self._z, tallies = z_of(confidence), _as_evidence(observed.own_tallies)
        # Beliefs that were not sampled may be true more or less often, so they are a group of their own.
        sampled = {draw.node for draw in observed.draws if draw.weight}
        groups: dict[bool, list[int]] = {}
        for node in tallies:
            groups.setdefault(node in sampled, []).append(node)
        judged = []
        for is_sample, nodes in groups.items():
            own = np.abs([shares.get(node, 0.0) for node in nodes])
            # Unequal weights make a sample count as fewer beliefs (Kish).
            counts = own * own.sum() / (own @ own) if is_sample else np.ones(len(own))
            judged.append(list(map(Judged, map(tallies.__getitem__, nodes), counts.tolist(), own.tolist())))
        found, known = posterior(judged), set(observed.known().tolist())
        self.worker_error, self.values = found.worker_error, dict(self.chances)
        self._noises: dict[int, float] = {}
        for nodes, group, by_tally in zip(groups.values(), judged, found.chances, strict=True):
            chances, counts = np.array([(by_tally[one.tally], one.counts_as) for one in group]).T
            mean = float(np.average(chances, weights=counts))
            spread, unknown = mean * (1 - mean), float(np.average(chances * (1 - chances), weights=counts))
            # Chances are drawn toward the mean by this factor, which the values undo.
            reliability = max(1 - unknown / (spread or 1), _LEAST_RELIABILITY)
            for node, chance in zip(nodes, chances.tolist(), strict=True):
                if node in known:
                    self.chances[node], self.values[node] = chance, mean + (chance - mean) / reliability
                    self._noises[node] = unknown / reliability
        whole = {node: abs(shares.get(node, 0.0)) for node in self._noises}
        self._mean, total = self._mean_of(whole), sum(whole.values()) ** 2 or 1
        self._of_rates = [max(variance - self._noise(whole), 0) / total for variance in found.variances]
        # Only third votes tell the two error rates apart.
        split = [tally for tally in tallies.values() if tally.true and tally.false]
        unidentified = 2 * sum(tally.tied for tally in split) > len(split)
        self._floor = found.pass_variance / total * unidentified if repeating else sum(self._of_rates) / 2

    def _doubt(self, shares: Shares) -> Doubt:
        shares = {node: share for node, share in shares.items() if node in self._noises}
        total = sum(shares.values())
        # A part with many false beliefs is noisier than the whole, and v(v - 1) has the noise as its mean.
        seen = sum(share**2 * self.values[node] * (self.values[node] - 1) for node, share in shares.items())
        noise = max(self._noise(shares), seen)
        # The doubt about the rates is the whole's, and weighs more where the rarer answer is less rare.
        mean = self._mean_of(shares)
        reach = total * max(mean / self._mean, (1 - mean) / (1 - self._mean))
        below, above = (self._z * math.sqrt(noise + reach**2 * side) for side in self._of_rates)
        return Doubt(below, above, floor=min(self._z * reach * math.sqrt(self._floor), (below + above) / 2))

    def _mean_of(self, shares: Shares) -> float:
        true = sum(share * self.values[node] for node, share in shares.items())
        return min(max(true / (sum(shares.values()) or 1), _RAREST), 1 - _RAREST)

    def _noise(self, shares: Shares) -> float:
        return sum(share**2 * self._noises[node] for node, share in shares.items())


def _as_evidence(tallies: Mapping[int, Tally]) -> dict[int, Tally]:
    """Experts count where they have judged most beliefs with those votes, as they do with ties.

    Other answers of theirs are disputes: the errors that they mend are among those that the rates allow for.
    """
    voted = {node: tally for node, tally in tallies.items() if tally.true + tally.false}
    every = Counter(tally[:2] for tally in voted.values())
    judged = Counter(tally[:2] for tally in voted.values() if tally.expert is not None)
    return {
        node: Tally(true, false, expert if 2 * judged[true, false] > every[true, false] else None)
        for node, (true, false, expert, *_) in voted.items()
    }
