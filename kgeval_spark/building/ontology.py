"""Apply an ontology to a graph: the rules that it gives, and a signal of the beliefs that break it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from kgeval_spark.building.named_types import classes_in_names, type_in_name
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.rows import ONTOLOGY_SIGNAL
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.rdf import RDFS
from kgeval_spark.graph.beliefs import encoded, own_node
from kgeval_spark.graph.frames import materialise, small_frame
from kgeval_spark.graph.io.annotations import Signals
from kgeval_spark.graph.io.graph import Graph
from kgeval_spark.graph.io.tables import Table
from kgeval_spark.progress import log
from kgeval_spark.results.wording import counted
from kgeval_spark.rules.model import Rule
from kgeval_spark.rules.names import match_names
from kgeval_spark.rules.ontology.constraints import Constraint, MaxCount
from kgeval_spark.rules.ontology.fitting import (
    BROKEN,
    Checker,
    fitted_constraints,
    fitted_predicates,
    fitted_rules,
    types_in,
)
from kgeval_spark.rules.ontology.reading import Ontology

MAX_CLASSES = 500_000
_ENDS = ("subject", "object")
_OUTCOMES = pa.schema({"node": pa.int64(), "place": pa.int32(), "outcome": pa.string()})
_SHOWN = 5


@dataclass(frozen=True)
class Applied:
    rules: list[Rule]
    breaking: DataFrame | None = None  # the nodes of the beliefs that break a constraint, if any do


def apply_ontology(graph: Graph, ontology: Ontology, room: int) -> Applied:
    """Types count even where their predicate is excluded. `room` is how many more rules the build takes."""
    if not ontology:
        return Applied([])
    sizes = graph.beliefs.predicates
    typing = fitted_predicates(ontology, graph.predicates).get(ontology.type_predicate, [])[:1]
    types = materialise(_pairs(graph.whole, typing)) if typing else None
    has_columns = any(f"{end}_type" in graph.table.columns for end in _ENDS)
    constraints = fitted_constraints(ontology, sizes)
    classes = _classes(graph.table, types) if types or has_columns else set()
    cells = {end: graph.table.cell(f"{end}_type") for end in _ENDS}
    if not classes and any(name for one in constraints for name in one.classes()):
        named = {name for one in ontology.constraints for name in one.classes()}
        if found := classes_in_names(graph.table, named.union(*ontology.subclasses)):
            log.info("The terms' names give their types: %s.", _some(found))
            classes, has_columns = set(found), True
            cells = {end: type_in_name(graph.table, end, found) for end in _ENDS}
    constraints = [one for one in constraints if has_columns or not one.columns_only]
    checker = Checker(ontology, constraints, classes, _subclasses(graph, ontology) if constraints else [])
    _report_names(ontology, checker, sizes, classes)
    if not constraints:
        return Applied(fitted_rules(ontology, checker, sizes, (), room))

    log.info("Checking beliefs against the ontology")
    rows = _described(graph, constraints, types, cells)
    outcomes = materialise(
        rows.mapInArrow(partial(_checked, checker), "node long, place int, outcome string")
    )
    counts = outcomes.groupBy("place", "outcome").count().collect()
    exempting = {place for place, outcome, _ in counts if outcome != BROKEN}
    broken = Counter({constraints[place]: count for place, outcome, count in counts if outcome == BROKEN})
    breaking = materialise(outcomes.where(F.col("outcome") == BROKEN).select("node").distinct())
    checked = sum(sizes[name] for name in {one.predicate for one in constraints})
    _report_outcome(checked, breaking.count(), broken)
    return Applied(fitted_rules(ontology, checker, sizes, exempting, room), breaking if broken else None)


def with_signal(others: Signals | None, graph: Graph, breaking: DataFrame | None) -> Signals | None:
    """Add 0 for each belief that breaks the ontology, and 1 for the rest."""
    if breaking is None:
        return others
    names = others.names if others else []
    if ONTOLOGY_SIGNAL in names:
        raise KgevalError(
            f"--ontology makes a signal named {ONTOLOGY_SIGNAL}, and so does an input. Rename that one."
        )
    rows = graph.beliefs.facts.select("node").join(breaking.withColumn("fits", F.lit(0.0)), "node", "left")
    rows = rows.join(others.frame, "node", "left") if others else rows
    signals = F.array(*(F.get("signals", i) for i in range(len(names))), F.coalesce("fits", F.lit(1.0)))
    return Signals([*names, ONTOLOGY_SIGNAL], materialise(rows.select("node", signals.alias("signals"))))


def _pairs(table: Table, predicates: Sequence[str]) -> DataFrame:
    rows = table.frame.where(encoded(table.cell("predicate")).isin(*predicates))
    return rows.select(*(encoded(table.cell(end)).alias(end) for end in _ENDS)).distinct()


def _classes(table: Table, types: DataFrame | None) -> set[str]:
    cells = table.frame.select(F.explode(F.array(*(table.cell(f"{end}_type") for end in _ENDS))))
    found = set(types_in(cell for (cell,) in _few(cells, "different cells of types")))
    return found | {name for (name,) in (_few(types.select("object"), "classes") if types else [])}


def _subclasses(graph: Graph, ontology: Ontology) -> list[tuple[str, str]]:
    found = match_names([RDFS + "subClassOf"], graph.predicates, ontology.prefixes)
    pairs = [_few(_pairs(graph.whole, names), "subclass statements") for names in found.values()]
    return [(low, high) for some in pairs for low, high in some]


def _few(rows: DataFrame, what: str) -> list[tuple[str, ...]]:
    if len(found := rows.distinct().take(MAX_CLASSES + 1)) <= MAX_CLASSES:
        return sorted(map(tuple, found))
    log.warning(
        "The graph has more than %s %s, too many to match with the ontology's classes. Only those that are "
        "spelled as in the ontology count.",
        *(f"{MAX_CLASSES:,}", what),
    )
    return []


def _described(
    graph: Graph, constraints: Sequence[Constraint], types: DataFrame | None, cells: Mapping[str, Column]
) -> DataFrame:
    """Return the beliefs that have constraints, and for each end its cells, types and number of others."""
    table, names = graph.table, [{"predicate": name} for name in {one.predicate for one in constraints}]
    rows = table.frame.select(
        own_node(table, graph.beliefs.salt).alias("node"),
        *(encoded(table.cell(part)).alias(part) for part in TRIPLE),
        *(cells[end].alias(f"{end}_cell") for end in _ENDS),
    )
    wanted = small_frame(rows.sparkSession, names, predicate=pa.string())
    rows = (
        rows.join(wanted, "predicate", "left_semi")
        .groupBy("node", *TRIPLE)
        .agg(*(F.collect_set(f"{end}_cell").alias(f"{end}_cells") for end in _ENDS))
    )
    limited = {_ENDS[one.inverse] for one in constraints if isinstance(one, MaxCount)}
    for end, other in (_ENDS, _ENDS[::-1]):
        alike = Window.partitionBy(end, "predicate")
        if end in limited:  # no window can count distinct values
            rows = rows.withColumn("rank", F.dense_rank().over(alike.orderBy(other)))
        rows = rows.withColumn(f"{end}_others", F.max("rank").over(alike) if end in limited else F.lit(1))
        if types:
            typed = types.groupBy("subject").agg(F.collect_set("object")).toDF(end, f"{end}_types")
            rows = rows.join(typed, end, "left")
        else:
            rows = rows.withColumn(f"{end}_types", F.array().cast("array<string>"))
    parts = ("", "_cells", "_types", "_others")
    return rows.select("node", "predicate", *(end + part for end in _ENDS for part in parts))


def _checked(checker: Checker, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        found = []
        for node, predicate, *about in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            ends = (
                checker.end(term, cells, types or (), n) for term, cells, types, n in (about[:4], about[4:])
            )
            found += [(node, place, outcome) for place, outcome in checker.outcomes(predicate, *ends)]
        yield pa.record_batch(list(zip(*found, strict=True)) or [[], [], []], _OUTCOMES)


def _report_names(ontology: Ontology, checker: Checker, sizes: dict[str, int], classes: set[str]) -> None:
    matched = fitted_predicates(ontology, sizes)
    respelled = sorted(
        f"{ours} as {names[0]}" for ours, names in (matched | checker.classes).items() if names[0] != ours
    )
    if respelled:
        log.info(
            "The graph spells %s of the ontology otherwise: %s.",
            counted(len(respelled), "name"),
            _some(respelled),
        )
    named = {name for names in matched.values() for name in names}
    if stems := sorted({one.predicate for one in checker.constraints} - named):
        log.info(
            "The ontology adds the object's type to %s: %s.", counted(len(stems), "predicate"), _some(stems)
        )
    others = sorted(set(sizes) - named - set(stems))
    if others and ontology.constraints:
        report = log.info if checker.constraints or ontology.rules else log.warning
        report("The ontology says nothing of %s: %s.", counted(len(others), "predicate"), _some(others))
    if not any(name for one in checker.constraints for name in one.classes()):
        return
    if not classes:
        log.warning(
            "The graph gives its terms no types, so their classes cannot be checked. Give it the columns "
            "subject_type and object_type, or name its --type-predicate."
        )
    elif strange := sorted(classes - {name for names in checker.classes.values() for name in names}):
        log.warning(
            "The ontology does not name %s of the graph: %s.", counted(len(strange), "type"), _some(strange)
        )


def _report_outcome(checked: int, breaking: int, broken: Counter[Constraint]) -> None:
    among = f"the {counted(checked, 'belief')} that it has constraints on"
    if not breaking:
        log.info("The ontology is broken by none of %s.", among)
        return
    log.warning(
        "The ontology is broken by %s of %s. The signal %s marks them.",
        f"{breaking:,}",
        among,
        ONTOLOGY_SIGNAL,
    )
    for one, count in sorted(broken.items(), key=lambda pair: (-pair[1], repr(pair[0])))[:_SHOWN]:
        log.info("  %s of %s: %s.", f"{count:,}", one.predicate, str(one)[:300])


def _some(names: Sequence[str]) -> str:
    return ", ".join(name[:200] for name in names[:_SHOWN]) + " and others" * (len(names) > _SHOWN)
