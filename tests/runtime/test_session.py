"""Who fetches the jars. The start is replaced, as a real fetch takes half a minute and the network."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from kgeval_spark.runtime.spark import jvm


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """The settings of each start."""
    seen, jar = [], tmp_path / "delta.jar"
    jar.touch()

    def start(conf):
        seen.append(conf)
        time.sleep(0.3)
        return SimpleNamespace(conf={"spark.jars": jar.as_uri()})

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(jvm, "java_program", lambda: "java")
    monkeypatch.setattr(jvm, "_start", start)
    return seen


def test_of_first_starts_together_one_fetches_and_the_others_use_its_jars(starts, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(jvm.start_spark, [{}] * 3))
    assert ["spark.jars.packages" in conf for conf in starts] == [True, False, False]
    assert starts[2]["spark.jars"] == (tmp_path / "delta.jar").as_uri()


def test_a_cache_that_cannot_be_written_stops_no_start(starts, tmp_path):
    (tmp_path / "cache").touch()
    jvm.start_spark({})
    assert "spark.jars.packages" in starts[0]
