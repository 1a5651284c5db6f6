"""The `score` commands."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from kgeval_spark.api import scoring
from kgeval_spark.cli import options as o
from kgeval_spark.cli.calling import call
from kgeval_spark.cli.score_lines import score_lines
from kgeval_spark.cli.text import printable
from kgeval_spark.results.scoring import Scores

app = typer.Typer(
    help="Score extracted terms, classes or triples against a gold standard.", no_args_is_help=True
)

_READING, _RESULTS = "Reading", "Results"
Outputs = Annotated[
    list[str], typer.Argument(help="What an extractor found. Several are ranked.", metavar="OUTPUT...")
]
Gold = Annotated[str, typer.Argument(help="The gold standard.", metavar="GOLD")]
OnSpark = Annotated[bool, typer.Option("--spark", help="Search on Spark's executors.")]


def _thresholds(tau: str, sweep: str) -> dict[str, Any]:
    return {
        "tau": Annotated[float | None, o.option(f"The threshold: a match is nearer. {tau}", "SHARE")],
        "sweep": Annotated[
            str | None, o.option(f"Other thresholds to try. Default: {sweep}.", "SHARE,SHARE")
        ],
    }


_BY_SPELLING = _thresholds("Default: 0.4.", "0 to 0.5 by 0.1")
_BY_LABELS = _thresholds("Default: 1, so one shared label is enough.", "0 to 1 by 0.2")
_SHARED = {
    "confidence": Annotated[float | None, o.option("Of the intervals. Default: 0.95.", "SHARE")],
    "seed": Annotated[int | None, o.option("Of the bootstrap. Default: 0.", "N")],
    "matches": Annotated[
        str | None, o.option("Write every match and miss to this .csv or .tsv.", "FILE", _RESULTS)
    ],
    "report": Annotated[str | None, o.option("Write a report to this .html.", "FILE", _RESULTS)],
    "store": Annotated[str | None, o.option("Add the scores to a Delta table here.", "DIR", _RESULTS)],
    "release": Annotated[str | None, o.option("Of those rows. Default: the newest.", "NAME", _RESULTS)],
}
_GOLD_COLUMNS = Annotated[str | None, o.option("As --columns, for the gold standard.", "NAMES", _READING)]
_LISTS = {
    "columns": Annotated[
        str | None,
        o.option("Of an output, as term=phrase, or with no header -,term,hypernym.", "NAMES", _READING),
    ],
    "gold_columns": _GOLD_COLUMNS,
    "language": Annotated[str | None, o.option("Of an ontology's labels. Default: all.", "TAG", _READING)],
}
_GRAPHS = {
    "local_names": Annotated[
        bool | None,
        typer.Option(
            "--local-names",
            help="Compare IRIs without their namespace, and literals without their type.",
            rich_help_panel=_READING,
        ),
    ],
    "gold_format": Annotated[str | None, o.option("As --format, for the gold standard.", "NAME", _READING)],
    "gold_columns": _GOLD_COLUMNS,
}


@app.command()
@o.taking(_BY_SPELLING, _SHARED, _LISTS, o.RUNTIME)
def terms(
    context: typer.Context,
    output: Outputs,
    gold: Gold,
    on_spark: OnSpark = False,
    config: o.Config = None,
    json: o.Json = False,
    **shared: Any,
) -> None:
    """Score terms, from lists, tables or ontologies."""
    _score(scoring.score_terms, locals())


@app.command()
@o.taking(_BY_LABELS, _SHARED, _LISTS, o.RUNTIME)
def classes(
    context: typer.Context,
    output: Outputs,
    gold: Gold,
    on_spark: OnSpark = False,
    config: o.Config = None,
    json: o.Json = False,
    **shared: Any,
) -> None:
    """Score classes, from OWL, SKOS, term-hypernym tables or lists of labels."""
    _score(scoring.score_classes, locals())


@app.command()
@o.taking(_BY_SPELLING, _SHARED, _GRAPHS, o.READING, o.RUNTIME)
def triples(
    context: typer.Context,
    output: Outputs,
    gold: Gold,
    out: Annotated[
        str | None, o.option("Write each belief's relevance here, for build --signals.", "FILE", _RESULTS)
    ] = None,
    on_spark: OnSpark = False,
    config: o.Config = None,
    json: o.Json = False,
    **shared: Any,
) -> None:
    """Score a graph against a gold graph."""
    _score(scoring.score_triples, locals())


def _score(function: Callable[..., Scores], flags: dict[str, Any]) -> None:
    from kgeval_spark.scoring.io.naming import named_files

    def scored(output: list[str], on_spark: bool, spark: Any, **others: Any) -> Scores:
        settings = spark or {}
        return function(named_files(output), **others, spark=settings if on_spark else None)

    call(scored, {**flags, "json": False}, _print_json if flags["json"] else _print_lines)


def _print_json(scores: Scores) -> None:
    """The matches are as long as the input, so only --matches writes them."""
    values = asdict(replace(scores, matches=[]))
    del values["matches"]
    print(json.dumps(values))


def _print_lines(scores: Scores) -> None:
    for line in score_lines(scores):
        print(printable(line))
