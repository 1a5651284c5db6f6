"""The settings file that can stand in for flags."""

import tomllib
from pathlib import Path
from typing import Any

import typer

from kgeval_spark.errors import InputError


def load_config(context: typer.Context, path: str | None) -> str | None:
    """Make the file's values the defaults of the flags. One file serves every command."""
    if path is None:
        return None
    try:
        settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(path, f"the settings cannot be read ({error}).") from None
    if isinstance(settings.get("spark"), bool):  # the flag, and not the table of Spark's settings
        settings["on_spark"] = settings.pop("spark")
    context.meta["spark"] = settings.pop("spark", {})
    if not isinstance(context.meta["spark"], dict):
        raise InputError(path, "spark must be a table of Spark's settings, or true or false.")
    flags = {param.name: param for param in _params_under(context.find_root().command)}
    context.default_map = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name not in flags or name == "config":
            raise InputError(path, f"there is no setting {key!r}. Settings have the names of the flags.")
        several = flags[name].multiple or flags[name].nargs == -1
        if name in ("workers", "experts", "sweep") and isinstance(value, list):
            value = ",".join(map(str, value))
        if isinstance(value, dict) or (isinstance(value, list) and not several):
            raise InputError(path, f"{key} must be {'a list' if several else 'a single value'}.")
        # As text, a value is checked as it would be on the command line.
        values = [str(one) for one in (value if isinstance(value, list) else [value])]
        context.default_map[name] = values if several else values[0]
    return path


def _params_under(command: Any) -> list[Any]:
    below = getattr(command, "commands", {}).values()
    return [*command.params, *(param for one in below for param in _params_under(one))]
