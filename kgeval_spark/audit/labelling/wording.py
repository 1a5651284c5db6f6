"""Show an audit's owner how its common predicates are worded, before anyone has judged them."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from kgeval_spark.crowd.formats.cells import guarded
from kgeval_spark.crowd.sentences import draft_template, sentence
from kgeval_spark.estimation.design import working_sample
from kgeval_spark.estimation.design.weighting import WEIGHT_UNIT, uniform
from kgeval_spark.estimation.engine import Engine
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.files.writing import write_file
from kgeval_spark.identity import STATEMENT
from kgeval_spark.release.release import Release
from kgeval_spark.results.auditing import Wording

COMMON = 50
TEMPLATES_FILE = "templates.csv"
_TRIES = 20
"""Beliefs are drawn evenly over the predicates, so this many for each all but never miss one."""
_EXAMPLE_CHARS = 300


def common_wordings(release: Release, engine: Engine) -> list[Wording]:
    """Return the largest predicates in scope, largest first."""
    sizes = engine.summary.beliefs
    common = np.argsort(-sizes, kind="stable")[: min(COMMON, np.count_nonzero(sizes))]
    weights = np.zeros(len(sizes))
    weights[common] = WEIGHT_UNIT * sizes.max() / sizes[common]
    even = replace(uniform(len(sizes), len(engine.summary.feature_names), common[:0]), by_predicate=weights)
    sample = engine.sample(0, working_sample.SAMPLE_SIZE)
    rows = sample.smallest(sample.expanded(even, sample.rows.take(slice(0))), 0, _TRIES * len(common))
    nodes = rows.node[np.unique(rows.predicate_id, return_index=True)[1]].tolist()
    beliefs = release.beliefs(nodes).to_pylist()
    stated = release.extra_columns(nodes, [STATEMENT] * (STATEMENT in release.build.detail.columns))
    # A belief that has a statement of its own is not worded by its predicate.
    worded = (row for row in beliefs if not stated.get(row["node"], {}).get(STATEMENT))
    triples = {row["predicate"]: tuple(row[part] for part in TRIPLE) for row in worded}
    names = release.names(term for triple in triples.values() for term in triple)
    return [
        Wording(
            triple[1],
            int(sizes[i]),
            draft_template(triple, names),
            sentence(triple, names, {})[:_EXAMPLE_CHARS],
        )
        for i in common.tolist()
        if (triple := triples.get(release.predicates[i]))
    ]


def write_templates(wordings: list[Wording], folder: Path) -> str | None:
    """A file that is there may have been edited, so it stays."""
    path, text = folder / TEMPLATES_FILE, io.StringIO()
    if path.exists() or not wordings:
        return None
    rows = [(guarded(one.predicate), one.template, one.beliefs, guarded(one.example)) for one in wordings]
    csv.writer(text, lineterminator="\n").writerows([("predicate", "template", "beliefs", "example"), *rows])
    return str(write_file(path, text.getvalue().encode("utf-8-sig")))
