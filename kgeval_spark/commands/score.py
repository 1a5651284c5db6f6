"""The `score` commands."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.files.columns import TRIPLE, Columns
from kgeval_spark.files.location import Location
from kgeval_spark.progress import log
from kgeval_spark.reporting.score_files import (
    PAGE_ENDINGS,
    TABLE_ENDINGS,
    checked_path,
    write_matches,
    write_page,
    write_signals,
)
from kgeval_spark.results.scoring import Scores
from kgeval_spark.runtime.request import RuntimeOptions
from kgeval_spark.scoring.classes import match_classes
from kgeval_spark.scoring.hierarchy import Hierarchy
from kgeval_spark.scoring.io.classes import read_classes
from kgeval_spark.scoring.io.grid import Naming, is_spark_frame
from kgeval_spark.scoring.io.naming import address_of, name_of, named_files, named_outputs, source_of
from kgeval_spark.scoring.io.sources import is_file_name, local_copy
from kgeval_spark.scoring.io.terms import read_terms
from kgeval_spark.scoring.io.triples import read_triples, statements_of, warn_of_statements
from kgeval_spark.scoring.items import match_items
from kgeval_spark.scoring.options import Destinations, GraphReading, ListReading, ScoringOptions
from kgeval_spark.scoring.parallel import Spread, on_threads
from kgeval_spark.scoring.ranking import ranked
from kgeval_spark.scoring.triples import Graphs
from kgeval_spark.scoring.tuning import Matching

if TYPE_CHECKING:
    from kgeval_spark.graph.matching import Executors


def score_terms(job: "Scoring", lists: ListReading) -> Scores:
    with job:
        outputs, terms = job.read_lists(read_terms, lists)
        items = {name: [(term,) for term in some] for name, some in outputs.items()}
        matchings = match_items(items, [(term,) for term in terms], job.options.taus, job.spread)
        return job.finish("terms", matchings, **lists.stored())


def score_classes(job: "Scoring", lists: ListReading) -> Scores:
    if isinstance(job.given, Mapping) and any(map(_is_flat, job.given.values())):
        raise KgevalError(
            "A dictionary holds several outputs by name, each a list of sets of labels. "
            "Give one output's classes as a list."
        )
    with job:
        outputs, concepts = job.read_lists(read_classes, lists)
        hierarchy = Hierarchy(job.gold_source, concepts)
        for name, classes in outputs.items():
            try:
                Hierarchy(name, classes)
            except InputError as error:
                log.warning("%s An output's hierarchy is not scored, so the scores stand.", error)
        matchings = match_classes(outputs, concepts, hierarchy, job.spread)
        return job.finish("classes", matchings, **lists.stored())


def score_triples(job: "Scoring", reading: GraphReading, out: Location | None) -> Scores:
    how, local_names, settings = reading.output, reading.local_names, job.options
    gold_how = replace(how, format=reading.gold_format, columns=Columns.of(reading.gold_columns))
    gold_how = replace(gold_how, encoding=reading.gold_encoding, quoting=reading.gold_quoting)
    with job:
        path = job.claim("--out", out, TABLE_ENDINGS)
        if path and len(job.outputs) > 1:
            raise KgevalError(
                "--out writes the signals of one graph. Give one output, and the gold standard."
            )
        true = job.read_graph(job.gold_source, job.gold, gold_how)
        beliefs = {name: job.read_graph(job.sources[name], one, how) for name, one in job.outputs.items()}
        graphs = Graphs(beliefs, job.gold_source, true, how, local_names)
        job.check_filled(graphs.outputs, graphs.gold)
        if settings.tau and not local_names:
            graphs.warn_of_namespaces()
        matchings = match_items(graphs.outputs, graphs.gold, settings.taus, job.spread)
        if path:
            [(name, matching)] = matchings.items()
            statements = statements_of(beliefs[name])
            signals = [
                ((*triple, statement), value)
                for triple, value in graphs.signals(name, matching, settings.tau)
                for statement in statements[triple]
            ]
            write_signals(path, signals)
            spoken = sum(value is not None for _, value in signals)
            log.info("%s has a signal for %s of %s beliefs.", out, f"{spoken:,}", f"{len(signals):,}")
        read = {
            "columns": how.columns.given,
            "gold_columns": reading.gold_columns,
            "local_names": local_names,
        }
        return job.finish(
            "triples", matchings, **read, include=how.include_predicate, exclude=how.exclude_predicate
        )


def by_name(files: Sequence[str]) -> dict[str, Any]:
    """On the command line a list is of files. In Python a list of strings is one output."""
    return named_files(files)


def _in_memory(given: Any, graph: bool = False) -> Any:
    """Return a table in memory as Arrow's. A graph gets the terms of a build."""
    if is_spark_frame(given) or not hasattr(given, "__arrow_c_stream__"):
        return given
    if not (hasattr(given, "columns") or hasattr(given, "schema")):  # a Series, which is a list
        return given.to_pylist() if hasattr(given, "to_pylist") else given
    # Scoring files does not wait for Arrow to load.
    from kgeval_spark.files.dataframes import arrow_table, text_table  # noqa: PLC0415

    table = arrow_table(given)
    if graph:
        table = text_table(table, TRIPLE[:1] * table.num_columns)  # any column may prove to be a term
    if all(name.isdigit() for name in table.column_names):  # as pandas numbers the columns with no names
        return zip(*(column.to_pylist() for column in table.columns), strict=True)
    return table


