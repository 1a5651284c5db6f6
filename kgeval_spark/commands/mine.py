"""The `mine` command: learn rules from a graph."""

import os
from functools import partial
from typing import Any

import pyarrow as pa

from kgeval_spark.crowd.formats.reading import check_no_answers
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.inputs import Input, loaded, preread
from kgeval_spark.files.location import Location
from kgeval_spark.files.reading import Reading
from kgeval_spark.graph.io.graph import open_graph, read_graph
from kgeval_spark.graph.mining.search import learn
from kgeval_spark.results.mining import MinedRule, MiningResult
from kgeval_spark.rules.formats.writing import rules_path, write_rules
from kgeval_spark.rules.learning import Learned, LearnedRules, MiningSettings
from kgeval_spark.runtime.request import Request, RuntimeOptions


def mine(
    kg: Input, out: Location | None, how: Reading, settings: MiningSettings, runs: RuntimeOptions
) -> MiningResult:
    kg, path = loaded(kg), None
    if out is not None:
        path = rules_path(out, _files_of(kg))
        check_no_answers(path)
    beliefs, learned = runs.request(kg).attempt(partial(_learn, kg, how, settings))
    if path:
        write_rules(path, learned.rules)
    mined = [_described(one) for one in learned.rules]
    return MiningResult(beliefs, len(mined), learned.skipped, learned.past_top, mined)


def _files_of(kg: Any) -> list[Location]:
    if isinstance(kg, str | os.PathLike):
        return [kg]
    return [] if isinstance(kg, pa.Table) else list(kg.inputFiles())


def _learn(kg: Input, how: Reading, settings: MiningSettings, request: Request) -> tuple[int, LearnedRules]:

    read = preread(kg, [TRIPLE], how)
    with request.opened() as runtime:
        beliefs = read_graph(open_graph(runtime.spark, read, how), how, for_joins=True).beliefs
        return sum(beliefs.predicates.values()), learn(beliefs, settings)


def _described(one: Learned) -> MinedRule:
    counts = one.support, one.body_size, one.pca_body_size
    shares = one.head_coverage, one.standard_confidence, one.pca_confidence
    return MinedRule(str(one.rule), one.kind, *counts, *shares)
