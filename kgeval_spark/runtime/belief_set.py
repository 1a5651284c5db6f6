"""A set of beliefs, such as an audit's scope: the interface, and its implementation in this process.

`frame_belief_set` has the other. Sets of both kinds can be joined with `&` and `-`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from kgeval_spark.arrays import Ints
from kgeval_spark.store.store import Attempt


class BeliefSet(ABC):
    @abstractmethod
    def __and__(self, other: "BeliefSet") -> "BeliefSet": ...

    @abstractmethod
    def __sub__(self, other: "BeliefSet") -> "BeliefSet": ...

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def digest(self) -> int:
        """The same for the same nodes, in both implementations."""

    @abstractmethod
    def nodes(self) -> Ints:
        """Bring all to this process, sorted. Only for a part of a release that fits there."""

    @abstractmethod
    def among(self, nodes: Sequence[int]) -> set[int]:
        """Return those of a few nodes that are in the set."""

    @abstractmethod
    def write(self, attempt: Attempt, table: str) -> None: ...

    def materialised(self) -> "BeliefSet":
        """Return the same set, for one that will be used many times."""
        return self

    def resolved(self) -> "BeliefSet":
        return self


class DeferredBeliefSet(BeliefSet):
    """A stored set, or a part of one. Looking for a few nodes in it starts no runtime."""

    def __init__(self, whole: Callable[[], BeliefSet], among: Callable[[Sequence[int]], set[int]]) -> None:
        self._whole, self._among = cache(whole), among

    def __and__(self, other: BeliefSet) -> BeliefSet:
        return DeferredBeliefSet(
            lambda: self.resolved() & other.resolved(), lambda nodes: other.among(list(self.among(nodes)))
        )

    def __sub__(self, other: BeliefSet) -> BeliefSet:
        def among(nodes: Sequence[int]) -> set[int]:
            return (own := self.among(nodes)) - other.among(list(own))

        return DeferredBeliefSet(lambda: self.resolved() - other.resolved(), among)

    __rand__ = __and__

    def __rsub__(self, other: BeliefSet) -> BeliefSet:
        return other - self.resolved()

    @property
    def size(self) -> int:
        return self.resolved().size

    @property
    def digest(self) -> int:
        return self.resolved().digest

    def nodes(self) -> Ints:
        return self.resolved().nodes()

    def among(self, nodes: Sequence[int]) -> set[int]:
        return self._among(nodes)

    def write(self, attempt: Attempt, table: str) -> None:
        self.resolved().write(attempt, table)

    def materialised(self) -> BeliefSet:
        return self.resolved().materialised()

    def resolved(self) -> BeliefSet:
        return self._whole()


class ArrowBeliefSet(BeliefSet):
    def __init__(self, nodes: Ints | Sequence[int] | pa.ChunkedArray) -> None:
        self._nodes = np.unique(np.asarray(nodes, np.int64))

    def __and__(self, other: BeliefSet) -> BeliefSet:
        if not isinstance(other, ArrowBeliefSet):
            return NotImplemented
        return ArrowBeliefSet(np.intersect1d(self._nodes, other._nodes, assume_unique=True))

    def __sub__(self, other: BeliefSet) -> BeliefSet:
        if not isinstance(other, ArrowBeliefSet):
            return NotImplemented
        return ArrowBeliefSet(np.setdiff1d(self._nodes, other._nodes, assume_unique=True))

    @property
    def size(self) -> int:
        return len(self._nodes)

    @property
    def digest(self) -> int:
        return int(np.bitwise_xor.reduce(self._nodes))

    def nodes(self) -> Ints:
        return self._nodes

    def among(self, nodes: Sequence[int]) -> set[int]:
        return set(np.intersect1d(self._nodes, np.asarray(nodes, np.int64)).tolist())

    def write(self, attempt: Attempt, table: str) -> None:
        attempt.write(table, pa.table({"node": self._nodes}))
