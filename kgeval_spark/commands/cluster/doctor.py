"""The `doctor` command: try each thing that a long job would fail on later."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.results.tools import Diagnosis, Trial
from kgeval_spark.runtime.base import Runtime
from kgeval_spark.runtime.failures import FAILURES, root_cause
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.workspace import Workspace
from kgeval_spark.store.store import Store
from kgeval_spark.store.tables import LocalTables


def diagnose(store: Location | None, request: Request) -> Diagnosis:
    """The checks that need a runtime are left out if none starts."""
    checks: list[Trial] = []
    started: list[Runtime] = []

    def check(name: str, trial: Callable[[], str]) -> None:
        try:
            checks.append(Trial(name, True, trial()))
        except (KgevalError, *FAILURES) as error:
            checks.append(Trial(name, False, root_cause(error)))

    with ExitStack() as held:

        def start() -> str:
            started.append(held.enter_context(request.opened()))
            return str(started[0])

        check("runtime" if request.embedded else "spark", start)
        for runtime in started:
            for name, trial in runtime.checks(store):
                check(name, trial)
        if store is not None:
            check("commits", partial(_commits, store, request))
    return Diagnosis(all(one.ok for one in checks), checks)


def _commits(store: Location, request: Request) -> str:
    """In a folder, it is not Spark that commits a step, and `deltalake` needs more of the file system."""
    with Workspace(store, request) as workspace:
        releases = len(workspace.store.builds())
        if workspace.path:
            _commit_in(workspace.path)
    committed = ", and a step can be committed there" * bool(workspace.path)
    return f"The store opens{committed}. Releases in it: {releases}."


def _commit_in(folder: Path) -> None:
    made = [one for one in (folder, *folder.parents) if not one.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="_doctor-", dir=folder) as trial:
            Store(str(folder), LocalTables(Path(trial))).begin("trial").commit("trial", {})
    except OSError as error:
        raise KgevalError(f"{folder} cannot be written ({error.strerror}).") from None
    finally:
        with suppress(OSError):
            for one in made:
                one.rmdir()
