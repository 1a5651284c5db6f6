"""Scoring extracted terms, classes and triples against a gold standard.

An input is a file's name, a list, or a pandas or Spark DataFrame. Several outputs are a dictionary by name.
With `spark`, `runtime` or `remote`, the search runs on executors. A runtime also reads a graph that
the driver cannot.
"""

from typing import Annotated, Any

from kgeval_spark import commands
from kgeval_spark.files.location import Location
from kgeval_spark.flags import Flag, with_keywords
from kgeval_spark.results.scoring import Scores
from kgeval_spark.runtime.request import RuntimeOptions
from kgeval_spark.scoring.options import ClassOptions, Destinations, GraphReading, ListReading, ScoringOptions

_Output = Annotated[
    Any, Flag("What an extractor found. Several are ranked.", "OUTPUT...", argument=True, repeatable=True)
]
_Gold = Annotated[Any, Flag("The gold standard.", "GOLD", argument=True)]


@with_keywords
def score_terms(
    output: _Output,
    gold: _Gold,
    *,
    options: ScoringOptions,
    lists: ListReading,
    to: Destinations,
    runs: RuntimeOptions,
) -> Scores:
    """Score terms, from lists, tables or ontologies.

    One matches its nearest gold term if their distance is below `tau`.
    """
    return commands.score.score_terms(commands.score.Scoring(output, gold, options, to, runs), lists)


@with_keywords
def score_classes(
    output: _Output,
    gold: _Gold,
    *,
    options: ClassOptions,
    lists: ListReading,
    to: Destinations,
    runs: RuntimeOptions,
) -> Scores:
    """Score classes, from OWL, SKOS, term-hypernym tables or lists of labels.

    In a list, each is a set of labels, or a dictionary of `id`, `labels` and `parents`.
    """
    return commands.score.score_classes(commands.score.Scoring(output, gold, options, to, runs), lists)


@with_keywords
def score_triples(
    output: _Output,
    gold: _Gold,
    *,
    out: Annotated[
        Location | None, Flag("Write each belief's relevance here, for build --signals.", "FILE")
    ] = None,
    options: ScoringOptions,
    graphs: GraphReading,
    to: Destinations,
    runs: RuntimeOptions,
) -> Scores:
    """Score a graph against a gold graph."""
    return commands.score.score_triples(commands.score.Scoring(output, gold, options, to, runs), graphs, out)
