"""Turn a table's rows into distinct beliefs with ids. `identity` and `hashing` say the same in Python."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import xor

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.reading import SET_ASIDE_ADVICE
from kgeval_spark.files.table import EMPTY_TERM, NAMES_NO_BELIEF, NO_ROWS
from kgeval_spark.graph.frames import collides, long, materialise, small_frame
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.hashing import ID_SPLIT
from kgeval_spark.identity import BELIEF_ID, BRACKETED_IRI, ID_DIGITS, STATEMENT

MAX_PREDICATES = 100_000
TOO_MANY_PREDICATES = (
    f"it has more than {MAX_PREDICATES:,} predicates. Check that the header's order is right."
)


@dataclass(frozen=True)
class Beliefs:
    frame: DataFrame  # belief_id, node, subject, predicate, object, sources
    facts: DataFrame  # node, predicate, predicate_id, subject_key, object_key, and belief_id if for joins
    predicates: dict[str, int]  # the size of each, in order of predicate_id
    rows: int
    digest: str  # of the set of triples
    sources_digest: str  # of their other columns
    salt: int
    key_salt: int
    described: bool  # whether statements may make several beliefs of one triple


def read_beliefs(table: Table, for_joins: bool = True) -> Beliefs:
    """The text is never shuffled, but for rows that repeat: all else works on numbers that stand for it."""
    salt = key_salt = 0
    while True:
        with table.reading():
            rows = materialise(_numbered(table, salt, key_salt, for_joins))
        groups = _by_predicate(table, rows)
        repeated = _repeated(rows)
        repeats, mixed = repeated.agg(F.count("*"), F.max("mixed")).collect()[0]
        if mixed:
            salt += 1
        elif for_joins and collides(_entities(rows)):
            key_salt += 1
        else:
            break

    count = sum(group["count"] for group in groups)
    others = [sum(group[f"others{i}"] for group in groups) for i in range(2)]
    if repeats:
        once = rows.join(repeated, "node", "left_semi").dropDuplicates(["node"])
        rows = materialise(rows.join(repeated, "node", "left_anti").unionByName(once))
        groups = _by_predicate(table, rows)
    numbers = [{"predicate": group["predicate"], "predicate_id": i} for i, group in enumerate(groups)]
    numbering = small_frame(rows.sparkSession, numbers, predicate=pa.string(), predicate_id=pa.int32())
    facts = rows.join(numbering, "predicate", "inner").select(
        "node", "predicate", "predicate_id", "subject_key", "object_key", *["belief_id"] * for_joins
    )
    # Exclusive or cannot overflow and ignores order, and nodes are distinct.
    nodes, witnesses = (reduce(xor, (group[name] for group in groups)) for name in ("nodes", "witnesses"))
    return Beliefs(
        frame=_with_sources(table, salt, repeated if repeats else None),
        facts=facts,
        predicates={group["predicate"]: group["count"] for group in groups},
        rows=count,
        digest=f"{nodes % 2**64:016x}{witnesses % 2**32:08x}",
        sources_digest=f"{_extra_columns(table)} {others}",
        salt=salt,
        key_salt=key_salt,
        described=STATEMENT in table.columns,
    )


def distinct_triples(beliefs: Beliefs) -> Beliefs:
    """Keep one fact for each triple, since a rule's support counts pairs and not statements about them."""
    if not beliefs.described:
        return beliefs
    facts = materialise(beliefs.facts.dropDuplicates(["predicate_id", "subject_key", "object_key"]))
    sizes: dict[str, int] = dict(facts.groupBy("predicate").count().collect())
    return replace(beliefs, facts=facts, predicates={name: sizes[name] for name in beliefs.predicates})


def named_node(table: Table, salt: int) -> Column:
    """Return the node that each row names, by `belief_id` or by its three parts."""
    given = F.lower(table.cell("belief_id"))
    named = F.when(given != "", given).otherwise(_own_id(table))
    return F.when(named.rlike(rf"^{BELIEF_ID}\z"), node_of(named, salt))


def own_node(table: Table, salt: int) -> Column:
    """Return the node of each row of a graph, whatever its own `belief_id` column may say."""
    return node_of(_own_id(table), salt)


def lacks_a_term(table: Table) -> Column:
    return F.when(F.least(*(F.octet_length(table.cell(part)) for part in TRIPLE)) == 0, EMPTY_TERM)


def names_no_belief(table: Table) -> Column:
    return F.when((table.cell("belief_id") == "") & lacks_a_term(table).isNotNull(), NAMES_NO_BELIEF)


def node_of(belief_id: Column, salt: int) -> Column:
    return F.xxhash64(long(salt), *_halves(belief_id))


def entity_key(term: Column, salt: int) -> Column:
    return F.xxhash64(long(salt), term)


def encoded(term: Column) -> Column:
    bare = F.regexp_replace(term, BRACKETED_IRI.removesuffix("$") + r"\z", "$1")
    return F.when(term.startswith("<"), bare).otherwise(term)


def _own_id(table: Table) -> Column:
    return _belief_id(*(encoded(table.cell(part)) for part in TRIPLE), *_statement(table))


