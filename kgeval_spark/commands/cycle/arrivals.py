"""Tell the files that are whole from those that are still being copied."""

import glob
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kgeval_spark.files.location import Location, local_path
from kgeval_spark.identity import digest_of
from kgeval_spark.progress import log

QUIET_SECONDS = 2.0
_UNDER_WAY = re.compile(r".*\.(tmp|part|partial|filepart|crdownload)", re.IGNORECASE)
_WRITE_MODES = 0o3  # O_WRONLY and O_RDWR


def is_passed_over(name: str) -> bool:
    """Hidden files, Office's locks, and copies whose name says that they are under way."""
    return name.startswith((".", "~")) or bool(_UNDER_WAY.fullmatch(name))


def finished(sources: Iterable[str]) -> dict[str, str]:
    """Return the stamp of each source that stays the same for a while, and that nobody has open to write."""
    before = {source: stamp_of(source) for source in sources}
    files = {source: files_of(source) for source in before}
    if any(files.values()):
        time.sleep(QUIET_SECONDS)
    busy = _open_for_writing({file.resolve() for own in files.values() for file in own})
    found = {}
    for source, stamp in before.items():
        if stamp == stamp_of(source) and not any(
            file.resolve() in busy or (file.name != Path(source).name and _is_draft(file))
            for file in files[source]
        ):
            found[source] = stamp
        else:
            log.warning("%s is still being written, so it is left for the next run.", source)
    return found


def stamp_of(source: Location) -> str:
    """It changes when a file is written to, and not when one is moved."""
    found = []
    for file in files_of(source):
        with suppress(OSError):
            status = file.stat()
            found.append((file.name, status.st_size, status.st_mtime_ns))
    return digest_of(sorted(found))


def files_of(source: Location) -> list[Path]:
    """A source is a file, a folder or a pattern. A Delta table has none, as its commits are whole."""
    path = local_path(source)
    if path is None or (path / "_delta_log").is_dir():
        return []
    tops = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [file for top in tops for file in (top.rglob("*") if top.is_dir() else [top]) if file.is_file()]


def _is_draft(file: Path) -> bool:
    """A part of a folder that a copy, or a Spark job, has yet to give its name."""
    return bool(_UNDER_WAY.fullmatch(file.name)) or "_temporary" in file.parts


def _open_for_writing(files: set[Path]) -> set[Path]:
    """A copy may stall for longer than we wait. Linux shows the open files of this user's processes."""
    found = set()
    for process in Path("/proc").glob("[0-9]*") if files else []:
        with suppress(OSError):
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if (file := link.readlink()) in files:
                        info = (process / "fdinfo" / link.name).read_text()
                        if int(info.partition("flags:")[2].split()[0], 8) & _WRITE_MODES:
                            found.add(file)
    return found
