"""The `package` command: this code, its Python packages and its jars, in one folder for spark-submit."""

import re
import shlex
import shutil
import sys
import tarfile
import tempfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location, local_path
from kgeval_spark.inference.runner import compile_kernels
from kgeval_spark.progress import log
from kgeval_spark.results.tools import Bundle
from kgeval_spark.runtime.request import Request
from kgeval_spark.runtime.spark.jvm import SPARE_DELTA, SPEED_SETTINGS
from kgeval_spark.runtime.versions import line_of

_OWN = "kgeval-spark"
_LEFT_OUT = {"pyspark", "py4j", "pysail"}
"""The cluster has the first two, and no use for the embedded runtime."""
_DELTA_JAR = re.compile(r"(io\.delta_|delta-|io\.unitycatalog_|unitycatalog-)")
_SUBMIT = ("spark-submit", "--load-spark-defaults", "--properties-file")
"""A properties file alone would replace the cluster's own settings."""
_FOLDER = "kgeval-environment"
_SPARE = "spare-delta"
_JOB = f'''\
"""Any kgeval command under spark-submit. Written by `kgeval package`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # The packages are beside this file, or in cluster mode in the working folder.
    packages = Path(__file__).resolve().parent / "{_FOLDER}"
    packages = packages if packages.exists() else Path.cwd() / "{_FOLDER}"
    sys.path.insert(0, str(packages))
    os.environ["{SPARE_DELTA}"] = str(packages / "{_SPARE}")
    from kgeval_spark.cli.main import main

    main()
'''


def make_bundle(out: Location, request: Request) -> Bundle:
    folder = local_path(out)
    if folder is None:
        raise KgevalError("The bundle is made in a local folder. Copy it to the cluster afterwards.")
    if folder.exists() and not (folder.is_dir() and _is_bundle_or_empty(folder)):
        raise KgevalError(f"{out} holds other files. Name a new folder.")
    with request.opened() as runtime:
        jars, line = runtime.jars(), line_of(runtime.spark.version)
    # Two Deltas break a session, so these jars stay out of the settings. The job loads them if it finds none.
    places = {
        jar: Path(f"{_FOLDER}/{_SPARE}/{line}" if _DELTA_JAR.match(jar.name) else "jars", jar.name)
        for jar in jars
    }
    python = "python{}.{}".format(*sys.version_info)
    settings = SPEED_SETTINGS | {
        "spark.jars": ",".join((folder / to).as_uri() for to in places.values() if to.parts[0] == "jars"),
        "spark.archives": f"{(folder / f'{_FOLDER}.tar.gz').as_uri()}#{_FOLDER}",
        "spark.executorEnv.PYTHONPATH": _FOLDER,
        "spark.pyspark.python": python,
        "spark.log.level": "WARN",
    }
    compile_kernels()  # executors with the same processor then need not
    needed = _needed()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "bundle")
            _fill(draft, needed, places, settings)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            draft.rename(folder)
    except OSError as error:
        raise KgevalError(f"The bundle cannot be written to {out} ({error}).") from None
    return Bundle(
        folder=str(folder),
        python=python,
        packages={found.name: found.version for found in needed},
        jars=[jar.name for jar in jars],
        archive_bytes=(folder / f"{_FOLDER}.tar.gz").stat().st_size,
        command=shlex.join([*_SUBMIT, str(folder / "spark.conf"), str(folder / "job.py")]),
    )


def _is_bundle_or_empty(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir()}
    return not names or names == {_FOLDER, f"{_FOLDER}.tar.gz", "jars", "job.py", "spark.conf"}


def _needed() -> list[Distribution]:
    """This package and all that it requires, as installed here."""
    found: dict[str, Distribution] = {}
    waiting = [Requirement(_OWN)]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if name not in _LEFT_OUT and (name not in found or wanted.extras):
            found[name] = distribution(name)
            waiting += [
                other
                for other in map(Requirement, found[name].requires or ())
                if not other.marker or any(other.marker.evaluate({"extra": e}) for e in wanted.extras or [""])
            ]
    return [found[name] for name in sorted(found)]


def _fill(folder: Path, needed: list[Distribution], jars: dict[Path, Path], settings: dict[str, str]) -> None:
    log.info("Copying %d packages and %d jars", len(needed), len(jars))
    environment = folder / _FOLDER
    # An editable install lists no source files, so the code is taken from where it was imported.
    shutil.copytree(Path(__file__).parents[2], environment / "kgeval_spark")
    for package in needed:
        for file in package.files or ():
            wanted = package.name != _OWN or file.parts[0].endswith(".dist-info")
            if wanted and file.parts[0] != ".." and (source := Path(str(file.locate()))).is_file():
                (environment / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, environment / file)
    (folder / "jars").mkdir()
    for jar, place in jars.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(jar, folder / place)
    log.info("Packing the archive")
    with tarfile.open(folder / f"{_FOLDER}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(environment, ".")
    (folder / "job.py").write_text(_JOB)
    (folder / "spark.conf").write_text(
        "".join(f"{key} {value}\n" for key, value in settings.items() if value)
    )
