"""Help with setting up a cluster."""

from typing import Annotated

from kgeval_spark import commands
from kgeval_spark.commands.options import STORE
from kgeval_spark.files.location import Location
from kgeval_spark.flags import Flag, with_keywords
from kgeval_spark.results.tools import Bundle, Diagnosis, Generated
from kgeval_spark.runtime.request import Request, RuntimeOptions, Spark


@with_keywords
def generate(
    beliefs: Annotated[int, Flag("The number of beliefs.", "N")],
    out: Annotated[Location, Flag("The folder or URI to write to.", "DIR")],
    *,
    seed: Annotated[int, Flag("The same seed gives the same graph.", "N")] = 0,
    runs: RuntimeOptions,
) -> Generated:
    """Write a large graph with hubs, rules and known truth, to try a cluster on."""
    return commands.cluster.write_large_graph(beliefs, out, seed, runs.request(out))


@with_keywords
def doctor(store: Annotated[Location | None, STORE] = None, *, runs: RuntimeOptions) -> Diagnosis:
    """Check the runtime that a command would use, its executors' packages and the store's location."""
    return commands.cluster.diagnose(store, runs.request(store))


@with_keywords
def package(out: Annotated[Location, Flag("The folder to make.", "DIR")], *, spark: Spark = None) -> Bundle:
    """Put this code, its Python packages and its jars in one folder, ready for spark-submit."""
    return commands.cluster.make_bundle(out, Request.of(spark, "spark"))
