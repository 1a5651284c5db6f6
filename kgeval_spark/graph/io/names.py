"""Readable names for terms, from label statements or a table."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kgeval_spark.files.columns import TRIPLE, has_columns
from kgeval_spark.graph.beliefs import Beliefs, encoded, entity_key
from kgeval_spark.graph.frames import materialise
from kgeval_spark.graph.io.tables import Table

MAX_NAME = 300
_LITERAL = r"""(?s)^["'](.*)["'](?:@([A-Za-z0-9-]+)|\^\^[^ \t-\r]+)\z"""  # KGTK uses single quotes
_QUOTED = r'(?s)^"(?:[^"\\]++|\\.)*+"\z'


def choose_names(tables: Sequence[Table], predicates: Sequence[str], language: str) -> DataFrame:
    """Return term and name. An earlier table wins, then the language, then an earlier predicate."""
    found = reduce(DataFrame.union, (_offered(table, predicates, i) for i, table in enumerate(tables)))
    text = F.col("text")
    tagged, quoted = text.rlike(_LITERAL), text.rlike(_QUOTED)
    inner = F.when(tagged, F.regexp_extract(text, _LITERAL, 1)).when(
        quoted, text.substr(F.lit(2), F.length(text) - 2)
    )
    # N-Triples' escapes, as they are stored, are JSON's too.
    as_json = F.regexp_replace(inner, r"(\\\\)|\\(')", "$1$2")  # but for KGTK's escaped apostrophe
    unescaped = F.get(F.from_json(F.concat(F.lit('["'), as_json, F.lit('"]')), "array<string>"), 0)
    tag = F.lower(F.regexp_extract(text, _LITERAL, 2))
    fit = F.when(tag == language, 0).when(tag.startswith(f"{language}-"), 1).when(tag == "", 2).otherwise(3)
    name = F.substring(F.trim(F.coalesce(unescaped, inner, text)), 1, MAX_NAME)
    ranked = found.select(
        "term", F.struct("table", fit.alias("fit"), "predicate", name.alias("name")).alias("one")
    )
    best = ranked.where(F.col("one.name") != "").groupBy("term").agg(F.min("one")["name"].alias("name"))
    return materialise(best)


def in_use(names: DataFrame, beliefs: Beliefs) -> DataFrame:
    """Keep the names of the terms that some belief has."""
    keys = F.array("subject_key", "object_key", entity_key(F.col("predicate"), beliefs.key_salt))
    used = beliefs.facts.select(F.explode(keys).alias("key")).distinct()
    return materialise(
        names.join(used, entity_key(F.col("term"), beliefs.key_salt) == F.col("key"), "left_semi")
    )


def _offered(table: Table, predicates: Sequence[str], place: int) -> DataFrame:
    if not has_columns(table.columns, [TRIPLE]):
        term, text, predicate = table.cell("term"), table.cell("name"), F.lit(1)
    else:
        term, text = table.cell("subject"), table.cell("object")
        predicate = F.array_position(F.lit(list(predicates)), encoded(table.cell("predicate")))
    rows = table.frame.select(encoded(term), text, F.lit(place), predicate.cast("int"))
    return rows.toDF("term", "text", "table", "predicate").where(F.col("predicate") > 0)
