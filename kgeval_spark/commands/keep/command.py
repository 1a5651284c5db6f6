"""Write the certified part of a release, and the rest."""

import os
from pathlib import Path, PurePath

from kgeval_spark.audit.outputs.dashboards import writing
from kgeval_spark.audit.refresh import refresh_audits
from kgeval_spark.audit.state import read_status
from kgeval_spark.audit.steps import refresh
from kgeval_spark.audit.stored import StoredAudit
from kgeval_spark.commands.keep.writers import WRITERS
from kgeval_spark.commands.options import Target
from kgeval_spark.crowd.formats.reading import check_no_answers
from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.strategies.keep import Keep
from kgeval_spark.files.location import Location, local_path, uri_of
from kgeval_spark.files.writing import holds
from kgeval_spark.release.parts import KeptRows
from kgeval_spark.release.release import Release
from kgeval_spark.results.keeping import Kept
from kgeval_spark.results.wording import command_on, keep_advice

_AT_A_URI = {
    ".parquet": ("parquet", "errorifexists"),
    ".delta": ("delta", "overwrite"),
    "": ("delta", "overwrite"),
}


def keep(
    store: Location, out: Location, dropped: Location | None, precision: float | None, target: Target
) -> Kept:
    outs = {True: out} | ({} if dropped is None else {False: dropped})
    _check_places(store, list(outs.values()))
    with writing(store, target.runs.request(*outs.values())) as workspace:
        release = Release(workspace, target.release, target.engine)
        read_status(release.store, release.name, target.audit)  # refuses an unknown audit
        asked = {} if precision is None else {"objective": "keep", "precision": precision}
        audit = StoredAudit(release, target.audit, asked)
        if not (
            isinstance(strategy := audit.loop.strategy, Keep) and (audit.progress.closed or audit.certificate)
        ):
            start = command_on(
                target.release,
                target.audit,
                "next",
                "--objective",
                "keep",
                "--precision",
                str(precision or 0.9),
            )
            raise KgevalError(
                f"No part has been audited to be kept. Begin with {start}, and submit the answers."
            )
        refresh(audit, whole=True)
        refresh_audits(release)
        found = strategy.selection(audit.observed(audit.progress.closed))
        if found.chosen:
            parts = KeptRows(release, audit.scope, found)
            _check_not_the_graph(list(outs.values()), parts)
            for kept, place in outs.items():
                _write(parts, kept, place)
        now = read_status(release.store, release.name, target.audit)
    assert now.keep
    return Kept(
        now.release,
        now.audit,
        now.keep.kept,
        release.build.detail.beliefs - now.keep.kept,
        now.keep.precision,
        now.keep.low,
        now.keep.wanted,
        now.confidence,
        now.done,
        keep_advice(now, target.release),
        *(os.fspath(place) if found.chosen and place is not None else None for place in (out, dropped)),
    )


def _ending(place: Location) -> str:
    path = local_path(place)
    return "" if path and (path / "_delta_log").is_dir() else PurePath(place).suffix.lower()


def _write(parts: KeptRows, kept: bool, place: Location) -> None:
    if path := local_path(place):
        WRITERS[_ending(place)](path, parts.batches(kept))
    else:
        format, mode = _AT_A_URI[_ending(place)]
        parts.rows(kept).toDF(*parts.columns).write.save(uri_of(place), format, mode, overwriteSchema="true")


def _check_places(store: Location, places: list[Location]) -> None:
    if len(set(map(uri_of, places))) < len(places):
        raise KgevalError("--out and --dropped must differ.")
    for place in places:
        path, ending = local_path(place), _ending(place)
        if ending not in (WRITERS if path else _AT_A_URI):
            raise KgevalError(
                f"{place} must end in .parquet or .delta or, if it is local, in .csv, .tsv or .nt."
            )
        if ending in ("", ".delta") and f"{uri_of(place)}/".startswith(f"{uri_of(store).rstrip('/')}/"):
            raise KgevalError(
                f"A Delta table cannot be written inside the store. Name another place than {place}."
            )
        if path and path.exists():
            is_table = path.is_dir() and ((path / "_delta_log").is_dir() or not any(path.iterdir()))
            if not (is_table if ending in ("", ".delta") else path.is_file()):
                raise KgevalError(f"{place} holds something else. Name another place.")
            if path.is_file():
                check_no_answers(path)


def _check_not_the_graph(places: list[Location], parts: KeptRows) -> None:
    """The build may have run in another folder, so a relative source is known by its name."""
    there = [path for path in map(local_path, places) if path and path.exists()]
    for source in parts.source_files() if there else ():
        for path in there:
            same_name = not Path(source).is_absolute() and PurePath(source).name == path.name
            if same_name or ((local := local_path(source)) and local.exists() and holds(path, local)):
                raise KgevalError(f"{path} is the graph that this release was built from. Name another file.")
