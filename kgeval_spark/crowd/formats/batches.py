"""Write a batch's sheets to files, without replacing anyone's work."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from kgeval_spark.crowd.formats.label_studio import config_of, tasks_of
from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.crowd.formats.spreadsheets import csv_of
from kgeval_spark.crowd.page import render_page
from kgeval_spark.crowd.sheets import Sheet
from kgeval_spark.crowd.votes import Vote, latest_votes
from kgeval_spark.errors import InputError, KgevalError, UnsubmittedError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.writing import write_file
from kgeval_spark.progress import silenced

_TABLES = (".csv", ".xlsx")
_ENDINGS = (*_TABLES, ".html", ".json")
_MARKS = {
    # An older report has the labelling page's mark, and only its title tells them apart.
    "report": rb'(?s)<meta name="generator" content="kgeval( report"|">.*<title>(Accuracy|Scores) of )',
    "batch": rb'<meta name="generator" content="kgeval|<!-- kgeval',
}
"""Pages and Label Studio's settings hold no answers. The first mark that one has gives its kind."""


class BatchWriter:
    """Where a batch goes: one file, or one beside it for each named worker."""

    def __init__(self, out: Location, workers: Sequence[str], recorded: Sequence[Vote]) -> None:
        path = local_path(out)
        if path is None or path.suffix.lower() not in _ENDINGS or path.is_dir():
            raise KgevalError(
                f"A batch cannot be written to {out}. Name a local file that ends in {', '.join(_ENDINGS)}."
            )
        self._ending = path.suffix.lower()
        self.is_table = self._ending in _TABLES
        self._paths: dict[str | None, Path] = {None: path}
        self._paths |= {worker: path.with_stem(f"{path.stem}-{file_safe(worker)}") for worker in workers}
        if len({path.name.casefold() for path in self._paths.values()}) < len(self._paths):
            raise KgevalError("Two of --workers would get the same file name. Let them differ in a letter.")
        given = {(vote.belief_id, vote.answer) for vote in recorded}
        for file in [*self._paths.values(), *[path.with_suffix(".xml")] * (self._ending == ".json")]:
            check_free(file, given)

    def write(self, sheet: Sheet) -> list[Path]:
        path = self._paths[sheet.worker]
        if self._ending == ".html":
            return [write_file(path, render_page(sheet))]
        if self._ending == ".json":
            config = self._paths[None].with_suffix(".xml")
            return [write_file(path, tasks_of(sheet)), write_file(config, config_of(sheet))]
        sheet = replace(sheet, instructions=f"{sheet.not_for_note}\n\n{sheet.instructions}".strip())
        if self._ending == ".csv":
            return [write_file(path, csv_of(sheet))]
        from kgeval_spark.crowd.formats.excel import xlsx_of  # noqa: PLC0415 (openpyxl is slow to load)

        return [write_file(path, xlsx_of(sheet))]


def file_safe(worker: str) -> str:
    return re.sub(r"[^\w@.-]+", "_", worker)[:50]


def check_free(path: Path, given: Collection[tuple[str, str]], kind: str = "batch") -> None:
    """Refuse a file that is not ours and of that `kind`, or that holds other answers than those `given`."""
    try:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return
        if path.suffix.lower() in (".html", ".htm", ".xml"):
            with path.open("rb") as file:
                start = file.read(4096)
            found = next((name for name, mark in _MARKS.items() if re.search(mark, start)), None)
            if found != kind:
                what = f"is no {kind}" + f" but a {found}" * bool(found)
                raise KgevalError(f"{path} is in the way, and {what}. Move it, or name another file.")
            return
        with silenced():
            filled = latest_votes(read_answer_file(path).votes).values()
    except (InputError, OSError) as error:
        raise KgevalError(f"{path} is in the way, and is no readable {kind}. Move it. ({error})") from None
    if any((vote.belief_id, vote.answer) not in given for vote in filled):
        raise UnsubmittedError(str(path))
