"""Where a file or a store is: on this machine, or at a URI that only Hadoop can open."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

Location = str | os.PathLike[str]


def input_path(location: Location) -> Path | None:
    """As `local_path`, but a link to a file keeps its name: caches link `g.nt.gz` to a bare hash."""
    path, named = local_path(location), Path(location)
    if path and named.suffix and not os.fspath(location).startswith("file:/") and path.is_file():
        return named.expanduser().parent.resolve() / named.name
    return path


def local_path(location: Location) -> Path | None:
    """Return the absolute path, or None for a remote URI."""
    text = os.fspath(location)
    if text.startswith("file:/"):
        # urllib.request has this, but would slow --help. On Windows a slash stands before the drive.
        path = unquote(urlparse(text).path)
        return Path(re.sub(r"^/(?=[A-Za-z]:)", "", path) if os.name == "nt" else path)
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", text):
        return None
    return Path(text).expanduser().resolve()


def unglobbed(uri: str) -> str:
    """Spark's readers take a path as a pattern."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", uri)


def uri_of(location: Location) -> str:
    """A local path stays local, whatever the cluster's default file system is."""
    path = local_path(location)
    return file_uri(path) if path else str(location).rstrip("/")


def file_uri(path: Path) -> str:
    """Hadoop takes the characters of a path as they are, where `as_uri` would escape them."""
    return f"file:///{path.as_posix().removeprefix('/')}"


def path_of(uri: str) -> Path:
    """Undo `file_uri`. `local_path` would take a `#` or `%` in it for a URI's own."""
    return Path(uri.removeprefix("file:///" if os.name == "nt" else "file://"))
