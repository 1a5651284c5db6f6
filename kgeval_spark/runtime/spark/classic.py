"""Spark with its JVM at hand, which gives GraphFrames and Hadoop's own calls."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pyspark
from graphframes import GraphFrame
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.runtime.base import NamedTrial
from kgeval_spark.runtime.spark.files import SparkFiles
from kgeval_spark.runtime.spark.jvm import JAVAS, has_class, is_local, jars_of
from kgeval_spark.runtime.spark.runtime import SparkRuntime


class HadoopFiles(SparkFiles):
    def write(self, file: str, text: str) -> None:
        system, path = self._opened(file)
        stream = system.create(path, True)
        stream.write(text.encode())
        stream.close()

    def delete(self, folder: str) -> None:
        system, path = self._opened(folder)
        system.delete(path, True)
        if not system.listStatusIterator(path.getParent()).hasNext():
            system.delete(path.getParent(), False)

    def _opened(self, uri: str) -> tuple[Any, Any]:
        jvm: Any = self._spark._jvm
        path = jvm.org.apache.hadoop.fs.Path(uri)
        return path.getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf()), path


class ClassicRuntime(SparkRuntime):
    connect = False

    def __init__(self, spark: SparkSession) -> None:
        super().__init__(spark)
        self.on_one_machine = is_local(spark.sparkContext.master)

    def large_frames(self) -> AbstractContextManager[object]:
        """Parquet takes longer to start than a checkpoint, but large frames are read back far faster."""
        return nullcontext() if self.scratch else self.scratch_under(pyspark.SparkFiles.getRootDirectory())

    def components(self, links: DataFrame) -> DataFrame | None:
        if not self._has_graphframes:
            return None

        vertices = links.select(F.explode(F.array("src", "dst")).alias("id")).distinct()
        with self._checkpoints() as lasting:
            found = GraphFrame(vertices, links).connectedComponents(
                algorithm="two_phase", broadcastThreshold=-1, use_local_checkpoints=not lasting
            )
        names = found.groupBy("component").agg(F.min("id").alias("smallest"))
        named = found.join(names, "component", "inner")
        components = self.materialise(
            named.select(F.col("id").alias("node"), F.col("smallest").alias("component"))
        )
        found.unpersist()
        return components

    @contextmanager
    def _checkpoints(self) -> Iterator[bool]:
        """Yield whether they outlive an executor. They go to the caller's folder for them, or to ours."""
        context: Any = self.spark.sparkContext
        lasting = bool(self.scratch) and not self.on_one_machine
        if ours := lasting and not context.getCheckpointDir():
            context.setCheckpointDir(f"{self.scratch}/checkpoints")
        try:
            yield lasting
        finally:
            if ours:
                context.setCheckpointDir(None)

    @cached_property
    def files(self) -> SparkFiles:
        return HadoopFiles(self.spark)

    def checks(self, store: Location | None) -> Iterator[NamedTrial]:
        yield "java", self._java
        yield from super().checks(store)

    def check_delta(self) -> str:
        others = "and so does GraphFrames" if self._has_graphframes else "and GraphFrames is not there"
        return f"{super().check_delta()}, {others}"

    def jars(self) -> list[Path]:
        return jars_of(self.spark)

    def __str__(self) -> str:
        return f"Spark {self.spark.version} on {self.spark.sparkContext.master}"

    @cached_property
    def _has_graphframes(self) -> bool:
        return has_class(self.spark._jvm, "org.graphframes.GraphFrame")

    def _java(self) -> str:
        jvm: Any = self.spark._jvm
        version = jvm.System.getProperty("java.version")
        if re.split(r"\D", version)[0] not in JAVAS:
            raise KgevalError(
                f"This is Java {version}. Spark needs {' or '.join(JAVAS)}: set JAVA_HOME to one."
            )
        return f"Java {version}"
