"""Users' text, and tables, on a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

ROWS_SHOWN = 30


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def table_of(headings: Sequence[str], rows: Iterable[Sequence[str]], caption: str) -> Table:
    """Each row is a name and its figures."""
    table = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left")
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for name, *figures in rows:
        table.add_row(printable(name), *figures)
    return table
