"""Write a generated graph as the files that a user would have."""

from dataclasses import dataclass
from pathlib import Path

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.columns import TRIPLE
from kgeval_spark.synthetic.sports import LabelledGraph


@dataclass(frozen=True)
class Inputs:
    beliefs: Path
    labels: Path
    signals: Path
    rules: Path


def write_inputs(graph: LabelledGraph, folder: Path, other: LabelledGraph | None = None) -> Inputs:
    """The labels also cover any `other` release."""
    truth = graph.truth | (other.truth if other else {})
    files = Inputs(*(folder / name for name in ("beliefs.tsv", "labels.tsv", "signals.tsv", "rules.psl")))
    triples = sorted(graph.truth)
    tables: dict[Path, list[tuple[str, ...]]] = {
        files.beliefs: [
            (*TRIPLE, *graph.columns),
            *((*t, *(cells[t] for cells in graph.columns.values())) for t in triples),
        ],
        files.labels: [(*TRIPLE, "label"), *((*t, str(int(truth[t]))) for t in sorted(truth))],
        files.signals: [(*TRIPLE, "confidence"), *((*t, str(graph.confidence[t])) for t in triples)],
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, rows in tables.items():
            path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
        files.rules.write_text(graph.rules, encoding="utf-8")
    except OSError as error:
        raise KgevalError(f"{folder} cannot be written ({error.strerror}). Name another folder.") from None
    return files
