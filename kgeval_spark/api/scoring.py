"""Scoring extracted terms, classes and triples against a gold standard.

An input is a file's name, a list, or a pandas or Spark DataFrame. Several outputs are a dictionary by name.
With `spark`, `runtime` or `remote`, the search runs on executors. A runtime also reads a graph that
the driver cannot.
"""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.results.scoring import Scores
from kgeval_spark.runtime.request import Request, Spark
from kgeval_spark.scoring.options import CLASS_SWEEP, CLASS_TAU, TERM_SWEEP, TERM_TAU, ScoringOptions, Share

if TYPE_CHECKING:
    from kgeval_spark.files.reading import GivenColumns
    from kgeval_spark.graph.matching import Executors
    from kgeval_spark.scoring.parallel import Spread
    from kgeval_spark.scoring.tuning import Matching


def score_terms(
    output: Any,
    gold: Any,
    *,
    tau: Share = TERM_TAU,
    sweep: str | Iterable[Share] = TERM_SWEEP,
    confidence: float = 0.95,
    seed: int = 0,
    columns: "GivenColumns" = None,
    gold_columns: "GivenColumns" = None,
    language: str | None = None,
    matches: Location | None = None,
    report: Location | None = None,
    store: Location | None = None,
    release: str | None = None,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Scores:
    """Score terms. One matches its nearest gold term if their distance is below `tau`."""
    from kgeval_spark.scoring.io.terms import read_terms
    from kgeval_spark.scoring.items import match_items

    settings = ScoringOptions.of(tau, sweep, confidence, seed)
    with _Job(output, gold, matches, report, store, release, spark, runtime, remote) as job:
        outputs, terms = job.read_lists(read_terms, columns, gold_columns, language)
        items = {name: [(term,) for term in some] for name, some in outputs.items()}
        matchings = match_items(items, [(term,) for term in terms], settings.taus, job.spread)
        return job.finish(
            "terms", matchings, settings, columns=columns, gold_columns=gold_columns, language=language
        )


def score_classes(
    output: Any,
    gold: Any,
    *,
    tau: Share = CLASS_TAU,
    sweep: str | Iterable[Share] = CLASS_SWEEP,
    confidence: float = 0.95,
    seed: int = 0,
    columns: "GivenColumns" = None,
    gold_columns: "GivenColumns" = None,
    language: str | None = None,
    matches: Location | None = None,
    report: Location | None = None,
    store: Location | None = None,
    release: str | None = None,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Scores:
    """Score classes. In a list, each is a set of labels, or a dictionary of `id`, `labels` and `parents`."""
    from kgeval_spark.scoring.classes import match_classes
    from kgeval_spark.scoring.hierarchy import Hierarchy
    from kgeval_spark.scoring.io.classes import read_classes

    settings = ScoringOptions.of(tau, sweep, confidence, seed)
    if isinstance(output, Mapping) and any(map(_is_flat, output.values())):
        raise KgevalError(
            "A dictionary holds several outputs by name, each a list of sets of labels. "
            "Give one output's classes as a list."
        )
    with _Job(output, gold, matches, report, store, release, spark, runtime, remote) as job:
        outputs, concepts = job.read_lists(read_classes, columns, gold_columns, language)
        hierarchy = Hierarchy(job.gold_source, concepts)
        for name, classes in outputs.items():
            try:
                Hierarchy(name, classes)
            except InputError as error:
                log.warning("%s An output's hierarchy is not scored, so the scores stand.", error)
        matchings = match_classes(outputs, concepts, hierarchy, job.spread)
        return job.finish(
            "classes", matchings, settings, columns=columns, gold_columns=gold_columns, language=language
        )


def score_triples(
    output: Any,
    gold: Any,
    *,
    out: Location | None = None,
    tau: Share = TERM_TAU,
    sweep: str | Iterable[Share] = TERM_SWEEP,
    confidence: float = 0.95,
    seed: int = 0,
    local_names: bool = False,
    format: str | None = None,
    columns: "GivenColumns" = None,
    gold_format: str | None = None,
    gold_columns: "GivenColumns" = None,
    include_predicate: str | Sequence[str] = (),
    exclude_predicate: str | Sequence[str] = (),
    set_aside_bad_rows: bool = False,
    matches: Location | None = None,
    report: Location | None = None,
    store: Location | None = None,
    release: str | None = None,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Scores:
    """Score a graph against a gold graph. `out` is a file for each belief's relevance, as signals."""
    from kgeval_spark.files.reading import Reading
    from kgeval_spark.reporting.score_files import TABLE_ENDINGS, write_signals
    from kgeval_spark.scoring.items import match_items
    from kgeval_spark.scoring.triples import Graphs

    settings = ScoringOptions.of(tau, sweep, confidence, seed)
    choice = include_predicate, exclude_predicate, set_aside_bad_rows
    how, gold_how = Reading.of(format, columns, *choice), Reading.of(gold_format, gold_columns, *choice)
    with _Job(output, gold, matches, report, store, release, spark, runtime, remote) as job:
        path = job.claim("--out", out, TABLE_ENDINGS)
        if path and len(job.outputs) > 1:
            raise KgevalError(
                "--out writes the signals of one graph. Give one output, and the gold standard."
            )
        true = job.read_graph(job.gold_source, gold, gold_how)
        beliefs = {name: job.read_graph(job.sources[name], one, how) for name, one in job.outputs.items()}
        graphs = Graphs(beliefs, job.gold_source, true, how, local_names)
        job.check_filled(graphs.outputs, graphs.gold)
        if settings.tau and not local_names:
            graphs.warn_of_namespaces()
        matchings = match_items(graphs.outputs, graphs.gold, settings.taus, job.spread)
        if path:
            [(name, matching)] = matchings.items()
            signals = list(graphs.signals(name, matching, settings.tau))
            write_signals(path, signals)
            spoken = sum(value is not None for _, value in signals)
            log.info("%s has a signal for %s of %s beliefs.", out, f"{spoken:,}", f"{len(signals):,}")
        read = {"columns": columns, "gold_columns": gold_columns, "local_names": local_names}
        return job.finish(
            "triples",
            matchings,
            settings,
            **read,
            include=how.include_predicate,
            exclude=how.exclude_predicate,
        )


def _is_flat(given: object) -> bool:
    return isinstance(given, list | tuple | set | frozenset) and any(isinstance(one, str) for one in given)


class _Job:
    """What the three kinds share. Destinations are checked first, as the search may be long."""

    def __init__(
        self,
        output: Any,
        gold: Any,
        matches: Location | None,
        report: Location | None,
        store: Location | None,
        release: str | None,
        spark: Spark,
        runtime: str,
        remote: str | None,
    ) -> None:
        from kgeval_spark.reporting.score_files import PAGE_ENDINGS, TABLE_ENDINGS
        from kgeval_spark.scoring.io.grid import is_spark_frame
        from kgeval_spark.scoring.io.naming import named_outputs, source_of
        from kgeval_spark.scoring.io.sources import is_file_name

        self.outputs, self._gold = named_outputs(output), gold
        self._on_executors = spark is not None or runtime != "auto" or remote is not None
        self._request = Request.of(spark, "spark" if spark == {} and runtime == "auto" else runtime, remote)
        self.sources = {name: source_of(one, name) for name, one in self.outputs.items()}
        self.gold_source = source_of(gold, "gold")
        inputs = [*self.outputs.values(), gold]
        self._taken = [one for one in inputs if is_file_name(one)]
        self._taken += [file for one in inputs if is_spark_frame(one) for file in one.inputFiles()]
        self._matches = self.claim("--matches", matches, TABLE_ENDINGS)
        self._report = self.claim("--report", report, PAGE_ENDINGS)
        self._warnings, self._thread = list[str](), threading.get_ident()
        self._store, self._release = store, release
        if store is not None:
            self._release = self._release_in(store)
        elif release is not None:
            raise KgevalError("--release names the rows in a store. Give --store too.")

    def __enter__(self) -> Self:
        log.addFilter(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        log.removeFilter(self._note)

    def claim(self, flag: str, out: Location | None, endings: Sequence[str]) -> Path | None:
        from kgeval_spark.reporting.score_files import checked_path

        if out is None:
            return None
        path = checked_path(flag, out, endings, self._taken)
        self._taken.append(path)
        return path

    @property
    def spread(self) -> "Spread":
        from kgeval_spark.scoring.parallel import on_threads

        return self._executors.spread if self._on_executors else on_threads

    def read_lists(
        self, read: Any, columns: "GivenColumns", gold_columns: "GivenColumns", language: str | None
    ) -> tuple[dict[str, Any], Any]:
        from kgeval_spark.scoring.io.grid import Naming
        from kgeval_spark.scoring.io.sources import local_copy

        def one(source: str, given: Any, naming: Naming) -> Any:
            with local_copy(given, self._executors.fetch if self._on_executors else None) as local:
                return read(source, local, naming, language)

        naming = Naming.of("--columns", columns)
        gold = one(self.gold_source, self._gold, Naming.of("--gold-columns", gold_columns))
        outputs = {name: one(self.sources[name], given, naming) for name, given in self.outputs.items()}
        self.check_filled(outputs, gold)
        return outputs, gold

    def read_graph(self, source: str, given: Any, how: Any) -> Any:
        from kgeval_spark.scoring.io.triples import read_triples

        return read_triples(source, given, how, lambda *read: self._executors.collect(*read))

    def check_filled(self, outputs: Mapping[str, Any], gold: Any) -> None:
        if not gold:
            raise InputError(self.gold_source, "the gold standard is empty. It needs at least one item.")
        for name, items in outputs.items():
            if not items:
                log.warning("%s is empty, so it scores 0.", self.sources[name])

    def finish(
        self, kind: str, matchings: Mapping[str, "Matching"], settings: ScoringOptions, **read: Any
    ) -> Scores:
        from kgeval_spark.reporting.score_files import write_matches, write_page
        from kgeval_spark.scoring.io.naming import address_of, name_of
        from kgeval_spark.scoring.ranking import ranked

        scores = replace(
            ranked(kind, name_of(self._gold, "gold"), matchings, settings), release=self._release
        )
        if self._matches:
            write_matches(self._matches, scores.matches)
        if self._report:
            from kgeval_spark.reporting.scoring import score_page

            write_page(self._report, score_page(scores, self._warnings))
        if self._store is not None:
            from kgeval_spark.reporting.score_rows import record
            from kgeval_spark.runtime.workspace import Workspace

            addresses = {name: address_of(one) for name, one in self.outputs.items()}
            with Workspace(self._store, self._request) as workspace:  # anew, as an audit may have gone on
                record(workspace.store, scores, addresses, address_of(self._gold), read)
        return scores

    def _note(self, record: logging.LogRecord) -> bool:
        """Keep this job's warnings for its report. A handler would stop Python from printing them."""
        if record.levelno >= logging.WARNING and record.thread == self._thread:
            self._warnings.append(record.getMessage())
        return True

    @cached_property
    def _executors(self) -> "Executors":
        from kgeval_spark.graph.matching import Executors

        return Executors(self._request)

    def _release_in(self, store: Location) -> str:
        from kgeval_spark.runtime.workspace import Workspace, checked_name

        with Workspace(store, self._request) as workspace:
            newest = ["default", *workspace.store.builds()][-1]
        return newest if self._release is None else checked_name("release", self._release)
