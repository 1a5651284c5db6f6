"""The outputs of a scoring, and what each is called in its results."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import input_path
from kgeval_spark.files.text import storable
from kgeval_spark.scoring.io.sources import is_file_name
from kgeval_spark.scoring.options import MAX_OUTPUTS


def named_outputs(given: Any) -> dict[str, Any]:
    """Several come as a dictionary by name, or as a list of paths. A list of strings is one output."""
    if isinstance(given, Mapping):
        outputs = {storable(str(name)): one for name, one in given.items()}
    elif isinstance(given, list | tuple) and given and all(isinstance(one, os.PathLike) for one in given):
        outputs = named_files(given)
    else:
        outputs = {name_of(given, "output"): given}
    if not 1 <= len(outputs) <= MAX_OUTPUTS:
        raise KgevalError(
            f"From 1 to {MAX_OUTPUTS} outputs are scored together, and there are {len(outputs)}."
        )
    return outputs


def named_files(files: Sequence[Any]) -> dict[str, Any]:
    """A file goes by its name, or by its path if another has that name."""
    names, outputs = Counter(name_of(file, "") for file in files), dict[str, Any]()
    for file in files:
        name = name_of(file, "") if names[name_of(file, "")] == 1 else source_of(file, "")
        outputs[name if name not in outputs else f"{name} ({len(outputs) + 1})"] = file
    return outputs


def name_of(given: Any, otherwise: str) -> str:
    source = source_of(given, otherwise)
    return PurePath(source).name or source


def source_of(given: Any, otherwise: str) -> str:
    return storable(os.fspath(given)) if is_file_name(given) else otherwise


def address_of(given: Any) -> str | None:
    """Return what names a file from any folder."""
    return storable(os.fspath(input_path(given) or given)) if is_file_name(given) else None
