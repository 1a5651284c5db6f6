"""Estimate the accuracy of a knowledge graph from the fewest human labels.

The names below are the public interface. The modules are internal.
"""

from kgeval_spark.api.auditing import (
    cancel,
    explain,
    next_batch,
    retract,
    simulate,
    slices,
    status,
    submit,
    suspects,
)
from kgeval_spark.api.building import build, demo, dry_run, judge, mine, run
from kgeval_spark.api.releases import check, compact, compare, cycle, keep, report
from kgeval_spark.api.scoring import score_classes, score_terms, score_triples
from kgeval_spark.api.tools import doctor, generate, package
from kgeval_spark.errors import ConcurrentWriteError, InputError, KgevalError
from kgeval_spark.identity import belief_id
from kgeval_spark.results.auditing import Batch, Preview, RunResult, Simulation, Status
from kgeval_spark.results.building import BuildResult, DryRun
from kgeval_spark.results.explaining import Explanation, Slices, Suspects
from kgeval_spark.results.judging import Judging
from kgeval_spark.results.keeping import Kept
from kgeval_spark.results.mining import MiningResult
from kgeval_spark.results.releases import Check, Compaction, Comparison, Cycle, Report
from kgeval_spark.results.scoring import Scores
from kgeval_spark.results.tools import Bundle, Diagnosis, Generated

__all__ = [
    "Batch",
    "BuildResult",
    "Bundle",
    "Check",
    "Compaction",
    "Comparison",
    "ConcurrentWriteError",
    "Cycle",
    "Diagnosis",
    "DryRun",
    "Explanation",
    "Generated",
    "InputError",
    "Judging",
    "Kept",
    "KgevalError",
    "MiningResult",
    "Preview",
    "Report",
    "RunResult",
    "Scores",
    "Simulation",
    "Slices",
    "Status",
    "Suspects",
    "belief_id",
    "build",
    "cancel",
    "check",
    "compact",
    "compare",
    "cycle",
    "demo",
    "doctor",
    "dry_run",
    "explain",
    "generate",
    "judge",
    "keep",
    "mine",
    "next_batch",
    "package",
    "report",
    "retract",
    "run",
    "score_classes",
    "score_terms",
    "score_triples",
    "simulate",
    "slices",
    "status",
    "submit",
    "suspects",
]
