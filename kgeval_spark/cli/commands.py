"""Make a command from a function of `api`, whose options become its flags."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from inspect import Parameter, Signature, signature, unwrap
from typing import Annotated, Any, get_args

import typer

from kgeval_spark.cli.config import load_config
from kgeval_spark.cli.render import show
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.flags import Flag, flag_name, flag_of, options_of
from kgeval_spark.progress import log
from kgeval_spark.results.scoring import Scores
from kgeval_spark.runtime.request import RuntimeOptions

_Option = tuple[Parameter, Flag]
_CONFIG = typer.Option(
    help="A TOML file of settings. Flags win.", metavar="FILE", callback=load_config, is_eager=True
)


def _of_every_command(
    json: Annotated[bool, Flag("Print one JSON object.")] = False,
    verbose: Annotated[
        bool, Flag("Show the logs of Spark, Ivy and Sail.", panel=RuntimeOptions.TITLE)
    ] = False,
) -> None: ...


def add_command(
    app: typer.Typer, name: str, function: Callable[..., Any], adapter: Callable[..., Any] | None = None
) -> None:
    """An adapter is called in the function's place. Its options add to the function's, or replace them."""
    declared = [function, adapter or function, _of_every_command]
    options = {option.name: (option, flag) for one in declared for option, flag in _flags(one)}

    def command(context: typer.Context, config: str | None, json: bool, verbose: bool, **flags: Any) -> None:
        given = {
            name: (options[name][1].parse or (lambda text: text))(value)
            for name, value in flags.items()
            if value is not None
        }
        if verbose:
            log.setLevel(logging.DEBUG)
        result = (adapter or function)(**given, spark=context.meta.get("spark"))
        if json:
            _print_json(result)
        else:
            show(result, given)
        if code := getattr(result, "exit_code", 0):
            sys.exit(code)

    kinds = {"context": typer.Context, **{name: _annotation(*option) for name, option in options.items()}}
    kinds["config"] = Annotated[str | None, _CONFIG]
    needed = {"context", *(name for name, option in options.items() if _is_required(*option))}
    command.__annotations__ = kinds
    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(
                name,
                Parameter.KEYWORD_ONLY,
                default=Parameter.empty if name in needed else None,
                annotation=kind,
            )
            for name, kind in kinds.items()
        ]
    )
    app.command(name, help=(function.__doc__ or "").partition("\n")[0])(command)


def _flags(function: Callable[..., Any]) -> Iterator[_Option]:
    for option, title in options_of(unwrap(function)):
        if option.kind is Parameter.VAR_KEYWORD and option.name == "settings":
            for setting in signature(Settings).parameters.values():
                # As text, so that `none` can unset one.
                kind = bool if bool in _types(setting) else str
                yield from _titled(setting, Settings.TITLE, annotation=Annotated[kind | None, None])
        else:
            yield from _titled(option, title)


def _titled(option: Parameter, title: str | None, **changes: Any) -> Iterator[_Option]:
    if flag := flag_of(option):
        yield option.replace(**changes), replace(flag, panel=flag.panel or title)


def _types(option: Parameter) -> tuple[Any, ...]:
    declared = get_args(option.annotation)[0]
    return declared, *get_args(declared)


def _is_required(option: Parameter, flag: Flag) -> bool:
    return flag.required or option.default is Parameter.empty


def _annotation(option: Parameter, flag: Flag) -> Any:
    kind: Any = next((one for one in (bool, int, float) if one in _types(option)), str)
    default, text = option.default, flag.help
    if type(default) in (int, float, str) and "Default" not in text:
        text += f" Default: {default}." if isinstance(default, str) else f" Default: {default:,g}."
    kind = list[kind] if flag.repeatable else kind
    if flag.argument:
        return Annotated[kind | None, typer.Argument(help=text, metavar=flag.metavar, show_default=False)]
    name = flag.name or flag_name(option.name)
    names = f"{name}/--no-{name[2:]}" if kind is bool and default is None else name
    text += " Repeatable." * flag.repeatable
    return Annotated[
        kind | None,
        typer.Option(names, help=text, metavar=flag.metavar, rich_help_panel=flag.panel, show_default=False),
    ]


def _print_json(result: Any) -> None:
    if isinstance(result, Scores):  # its matches are as long as the input, so only --matches writes them
        values = asdict(replace(result, matches=[]))
        del values["matches"]
    else:
        values = asdict(result)
    print(json.dumps(values))
