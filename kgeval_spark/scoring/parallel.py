"""Where a search runs. `graph.matching` has the same for executors."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

_Found = TypeVar("_Found")
_MAX_THREADS = 4  # more would only wait for the interpreter


class Spread(Protocol):
    def __call__(self, search: Callable[[Any], _Found], blocks: Sequence[Any]) -> list[_Found]:
        """Return what `search` gives for each block, in order."""


def on_threads(search: Callable[[Any], _Found], blocks: Sequence[Any]) -> list[_Found]:
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(search, blocks))
