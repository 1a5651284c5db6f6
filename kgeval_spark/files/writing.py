"""Check and replace the local files that a command writes."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.files.space import check_space


def check_writable(path: Path) -> None:
    tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()


def write_file(path: Path, content: str | bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write to. The file appears whole, or not at all."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with failures_refused(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def holds(source: Path, path: Path) -> bool:
    """A source is a file, a folder or a pattern."""
    places = (path, *path.parents)
    if source.exists():
        return any(place.exists() and place.samefile(source) for place in places)
    return any(fnmatchcase(str(place), str(source)) for place in places)


@contextmanager
def failures_refused(out: Location) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # pathlib has all three for a bad name
        check_space(error, out)
        reason = getattr(error, "strerror", None) or error
        raise KgevalError(f"{out} cannot be written ({reason}). Name another file.") from None
