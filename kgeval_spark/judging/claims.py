"""What a judge reads, and what it answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Claim:
    statement: str  # the belief in the words that checkers see
    passages: tuple[str, ...]  # the part of each that speaks of it


class Verdict(NamedTuple):
    """Log-odds, as a probability would hide how sure a sure model is."""

    over_contradiction: float  # that the claim holds, against that it is false
    over_neutral: float | None = None  # and against that the evidence does not say, if the model tells that

    @property
    def log_odds(self) -> float:
        """That the claim holds, against all else."""
        odds = [one for one in self if one is not None]
        return min(odds) - math.log(sum(math.exp(min(odds) - one) for one in odds))


class Judge(Protocol):
    name: str
    identity: str
    """Stored verdicts are reused only under the same identity."""
    needs_evidence: bool
    last_failure: str

    def verdicts(self, claims: Sequence[Claim]) -> Iterator[tuple[int, Verdict | None]]:
        """Yield each claim's place with its verdict as that comes, or with None if it could not be judged."""

    def inputs(self, claim: Claim) -> list[str]:
        """Return the text of each request that the claim would take."""
