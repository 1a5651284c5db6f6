"""The inbox of a scheduled job: answer files that come in, and the job's notes on the files it has read."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kgeval_spark.commands.cycle.arrivals import finished, is_passed_over, stamp_of
from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.files.space import check_space, full_disk_refused
from kgeval_spark.files.writing import write_file
from kgeval_spark.progress import log

DONE, SET_ASIDE = "done", "set-aside"
_WATCHED_SECONDS = 24 * 3600


class Inbox:
    def __init__(self, folder: Location) -> None:
        self.path = local_folder(folder)

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Yield whether this process got the inbox to itself. The lock ends with the process."""
        lock = FileLock(self.path / ".lock", blocking=False)
        with full_disk_refused(f"The inbox {self.path}"), suppress(Timeout):
            lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def files(self) -> dict[Path, str]:
        """Return each whole file's stamp, oldest first, so that a correction follows what it corrects."""
        self._take_back_changed()
        names = [
            str(file) for file in self.path.iterdir() if file.is_file() and not is_passed_over(file.name)
        ]
        found = {Path(name): stamp for name, stamp in finished(names).items()}
        return dict(sorted(found.items(), key=lambda pair: (pair[0].stat().st_mtime, pair[0].name)))

    def put_away(self, file: Path, stamp: str, reason: str | None = None) -> Path:
        """Move a file that is taken in, or that is refused for a reason. Nothing is overwritten."""
        folder = local_folder(self.path / (DONE if reason is None else SET_ASIDE))
        places = (folder / (f"{number}" * (number > 1)) / file.name for number in count(1))
        target = next(place for place in places if not os.path.lexists(place) and not place.parent.is_file())
        watched = {str(target.relative_to(self.path)): [stamp, time.time()]}
        self.note("put_away", self.noted("put_away") | watched)
        with full_disk_refused(f"The inbox {self.path}"):
            target.parent.mkdir(exist_ok=True)
            if reason is not None:
                _reason_file(target).write_text(reason + "\n", encoding="utf-8", errors="backslashreplace")
            with suppress(FileNotFoundError):
                file.rename(target)
        return target

    def noted(self, topic: str) -> dict[str, Any]:
        return dict(self._notes().get(topic, {}))

    def note(self, topic: str, entries: dict[str, Any]) -> None:
        notes = self._notes()
        if notes.get(topic, {}) != entries:
            write_file(self.path / ".notes.json", json.dumps(notes | {topic: entries}))

    def _notes(self) -> dict[str, Any]:
        """The job can do without them."""
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads((self.path / ".notes.json").read_bytes()))
        return {}

    def _take_back_changed(self) -> None:
        """A copy from another machine may stall unseen, and then go on in the file that was moved."""
        watched = {}
        for place, (stamp, since) in self.noted("put_away").items():
            file = self.path / place
            changed = file.is_file() and stamp_of(file) != stamp
            if changed and not os.path.lexists(self.path / file.name):
                log.warning("%s has changed since it was read, so it is read again.", file)
                file.rename(self.path / file.name)
                _reason_file(file).unlink(missing_ok=True)
            elif changed or time.time() - since < _WATCHED_SECONDS:
                watched[place] = [stamp, since]
        self.note("put_away", watched)


def _reason_file(file: Path) -> Path:
    return file.with_name(f"{file.name[:50]}.reason.txt")


def local_folder(location: Location) -> Path:
    path = local_path(location)
    if path is None:
        raise KgevalError(f"{location} must be a local folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        check_space(error, f"The folder {location}")
        raise KgevalError(f"The folder {location} cannot be made ({error.strerror}).") from None
    return path
