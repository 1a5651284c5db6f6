"""A label file that stands in for people. It answers only what it is asked."""

from collections.abc import Sequence

from kgeval_spark.audit.previous_release import Baseline
from kgeval_spark.crowd.formats.answers import HAS_ANSWERS, gold_labels
from kgeval_spark.errors import InputError
from kgeval_spark.files.inputs import Input, preread
from kgeval_spark.files.table import SmallTable
from kgeval_spark.progress import silenced
from kgeval_spark.release.reader import Labels
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.belief_set import BeliefSet


class Gold:
    def __init__(self, release: Release, given: "Input | SmallTable") -> None:
        self._given = given
        self._labels = [self._read(release)]
        self.labelled, self.true = self._labels[0]

    def extend(self, baseline: Baseline) -> bool:
        """Take up the labels of removed beliefs. Return whether all have one, as a sample of them needs."""
        if not baseline.parts["removed"].size:
            return True
        try:
            with silenced():
                self._labels.append(self._read(baseline.release))
        except InputError:  # it labels nothing of the earlier release
            return False
        return not (baseline.parts["removed"] - self._labels[-1].labelled).size

    def answers(self, nodes: Sequence[int]) -> dict[int, bool]:
        found: dict[int, bool] = {}
        for labelled, true in self._labels:
            found |= dict.fromkeys(labelled.among(nodes), False) | dict.fromkeys(true.among(nodes), True)
        return found

    def truth(self, scope: BeliefSet | None) -> float:
        """The scope must be labelled."""
        return (self.true & scope).size / scope.size if scope else self.true.size / self.labelled.size

    def _read(self, release: Release) -> Labels:
        return Labels(*map(release.reader.own, release.reader_for(self._given).labels(self._given)))


def preread_gold(given: Input) -> "Input | SmallTable":
    """Find a small file's faults before the build."""
    read = preread(given, HAS_ANSWERS)
    if isinstance(read, SmallTable):
        gold_labels(read)
    return read
