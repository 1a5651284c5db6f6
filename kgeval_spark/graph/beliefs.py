"""Turn a table's rows into distinct beliefs with ids. `identity` and `hashing` say the same in Python."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate
from operator import xor

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from kgeval_spark.errors import InputError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.reading import SET_ASIDE_ADVICE
from kgeval_spark.files.table import EMPTY_TERM, NAMES_NO_BELIEF, NO_ROWS
from kgeval_spark.graph import frames
from kgeval_spark.graph.frames import among, collides, long, materialise, repeated, small_frame
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.hashing import ID_SPLIT
from kgeval_spark.identity import BELIEF_ID, BRACKETED_IRI, ID_DIGITS, STATEMENT

_ENDS = ("subject", "object")
_NAMED = ("node", "belief_id", *TRIPLE)
MAX_PREDICATES = 100_000
TOO_MANY_PREDICATES = (
    f"it has more than {MAX_PREDICATES:,} predicates. Check that the header's order is right."
)


@dataclass(frozen=True)
class Beliefs:
    frame: DataFrame  # belief_id, node, subject, predicate, object, sources
    facts: DataFrame  # node, predicate, predicate_id, subject_key, object_key, belief_id
    predicates: dict[str, int]  # the size of each, in order of predicate_id
    rows: int
    digest: str  # of the set of triples
    sources_digest: str  # of their other columns
    salt: int
    key_salt: int
    described: bool  # whether statements may make several beliefs of one triple

    @cached_property
    def count(self) -> int:
        return sum(self.predicates.values())

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each predicate's id."""
        return {name: i for i, name in enumerate(self.predicates)}

    def facts_of(self, predicates: Iterable[str]) -> DataFrame:
        """Return facts that include theirs. Rare predicates are kept apart, which spares a scan of all."""
        is_rare = self.count > frames.SMALL_INDEX and self._rare.issuperset(predicates)
        return self._rare_facts if is_rare else self.facts

    @cached_property
    def _rare(self) -> set[str]:
        names = sorted(self.predicates, key=self.predicates.__getitem__)
        totals = accumulate(self.predicates[name] for name in names)
        return {name for name, total in zip(names, totals, strict=True) if total <= self.count // 10}

    @cached_property
    def _rare_facts(self) -> DataFrame:
        return materialise(self.facts.where(among("predicate_id", map(self.numbers.__getitem__, self._rare))))


def read_beliefs(
    table: Table, for_joins: bool = True, stage: Callable[[DataFrame], DataFrame] = materialise
) -> Beliefs:
    """Read the table once, into what `stage` keeps. Only the text of rows that repeat is ever shuffled."""
    salt = key_salt = 0
    while True:
        with table.reading():
            rows = stage(_identified(table, salt))
        groups = _by_predicate(table, rows)
        count = sum(group["count"] for group in groups)
        again = repeated(rows.select(F.col("node").alias("key"), _witness()), count)
        repeats, mixed = again.agg(F.count("*"), F.max("mixed")).collect()[0]
        if not mixed:
            break
        salt += 1
    while for_joins and collides(_entities(rows, key_salt)):
        key_salt += 1

    others = [sum(group[f"others{i}"] for group in groups) for i in range(2)]
    if repeats:
        nodes_again = again.select(F.col("key").alias("node"))
        rows = stage(
            _merged(
                rows, F.broadcast(nodes_again) if repeats <= frames.BROADCAST_ROWS else nodes_again, table
            )
        )
        groups = _by_predicate(table, rows)
    numbers = [{"predicate": group["predicate"], "predicate_id": i} for i, group in enumerate(groups)]
    numbering = small_frame(rows.sparkSession, numbers, predicate=pa.string(), predicate_id=pa.int32())
    facts = rows.join(numbering, "predicate", "inner").select(
        "node", "predicate", "predicate_id", *keys_of(key_salt), "belief_id"
    )
    # Exclusive or cannot overflow and ignores order, and nodes are distinct.
    nodes, witnesses = (reduce(xor, (group[name] for group in groups)) for name in ("nodes", "witnesses"))
    return Beliefs(
        frame=rows,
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


def keys_of(salt: int) -> list[Column]:
    return [entity_key(F.col(end), salt).alias(f"{end}_key") for end in _ENDS]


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
    sources = F.array(_source(table, F.col("cells"), F.col("file")))
    named = named.select(*TRIPLE, sources.alias("sources"), "belief_id")
    return named.withColumn("node", node_of(F.col("belief_id"), salt)).select(*_NAMED, "sources")


def _source(table: Table, cells: Column, file: Column) -> Column:
    names = F.array(*map(F.lit, _extra_columns(table))).cast("array<string>")
    return F.struct(file.alias("source"), F.map_from_arrays(names, cells).alias("columns"))


def _witness() -> Column:
    """A hash of the belief's id that is unrelated to its node, and so tells when two share a node."""
    return F.hash("belief_id").alias("witness")


def _cells() -> Column:
    """Of a row that is not merged with others."""
    return F.map_values(F.get("sources", 0)["columns"])


def _by_predicate(table: Table, rows: DataFrame) -> list[Row]:
    others = F.xxhash64(_cells() if _extra_columns(table) else F.array().cast("array<string>"))
    empty = F.least(*map(F.octet_length, TRIPLE)) == 0
    rows = rows.select("predicate", "node", _witness(), others.alias("others"), empty.alias("empty"))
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


def _entities(rows: DataFrame, salt: int) -> DataFrame:
    terms = rows.select(F.explode(F.array(*_ENDS)).alias("term"))
    return terms.select(entity_key(F.col("term"), salt).alias("key"), F.hash("term").alias("witness"))


def _merged(rows: DataFrame, nodes: DataFrame, table: Table) -> DataFrame:
    """Merge the rows of each of these nodes, keeping each row's other columns as one of its sources."""
    origin = F.struct(_cells().alias("cells"), F.get("sources", 0)["source"].alias("file"))
    together = F.transform(
        F.sort_array(F.collect_list(origin)), lambda row: _source(table, row["cells"], row["file"])
    )
    merged = rows.join(nodes, "node", "left_semi").groupBy(*_NAMED).agg(together.alias("sources"))
    return rows.join(nodes, "node", "left_anti").select(*_NAMED, "sources").union(merged)
