"""Learning rules from a graph."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kgeval_spark.files.location import Location
from kgeval_spark.results.mining import MinedRule, MiningResult
from kgeval_spark.rules.learning import Learned, LearnedRules, MiningSettings
from kgeval_spark.runtime.request import Request, Spark

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input
    from kgeval_spark.files.reading import Reading


def mine(
    kg: "Input",
    out: Location | None = None,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    include_predicate: str | Sequence[str] = (),
    exclude_predicate: str | Sequence[str] = (),
    set_aside_bad_rows: bool = False,
    min_head_coverage: float = MiningSettings.min_head_coverage,
    min_confidence: float = MiningSettings.min_confidence,
    min_support: int = MiningSettings.min_support,
    min_functionality: float = MiningSettings.min_functionality,
    max_atoms: int = MiningSettings.max_atoms,
    top_rules: int | None = None,
    max_paths: int | None = None,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> MiningResult:
    """Learn Horn rules and near-functional predicates from a graph. `out` is the file for them, if any."""
    from kgeval_spark.crowd.formats.reading import check_no_answers
    from kgeval_spark.files.reading import Reading
    from kgeval_spark.rules.formats.writing import rules_path, write_rules

    how = Reading.of(format, columns, include_predicate, exclude_predicate, set_aside_bad_rows)
    most = MiningSettings.top_rules if top_rules is None else top_rules
    settings = MiningSettings(
        min_head_coverage, min_confidence, min_support, min_functionality, max_atoms, most, max_paths
    )
    path = None
    if out is not None:
        path = rules_path(out, [kg] if isinstance(kg, str | os.PathLike) else kg.inputFiles())
        check_no_answers(path)
    beliefs, learned_rules = (
        Request.of(spark, runtime, remote).using(kg).attempt(partial(_learn, kg, how, settings))
    )
    if path:
        write_rules(path, learned_rules.rules)
    mined = [_described(one) for one in learned_rules.rules]
    return MiningResult(beliefs, len(mined), learned_rules.skipped, learned_rules.past_top, mined)


def _learn(
    kg: "Input", how: "Reading", settings: MiningSettings, request: Request
) -> tuple[int, LearnedRules]:
    from kgeval_spark.files.columns import TRIPLE
    from kgeval_spark.files.inputs import preread
    from kgeval_spark.graph.io.graph import open_graph, read_graph
    from kgeval_spark.graph.mining.search import learn

    read = preread(kg, [TRIPLE], how)
    with request.opened() as runtime:
        beliefs = read_graph(open_graph(runtime.spark, read, how), how, for_joins=True).beliefs
        return sum(beliefs.predicates.values()), learn(beliefs, settings)


def _described(one: Learned) -> MinedRule:
    counts = one.support, one.body_size, one.pca_body_size
    shares = one.head_coverage, one.standard_confidence, one.pca_confidence
    return MinedRule(str(one.rule), one.kind, *counts, *shares)
