"""Write reference/commands.md from the command line's own help. Usage: python docs/generate.py"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import typer

from kgeval_spark.cli.main import make_app

PAGE = Path(__file__).parent / "reference" / "commands.md"

INTRODUCTION = """\
# Commands

<!-- Written by `python docs/generate.py`. To change it, edit the commands' help and run that again. -->

This page has the same text as `kgeval COMMAND --help`. Options that several commands share are listed once,
[at the end](#shared-options). [Audit options](audit-options.md) explains the most important ones.

A command prints its result on standard output, and its progress and warnings on standard error. It exits
with 0 if it succeeds, with 2 for bad input, and with 75 if another process wrote to the store first.
"""


class Row(NamedTuple):
    group: str  # the panel that `--help` shows it in, if any
    flag: str
    usage: str
    meaning: str


def commands_under(command: Any, name: str = "kgeval") -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands_under(below, f"{name} {word}")


def is_argument(param: Any) -> bool:
    return param.param_type_name == "argument"


def row_of(param: Any) -> Row:
    meaning = " ".join((param.help or "").split())
    if is_argument(param):
        flag = usage = (param.metavar or param.name.upper()).removesuffix("...") + "..." * (param.nargs == -1)
    else:
        flag = usage = " / ".join([*param.opts, *param.secondary_opts])
        if not param.is_flag:
            usage += f" {param.metavar or 'VALUE'}"
        if param.required:
            meaning += " Required."
        elif isinstance(param.default, str | int | float) and not param.is_flag and "efault" not in meaning:
            meaning += f" Default: {param.default}."
    return Row(param.rich_help_panel or "", flag, usage, meaning.strip())


def table(rows: Iterable[Row]) -> str:
    cells = [(f"`{row.usage}`", row.meaning.replace("*", r"\*")) for row in rows]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in pair) + " |" for pair in cells]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines, ""])


def title_of(group: str) -> str:
    return group.partition(" (")[0]


def link_to(group: str, taken: list[Row], whole: list[Row]) -> str:
    anchor = "".join(c for c in title_of(group).lower() if c.isalnum() or c in " -").replace(" ", "-")
    link = f"[{title_of(group)}](#{anchor})"
    missing = [row for row in whole if row not in taken]
    if not missing:
        return link
    word, named = ("except", missing) if len(missing) < len(taken) else ("only", taken)
    return f"{link}, {word} " + ", ".join(f"`{row.flag}`" for row in named)


def reference() -> str:
    commands = dict(commands_under(typer.main.get_command(make_app())))
    rows = {name: [row_of(param) for param in command.params] for name, command in commands.items()}
    shared: dict[str, list[Row]] = {}
    for row, uses in Counter(row for own in rows.values() for row in own if row.group).items():
        if uses > 1:
            shared.setdefault(row.group, []).append(row)

    parts = [INTRODUCTION]
    for name, command in commands.items():
        arguments = [
            row_of(param).usage if param.required else f"[{row_of(param).usage}]"
            for param in command.params
            if is_argument(param)
        ]
        usage = " ".join([name, *arguments, "[OPTIONS]"])
        parts += [f"## {name}\n", f"{' '.join(command.help.split())}\n", f"    {usage}\n"]
        parts.append(table(row for row in rows[name] if row not in shared.get(row.group, ())))
        taken = {group: [row for row in whole if row in rows[name]] for group, whole in shared.items()}
        if links := [link_to(group, some, shared[group]) for group, some in taken.items() if some]:
            parts.append(f"It also takes these shared options: {'; '.join(links)}.\n")
    parts.append("## Shared options\n")
    for group, whole in shared.items():
        parts += [f"### {title_of(group)}\n", table(whole)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