def _is_flat(given: object) -> bool:
    return isinstance(given, list | tuple | set | frozenset) and any(isinstance(one, str) for one in given)


class Scoring:
    """What the three kinds share. Destinations are checked first, as the search may be long."""

    def __init__(
        self, output: Any, gold: Any, options: ScoringOptions, to: Destinations, runs: RuntimeOptions
    ) -> None:
        self.given, self.outputs, self.gold, self.options = output, named_outputs(output), gold, options
        self._on_executors = runs != RuntimeOptions()
        self._request = (
            replace(runs, runtime="spark").request()
            if runs.spark == {} and runs.runtime == "auto"
            else runs.request()
        )
        self.sources = {name: source_of(one, name) for name, one in self.outputs.items()}
        self.gold_source = source_of(gold, "gold")
        inputs = [*self.outputs.values(), gold]
        self._taken = [one for one in inputs if is_file_name(one)]
        self._taken += [file for one in inputs if is_spark_frame(one) for file in one.inputFiles()]
        self._matches = self.claim("--matches", to.matches, TABLE_ENDINGS)
        self._report = self.claim("--report", to.report, PAGE_ENDINGS)
        self._warnings, self._thread = list[str](), threading.get_ident()
        self._table = None
        if to.store is not None:
            # Arrow and Delta would take longer to load than most scorings take.
            from kgeval_spark.reporting.score_rows import ScoreTable  # noqa: PLC0415

            self._table = ScoreTable(to.store, self._request, to.release)
        elif to.release is not None:
            raise KgevalError("--release names the rows in a store. Give --store too.")

    def __enter__(self) -> Self:
        log.addFilter(self._note)
        return self

    def __exit__(self, *_: object) -> None:
        log.removeFilter(self._note)

    def claim(self, flag: str, out: Location | None, endings: Sequence[str]) -> Path | None:

        if out is None:
            return None
        path = checked_path(flag, out, endings, self._taken)
        self._taken.append(path)
        return path

    @property
    def spread(self) -> "Spread":

        return self._executors.spread if self._on_executors else on_threads

    def read_lists(self, read: Any, lists: ListReading) -> tuple[dict[str, Any], Any]:

        def one(source: str, given: Any, naming: Naming, encoding: str | None) -> Any:
            with local_copy(given, self._executors.fetch if self._on_executors else None) as local:
                return read(source, _in_memory(local), naming, lists.language, encoding)

        naming = Naming.of("--columns", lists.columns)
        gold = one(
            self.gold_source, self.gold, Naming.of("--gold-columns", lists.gold_columns), lists.gold_encoding
        )
        outputs = {
            name: one(self.sources[name], given, naming, lists.encoding)
            for name, given in self.outputs.items()
        }
        self.check_filled(outputs, gold)
        return outputs, gold

    def read_graph(self, source: str, given: Any, how: Any) -> Any:

        beliefs = read_triples(
            source, _in_memory(given, graph=True), how, lambda *read: self._executors.collect(*read)
        )
        warn_of_statements(source, beliefs)
        return beliefs

    def check_filled(self, outputs: Mapping[str, Any], gold: Any) -> None:
        if not gold:
            raise InputError(self.gold_source, "the gold standard is empty. It needs at least one item.")
        for name, items in outputs.items():
            if not items:
                log.warning("%s is empty, so it scores 0.", self.sources[name])

    def finish(self, kind: str, matchings: Mapping[str, "Matching"], **read: Any) -> Scores:

        scores = replace(
            ranked(kind, name_of(self.gold, "gold"), matchings, self.options),
            release=self._table.release if self._table else None,
        )
        if self._matches:
            write_matches(self._matches, scores.matches)
        if self._report:
            # Matplotlib is slow to load.
            from kgeval_spark.reporting.scoring import score_page  # noqa: PLC0415

            write_page(self._report, score_page(scores, self._warnings))
        if self._table:
            addresses = {name: address_of(one) for name, one in self.outputs.items()}
            self._table.add(scores, addresses, address_of(self.gold), read)
        return scores

    def _note(self, record: logging.LogRecord) -> bool:
        """Keep this job's warnings for its report. A handler would stop Python from printing them."""
        if record.levelno >= logging.WARNING and record.thread == self._thread:
            self._warnings.append(record.getMessage())
        return True

    @cached_property
    def _executors(self) -> "Executors":

        # Most scorings need no PySpark.
        from kgeval_spark.graph.matching import Executors  # noqa: PLC0415

        return Executors(self._request)
