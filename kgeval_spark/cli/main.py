"""The `kgeval` command. A command's flags are the arguments of its Python function."""

import atexit
import gc
import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

import typer

import kgeval_spark as api
from kgeval_spark import commands
from kgeval_spark.building.options import SideTables
from kgeval_spark.cli.commands import add_command
from kgeval_spark.commands.options import STORE
from kgeval_spark.errors import ConcurrentWriteError, KgevalError
from kgeval_spark.files.space import full_disk_refused
from kgeval_spark.flags import Flag
from kgeval_spark.progress import log

_TRY_AGAIN = 75
"""EX_TEMPFAIL, which Windows does not name."""


def _build(
    store: Annotated[str | None, STORE] = None,
    dry_run: Annotated[bool, Flag("Only estimate each rule's groundings, and find its worst hub.")] = False,
    **options: Any,
) -> object:
    if dry_run:
        unused = {"release", "engine", *vars(SideTables())}
        return api.dry_run(**{name: options[name] for name in options.keys() - unused})
    if not store:
        raise KgevalError("Give --store, the folder or URI that is to hold the build.")
    return api.build(store=store, **options)


def _submit(
    files: Annotated[Sequence[str], Flag("Answer files and exports.", argument=True, repeatable=True)] = (),
    **options: Any,
) -> object:
    if not files and not options.get("close"):
        raise KgevalError("Name an answer file, or give --close.")
    return api.submit(files, **options)


def _score(
    function: Callable[..., object],
    output: list[str],
    spark: dict[str, str] | None,
    on_spark: Annotated[bool, Flag("Search on Spark's executors.", name="--spark")] = False,
    **options: Any,
) -> object:
    return function(commands.score.by_name(output), **options, spark=(spark or {}) if on_spark else None)


_COMMANDS = (
    "demo build judge next submit cancel retract status run simulate compare check keep report cycle compact "
    "mine explain suspects slices generate doctor package"
)
_ADAPTERS: dict[str, Callable[..., object]] = {"build": _build, "submit": _submit}


def make_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        help="Estimate the accuracy of a knowledge graph from the fewest human labels.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [only] if only else _COMMANDS.split():
        add_command(app, name, getattr(api, "next_batch" if name == "next" else name), _ADAPTERS.get(name))
    scoring = typer.Typer(
        help="Score extracted terms, classes or triples against a gold standard.", no_args_is_help=True
    )
    for kind in () if only else ("terms", "classes", "triples"):
        function = getattr(api, f"score_{kind}")
        add_command(scoring, kind, function, partial(_score, function))
    app.add_typer(scoring, name="score")
    return app


def main(args: Sequence[str] | None = None) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    args = sys.argv[1:] if args is None else args
    # A round is a second's work, of which collecting among the libraries' objects would take a fifth.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A scheduler ends a job so, and its temporary files must still be deleted.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with _progress_shown(), full_disk_refused("A file"):
            _ready_for(args)(args, prog_name="kgeval")
    except KgevalError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(_TRY_AGAIN if isinstance(error, ConcurrentWriteError) else 2)


def _ready_for(args: Sequence[str]) -> typer.Typer:
    """Load no more than it needs for a command that people wait on in every round."""
    if not args or args[0] not in ("next", "submit", "status") or "--help" in args:
        return make_app()
    from kgeval_spark.pandas_import import put_off_pandas  # noqa: PLC0415 - --help needs no Arrow

    put_off_pandas()
    # A settings file's keys are checked against every command's flags.
    return make_app(None if any(word.startswith("--config") for word in args) else args[0])


@contextmanager
def _progress_shown() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
