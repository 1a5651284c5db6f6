"""What an audit has drawn, and what people answered."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from kgeval_spark.arrays import Ints

Role = Literal["seed", "pick", "sample", "reused", "second_look"]
"""Only a draw with a weight stands for others. A reused belief had its answer before the batch, and is not
asked. It has a weight in batch 0, which is a sample from outside the audit.
A second look asks an expert about a belief that checkers have answered."""


class Tally(NamedTuple):
    """The checkers' votes on one belief, and the experts' answer if they gave one."""

    true: int
    false: int
    expert: bool | None = None
    unsure: int = 0
    experts: int = 0  # how many were heard, the unsure ones too

    @property
    def checked(self) -> bool:
        return self.true + self.false + (self.expert is not None) > 1

    @property
    def majority(self) -> bool | None:
        """Of the checkers alone. None where they are tied or unsure."""
        return None if self.true == self.false else self.true > self.false

    @property
    def answer(self) -> bool | None:
        return self.majority if self.expert is None else self.expert

    @property
    def tied(self) -> bool:
        return self.expert is None and self.true == self.false > 0


@dataclass(frozen=True, slots=True)
class Draw:
    """One belief of a batch, with all that the estimate needs: later models and builds cannot alter it."""

    batch: int
    node: int
    subject_key: int
    cost: float
    role: Role
    prediction: float | None = None
    unit: int | None = None  # beliefs that were drawn together share it
    chance: float | None = None  # of the unit, given the units before it
    chance_within: float | None = None
    predicted_rest: float | None = None  # the sum of predictions over what the batch could draw
    weight: float | None = None  # of the unit's estimate, fixed before the unit was drawn
    votes: int = 1  # how many people are asked
    gain: float | None = None  # of a greedy pick: how many beliefs it was expected to infer
    frame_variance: float | None = None  # that the working sample which it was drawn from adds


@dataclass
class Observations:
    """The draws of closed batches in order, and the answers in scope: true, false, or None for unsure."""

    draws: list[Draw] = field(default_factory=list)
    answers: dict[int, bool | None] = field(default_factory=dict)
    extra: list[Draw] = field(default_factory=list)  # votes that only cost, such as those that break ties
    tallies: dict[int, Tally] = field(default_factory=dict)  # in scope or not, as all show the error rates
    second_looks: list[Draw] = field(default_factory=list)
    cohorts: dict[int, int] = field(default_factory=dict)
    """For each belief that may get a second look, how many rounds of those came before its first vote."""
    by_strangers: set[int] = field(default_factory=set)  # whose votes say nothing of these checkers' errors

    @property
    def batches(self) -> int:
        return max(draws[-1].batch if draws else 0 for draws in (self.draws, self.second_looks))

    @property
    def expert_rounds(self) -> int:
        return len({draw.batch for draw in self.second_looks})

    @property
    def rounds(self) -> int:
        """The batches that went to checkers."""
        return self.batches - self.expert_rounds

    @property
    def asked(self) -> list[Draw]:
        return [draw for draw in self.draws if draw.role != "reused"]

    @property
    def drawn(self) -> int:
        """How many beliefs were asked, or came as a declared sample."""
        return sum(draw.role != "reused" or bool(draw.weight) for draw in self.draws)

    @property
    def own_tallies(self) -> dict[int, Tally]:
        return {node: tally for node, tally in self.tallies.items() if node not in self.by_strangers}

    def entered(self, draws: Iterable[Draw]) -> Self:
        for draw in draws:
            (self.second_looks if draw.role == "second_look" else self.draws).append(draw)
        return self

    def copy(self) -> "Observations":
        return Observations(**{name: part.copy() for name, part in vars(self).items()})

    def undrawn(self) -> list[int]:
        """Return the beliefs that have an answer from elsewhere and are in no batch yet."""
        return sorted(self.answers.keys() - {draw.node for draw in self.draws})

    def known(self) -> Ints:
        """Return the beliefs that are never asked again."""
        return np.array(sorted(self.answers.keys() | {draw.node for draw in self.draws}), np.int64)

    def labels(self) -> dict[int, bool]:
        return {node: answer for node, answer in sorted(self.answers.items()) if answer is not None}
