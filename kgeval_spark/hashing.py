"""Spark's `xxhash64` over long columns, in NumPy, so that both engines make the same draws."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from kgeval_spark.arrays import Floats, Ints
from kgeval_spark.identity import BELIEF_ID

ID_SPLIT = 15
"""A belief id's hex digits are cut here into two numbers that each fit a long."""
UNIFORM_BITS = 52

_P1, _P2, _P3, _P4, _P5 = map(
    np.uint64,
    (0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5),
)
_SPARK_SEED = 42


def xxhash64(*columns: Ints | int) -> Ints:
    """Hash each column in turn, with the hash so far as the seed."""
    h: Any = np.full(1, _SPARK_SEED, np.uint64)
    for column in columns:
        lane = np.atleast_1d(np.asarray(column, np.int64)).view(np.uint64) * _P2
        h = (h + _P5 + np.uint64(8)) ^ ((lane << 31 | lane >> 33) * _P1)
        h = (h << 27 | h >> 37) * _P1 + _P4
        h = (h ^ h >> 33) * _P2
        h = (h ^ h >> 29) * _P3
        h ^= h >> 32
    return h.view(np.int64)


def exponentials(salt: int, nodes: Ints) -> Floats:
    """Return one standard exponential number for each node."""
    bits = xxhash64(salt, nodes).view(np.uint64) >> (64 - UNIFORM_BITS)
    return -np.log((bits + 0.5) / 2.0**UNIFORM_BITS)


def nodes_of(belief_ids: Iterable[str], salt: int) -> Ints:
    """Return the long ids that stand for beliefs in joins, blocks and draws."""
    halves = [(int(id_[1 : 1 + ID_SPLIT], 16), int(id_[1 + ID_SPLIT :], 16)) for id_ in belief_ids]
    return xxhash64(salt, *np.array(halves, np.int64).reshape(-1, 2).T.copy())


def salt_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:8], signed=True)


def nodes_by_id(belief_ids: Iterable[str], salt: int) -> dict[str, int]:
    """For ids that a user gave. A malformed one names no belief, so it has no node."""
    valid = [id_ for id_ in belief_ids if re.fullmatch(BELIEF_ID, id_)]
    return dict(zip(valid, nodes_of(valid, salt).tolist(), strict=True))
