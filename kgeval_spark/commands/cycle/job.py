"""The job that a scheduler runs. It is made of the other commands."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgeval_spark.audit.options import checked
from kgeval_spark.audit.state import MAIN_AUDIT, settings_of, waiting_before
from kgeval_spark.building.options import BuildOptions
from kgeval_spark.commands.build import build
from kgeval_spark.commands.check import check
from kgeval_spark.commands.compact import check_keep, compact
from kgeval_spark.commands.cycle.inbox import Inbox, local_folder
from kgeval_spark.commands.cycle.new_releases import build_new, kept_for_later
from kgeval_spark.commands.judge import judge
from kgeval_spark.commands.next_batch import next_batch
from kgeval_spark.commands.options import BatchOptions, Target
from kgeval_spark.commands.report import report
from kgeval_spark.commands.submit import submit
from kgeval_spark.crowd.formats.batches import file_safe
from kgeval_spark.errors import InputError, KgevalError, UnsubmittedError
from kgeval_spark.files.inputs import Input, loaded
from kgeval_spark.files.location import Location
from kgeval_spark.judging.options import JudgeOptions
from kgeval_spark.progress import log
from kgeval_spark.results.auditing import Batch
from kgeval_spark.results.releases import Cycle, SetAside
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.store import Store

_BATCH_FORMATS = ("html", "csv", "xlsx", "json")


class Job:
    def __init__(
        self,
        store: Location,
        inbox: Location,
        outbox: Location,
        ending: str,
        keep: int | None,
        target: Target,
    ) -> None:
        check_keep(keep)
        if ending not in _BATCH_FORMATS:
            raise KgevalError(f"--batch-format must be one of: {', '.join(_BATCH_FORMATS)}.")
        self._store, self._ending, self._keep, self._target = store, ending, keep, target
        self._inbox, self._outbox = Inbox(inbox), local_folder(outbox)
        if self._outbox.samefile(self._inbox.path):
            raise KgevalError(
                "The inbox and the outbox must differ, or a blank batch would pass for answers."
            )

    def run(
        self,
        kg: Input,
        building: BuildOptions,
        judging: JudgeOptions | None,
        batching: BatchOptions,
        settings: Mapping[str, Any],
    ) -> Cycle:
        checked(settings)
        with self._inbox.held() as alone:
            if not alone:
                return Cycle(True, [], [], [], None, False, None, [], None)
            store, release, faults = self._store, self._target.release, list[KgevalError]()
            submitted, set_aside = self._take_in()
            built = self._build(kg, building, faults)
            if not (names := list(self._steps().builds())):
                raise faults[0] if faults else KgevalError(f"No release matches {kg}, or none is whole yet.")
            target = self._on(release if release in names else None)
            if judging:
                with kept_for_later(faults):  # people can go on without it
                    judge(store, target, judging, batching.scoping, batching.telling.templates)
            batch = next_batch(store, None, target, batching, settings)
            files, target = self._write_batches(batch, names, faults), self._on(batch.release)
            page = report(store, self._outbox / "report.html", target).file
            is_gate = settings_of(self._steps(), batch.release, batch.audit).get("objective") == "gate"
            verdict = (
                check(store, target, dict.fromkeys(("min_accuracy", "max_drop", "max_loss")), None).verdict
                if is_gate
                else None
            )
            if self._keep:
                compact(store, self._keep, 1, target.runs)
        if faults:
            raise faults[0]
        return Cycle(
            False, built, submitted, set_aside, batch.release, batch.done, batch.batch, files, page, verdict
        )

    def _take_in(self) -> tuple[list[str], list[SetAside]]:
        """A file moves only once its answers are stored, and submitting it again changes nothing."""
        store, target, submitted, set_aside = self._steps(), self._on(None), list[str](), list[SetAside]()
        if not store.builds():
            return submitted, set_aside
        newest = store.build_of(None).release
        # The main audit can take in answers for one that the newest release lacks, if it asks the same.
        asked = {
            settings_of(store, newest, name).get("question", "truth") for name in (target.audit, MAIN_AUDIT)
        }
        is_owed = len(asked) > 1 and waiting_before(store, newest, target.audit)
        if target.audit not in store.audits(newest) and not is_owed:
            target = replace(target, audit=MAIN_AUDIT)
        for file, stamp in self._inbox.files().items():
            try:
                submit(file, self._store, target)
            except InputError as error:
                set_aside.append(SetAside(str(self._inbox.put_away(file, stamp, str(error))), str(error)))
                log.warning("Set aside: %s", error)
            else:
                submitted.append(str(self._inbox.put_away(file, stamp)))
        return submitted, set_aside

    def _build(self, kg: Input, options: BuildOptions, faults: list[KgevalError]) -> list[str]:
        def one(graph: Input, release: str | None) -> str:
            return build(graph, self._store, options, self._on(release)).release

        store, built = self._steps(), list[str]()
        known = {name: store.built_at(name).timestamp() for name in store.builds()}
        with kept_for_later(faults):
            built += build_new(loaded(kg), self._target.release, known, self._inbox, one)
        return built

    def _write_batches(self, newest: Batch, names: list[str], faults: list[KgevalError]) -> list[str]:
        # An earlier release's batch cannot close unless its ties go out again too.
        earlier = waiting_before(self._steps(), newest.release, newest.audit)
        files: list[str] = []
        for batch in [newest] * (not newest.done) + [self._next(name, None) for name in earlier]:
            # The release's number keeps apart two names that differ only in unsafe characters.
            parts = names.index(batch.release) + 1, batch.release, batch.audit, batch.batch
            out = self._outbox / ("-".join(file_safe(str(part)) for part in parts) + f".{self._ending}")
            with kept_for_later(faults):
                try:
                    files += self._next(batch.release, out).files
                except UnsubmittedError as error:  # which is no reason for the job to fail
                    log.warning(
                        "%s is being filled in. Its answers count once it is put in the inbox.", error.file
                    )
                    files.append(error.file)
        return files

    def _next(self, release: str, out: Path | None) -> Batch:
        return next_batch(self._store, out, self._on(release), BatchOptions(), {})

    def _on(self, release: str | None) -> Target:
        return replace(self._target, release=release)

    def _steps(self) -> Store:
        """Return the store as it now stands, to ask about its steps alone."""
        with Workspace(self._store, self._target.runs.request()) as workspace:
            return workspace.store