def _statement(table: Table) -> list[Column]:
    """Most tables have none, and are spared its cost."""
    return [table.cell(STATEMENT)] if STATEMENT in table.columns else []


def _belief_id(subject: Column, predicate: Column, object: Column, statement: Column | None = None) -> Column:
    parts = [_sized(subject), _sized(predicate), object]
    if statement is not None:
        parts.insert(0, F.when(statement != "", F.concat(F.lit("s"), _sized(statement))).otherwise(""))
    return F.concat(F.lit("b"), _digits(F.sha2(F.concat(*parts), 256), 1, ID_DIGITS))


def _sized(text: Column) -> Column:
    return F.concat(F.octet_length(text).cast("string"), F.lit(":"), text)


def _digits(text: Column, start: int, count: int) -> Column:
    """Bytes are cut at once, where characters must be walked. Sail counts characters, so `text` is ASCII."""
    return F.substring(text.cast("binary"), start, count).cast("string")


def _halves(belief_id: Column) -> list[Column]:
    digits = _digits(belief_id, 2, ID_SPLIT), _digits(belief_id, 2 + ID_SPLIT, ID_DIGITS)
    return [F.conv(half, 16, 10).cast("long") for half in digits]


def _extra_columns(table: Table) -> list[str]:
    return [name for name in table.columns if name and name not in TRIPLE]


def _identified(table: Table, salt: int) -> DataFrame:
    rows = table.frame.select(
        *(encoded(table.cell(part)).alias(part) for part in TRIPLE),
        F.array(*map(table.cell, _extra_columns(table))).cast("array<string>").alias("cells"),
        F.substring_index("file", "/", -1).alias("file"),
        *(statement := _statement(table)),
    )
    named = rows.withColumn("belief_id", _belief_id(*map(F.col, TRIPLE), *statement))
    named = named.select(*TRIPLE, "cells", "file", "belief_id")
    return named.withColumn("node", node_of(F.col("belief_id"), salt))


def _numbered(table: Table, salt: int, key_salt: int, for_joins: bool) -> DataFrame:
    """Each long id stands beside a witness, which is an unrelated hash of what it stands for."""
    ends = ("subject", "object")
    return _identified(table, salt).select(
        "node",
        F.hash("belief_id").alias("witness"),
        "predicate",
        *(entity_key(F.col(end), key_salt).alias(f"{end}_key") for end in ends),
        F.xxhash64("cells").alias("others"),
        (F.least(*map(F.octet_length, TRIPLE)) == 0).alias("empty"),
        *([F.col("belief_id"), *(F.hash(end).alias(f"{end}_witness") for end in ends)] if for_joins else []),
    )


def _by_predicate(table: Table, rows: DataFrame) -> list[Row]:
    totals = rows.groupBy("predicate").agg(
        F.count("*").alias("count"),
        F.max("empty").alias("empty"),
        F.bit_xor("node").alias("nodes"),
        F.bit_xor("witness").alias("witnesses"),
        *(F.sum(F.hash(F.lit(i), "node", "others")).alias(f"others{i}") for i in range(2)),
    )
    groups = sorted(totals.take(MAX_PREDICATES + 1))
    if any(group["empty"] for group in groups):
        table.refuse(lacks_a_term(table), SET_ASIDE_ADVICE)
    if not groups:
        raise InputError(table.source, NO_ROWS)
    if len(groups) > MAX_PREDICATES:
        raise InputError(table.source, TOO_MANY_PREDICATES)
    return groups


def _repeated(rows: DataFrame) -> DataFrame:
    """Return the nodes of several rows, and whether those are `mixed` from different triples."""
    # Nearly all are distinct, so summing before the shuffle would be wasted.
    by_node = rows.select("node", "witness").repartition("node").groupBy("node")
    counted = by_node.agg(F.count("*").alias("rows"), (F.min("witness") != F.max("witness")).alias("mixed"))
    return materialise(counted.where(F.col("rows") > 1).drop("rows"))


def _entities(rows: DataFrame) -> DataFrame:
    ends = [
        F.struct(F.col(f"{end}_key").alias("key"), F.col(f"{end}_witness").alias("witness"))
        for end in ("subject", "object")
    ]
    return rows.select(F.inline(F.array(*ends)))


def _with_sources(table: Table, salt: int, repeated: DataFrame | None) -> DataFrame:
    """Merge the rows of one triple, keeping each row's other columns as one of its sources."""
    rows, named = _identified(table, salt), ["node", "belief_id", *TRIPLE]
    names = F.array(*map(F.lit, _extra_columns(table))).cast("array<string>")

    def source(row: Column) -> Column:
        return F.struct(row["file"].alias("source"), F.map_from_arrays(names, row["cells"]).alias("columns"))

    origin = F.struct("cells", "file")
    alone = F.array(source(origin)).alias("sources")
    if repeated is None:
        return rows.select(*named, alone)
    rows = materialise(rows)
    together = F.transform(F.sort_array(F.collect_list(origin)), source).alias("sources")
    merged = rows.join(repeated, "node", "left_semi").groupBy(*named).agg(together)
    return rows.join(repeated, "node", "left_anti").select(*named, alone).union(merged)
