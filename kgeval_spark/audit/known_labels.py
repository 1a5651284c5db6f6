"""Labels that were made outside any audit, and the declaration that they are a simple random sample."""

from collections.abc import Sequence

import numpy as np

from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.steps import record_sample, record_votes
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.crowd.formats.answers import AnswerFile
from kgeval_spark.errors import InputError, KgevalError
from kgeval_spark.estimation.design.declared import declared_sample
from kgeval_spark.estimation.rows import Rows
from kgeval_spark.hashing import nodes_by_id
from kgeval_spark.progress import log
from kgeval_spark.results.wording import counted

_WITHOUT = "With --known alone, the labels count for themselves."


class KnownLabels:
    """Making one checks the files and stores nothing."""

    def __init__(self, audit: StoredAudit, files: Sequence[AnswerFile], random_sample: bool) -> None:
        release = audit.release
        self._nodes = nodes_by_id({belief for file in files for belief in file.rows}, release.salt)
        held = set(release.beliefs(list(self._nodes.values()))["belief_id"].to_pylist())
        self.unmatched = len({belief for file in files for belief in file.rows} - held)
        """The beliefs that the files name and the release lacks."""
        # Not as a share of the whole file, which must still be news to a release that has its other beliefs.
        self.files = [
            AnswerFile(part.source, part.votes, part.rows) for part in (f.share(held) for f in files)
        ]
        for file in files:
            _report_unmatched(file, held, release.name, random_sample)
        self._sample = self._checked(audit, files) if random_sample else None

    def enter(self, audit: StoredAudit) -> None:
        """Call this once the votes are recorded, which may all have been there before."""
        if audit.new_scope or not audit.progress.settings:
            record_votes(audit, [])
        if self._sample is not None and not audit.assignments.declared:
            # It is opened anew, as it may have chosen a baseline, which a sample of its own replaces.
            draws = declared_sample(self._sample, audit.engine.summary.size)
            record_sample(StoredAudit(audit.release, audit.name), draws)
            refresh_audits(audit.release)

    def _checked(self, audit: StoredAudit, files: Sequence[AnswerFile]) -> Rows:
        declared, beliefs = {row["belief_id"] for row in audit.assignments.declared}, self._nodes.keys()
        vote_log = audit.assignments.vote_log
        retracted = beliefs & {vote.belief_id for vote in vote_log.retracted}
        retracted -= {vote.belief_id for vote in vote_log.votes}
        repeated = any(file.digests[0] in vote_log.digests for file in self.files)
        faults = {
            "The files hold no answer.": not any(file.votes for file in files),
            "These labels were retracted, and `retract --undo` must restore them first.": retracted
            and repeated,
            "This audit has a random sample already.": declared and declared != beliefs,
            "This audit has drawn its own sample, and a declared one must come first. "
            "Another --audit NAME can take it.": audit.progress.opened and not declared,
        }
        for fault, found in faults.items():
            if found:
                raise KgevalError(f"{fault} {_WITHOUT}")
        if earlier := self._sampled_before(audit):
            raise KgevalError(
                f"These were drawn for release {earlier!r}, so they are no sample of this one. {_WITHOUT}"
            )
        rows = audit.engine.rows(np.array(list(self._nodes.values()), np.int64))
        inside = set(rows.node.tolist())
        for file in files:
            for belief, row in file.rows.items():
                if self._nodes[belief] not in inside:
                    raise row.error(
                        f"this belief is outside the scope of audit {audit.name!r}, so the file is no "
                        f"sample of that scope. {_WITHOUT}"
                    )
        return rows

    def _sampled_before(self, audit: StoredAudit) -> str | None:
        """Return an earlier release with other triples that has all of these beliefs in its samples."""
        store, triples = audit.release.store, audit.release.build.detail.triples
        if len(self._nodes) >= audit.engine.summary.size:
            return None
        for name in store.before(audit.release.name):
            drawn = {row["belief_id"] for row in store.rows("draws", store.steps_of(name)) if row["weight"]}
            if self._nodes.keys() <= drawn and store.build_of(name).detail.triples != triples:
                return name
        return None


def _report_unmatched(file: AnswerFile, held: set[str], release: str, random_sample: bool) -> None:
    if not (lacking := [row for belief, row in file.rows.items() if belief not in held]):
        return
    if len(lacking) == len(file.rows):
        raise InputError(file.source, f"release {release!r} has none of its beliefs. Compare the spellings.")
    some = f"release {release!r} lacks {len(lacking):,} of the file's {counted(len(file.rows), 'belief')}"
    if random_sample:
        # What is left of an old sample misses all that is new, and any errors that were mended.
        raise lacking[0].error(
            f"{some}, this one first, so it is no sample of this release. "
            f"If it was drawn from another, name that with --release. {_WITHOUT}"
        )
    log.warning("%s", lacking[0].error(f"{some}, this one first. Their labels are not stored."))
