"""Beliefs as the strategies see them: numbers in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from kgeval_spark.arrays import Floats, Ints, Mask
from kgeval_spark.hashing import xxhash64

FEATURE_UNIT = 256
"""A feature's stored value is this many times its real one."""
SIGNAL_PREFIX = "signal:"
MISSING_PREFIX = "missing:"
COLUMN_PREFIX = "column:"
ONTOLOGY_SIGNAL = "fits_ontology"
SUBJECT_SIGNAL = "subject_signal"
JUDGE_FEATURES = ("signal:model judge", "missing:model judge", "model judge's support")
"""No column's name has a space, so a user's signal cannot take these. The last must prove itself."""
LOG_COST = "log_cost"
SLICE = 3
"""A subject's beliefs are dealt into slices of at most this many, which are asked together."""
NO_BLOCK = -1


class ColumnFeature(NamedTuple):
    """What a feature says of one of the graph's own columns."""

    column: str
    kind: str  # the rank of its "number", the "count" of its values, or whether it has a "value"
    value: str = ""

    @property
    def name(self) -> str:
        return f"{COLUMN_PREFIX}{self.column} {self.kind} {self.value}".rstrip(" ")

    @classmethod
    def named(cls, name: str) -> "ColumnFeature | None":
        is_one = name.startswith(COLUMN_PREFIX)
        return cls(*name.removeprefix(COLUMN_PREFIX).split(" ", 2)) if is_one else None


@dataclass(frozen=True)
class Rows:
    """Named after the columns of the `features` table. A subject's rank and size count the scope alone."""

    node: Ints
    predicate_id: Ints
    subject_key: Ints
    subject_rank: Ints
    subject_size: Ints
    block_id: Ints
    degree: Ints
    cost: Floats
    features: Ints

    def __len__(self) -> int:
        return len(self.node)

    def take(self, which: Ints | Mask | slice) -> "Rows":
        return Rows(*(getattr(self, column)[which] for column in COLUMNS))

    @property
    def slices(self) -> Ints:
        """How many slices each belief's subject has. A belief is in slice `rank % slices`."""
        return (self.subject_size + SLICE - 1) // SLICE

    @property
    def place(self) -> Ints:
        return place_keys(self.subject_key, self.subject_rank)

    @property
    def slice_name(self) -> Ints:
        return place_keys(self.subject_key, self.subject_rank % self.slices)


COLUMNS = tuple(field.name for field in fields(Rows))


def place_keys(subject_keys: Ints, ranks: Ints) -> Ints:
    """Name beliefs by subject and rank, which the driver can do without having seen them."""
    return xxhash64(subject_keys, ranks)


def joined(parts: Sequence[Rows]) -> Rows:
    return Rows(*(np.concatenate([getattr(part, column) for part in parts]) for column in COLUMNS))


@dataclass(frozen=True)
class Summary:
    """The scope in sums. Arrays have a row for each predicate_id."""

    feature_names: Sequence[str]
    beliefs: Ints
    feature_sums: Ints
    feature_squares: Ints
    slices: int
    subjects: int
    coupled: int
    least_cost: float
    most_cost: float

    @property
    def size(self) -> int:
        return int(self.beliefs.sum())
