"""The one interface between the driver loop and everything that grows with the graph."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from kgeval_spark.arrays import Ints
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.design.weighting import Weighting
from kgeval_spark.estimation.design.working_sample import WorkingSample
from kgeval_spark.estimation.rows import Rows, Summary

if TYPE_CHECKING:
    from kgeval_spark.inference.runner import Runner

T = TypeVar("T")
Job = Callable[[int, "Runner"], T]
Order = Literal["random", "cheapest", "highest degree"]


@dataclass(frozen=True)
class Limit:
    """The most that the results of a job on blocks may hold together. More never reaches the driver."""

    size: Callable[[Any], int]
    most: int
    refusal: str

    def check(self, total: int) -> None:
        if total > self.most:
            raise KgevalError(self.refusal)


class Engine(Protocol):
    """The beliefs in scope, and the blocks. Every engine gives the same answers."""

    pieces: int
    """Blocks with an id below this are pieces of split components."""
    judged: int
    """The size of the working sample that a model judge has read, or 0."""

    @property
    def block_count(self) -> int: ...

    @property
    def summary(self) -> Summary: ...

    def rows(self, nodes: Ints) -> Rows:
        """Return those of the beliefs that are in scope, sorted by node."""

    def at_places(self, places: Ints) -> Rows:
        """Return the beliefs with these `Rows.place` keys, sorted by node."""

    def sample(self, salt: int, size: int) -> WorkingSample:
        """Return a working sample of about this size. A larger one holds the smaller ones of its salt."""

    def least_likely(self, weighting: Weighting, count: int) -> Rows:
        """Return `Weighting.least_likely` of the whole scope."""

    def by_rank(self, weighting: Weighting) -> tuple[Ints, Ints]:
        """Return `Weighting.by_rank` of the whole scope."""

    def first(self, order: Order, salt: int, excluded: Ints, count: int) -> Rows:
        """Return the first beliefs in an order, with ties broken by a hash."""

    def holders(self, nodes: Ints) -> list[int]:
        """Return the blocks that have any of these beliefs, as their own or on their boundary."""

    def on_blocks(
        self, job: Job[T], only: Sequence[int] | None = None, scoped: bool = False, limit: Limit | None = None
    ) -> dict[int, T]:
        """Run a job on those blocks, or on all. A job that counts beliefs must be `scoped`."""
