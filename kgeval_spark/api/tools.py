"""Help with setting up a cluster."""

from kgeval_spark.files.location import Location
from kgeval_spark.results.tools import Bundle, Diagnosis, Generated
from kgeval_spark.runtime.request import Request, Spark


def generate(
    beliefs: int,
    out: Location,
    *,
    seed: int = 0,
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Generated:
    """Write a graph with hubs and a giant component: beliefs.parquet, labels.parquet and rules.psl."""
    from kgeval_spark.synthetic.large_files import write_large_graph

    return write_large_graph(beliefs, out, seed, Request.of(spark, runtime, remote).using(out))


def doctor(
    store: Location | None = None, *, spark: Spark = None, runtime: str = "auto", remote: str | None = None
) -> Diagnosis:
    """Check the runtime that a command would use, its executors' packages and the store's location."""
    from kgeval_spark.commands.cluster.doctor import diagnose

    return diagnose(store, Request.of(spark, runtime, remote).using(store))


def package(out: Location, *, spark: Spark = None) -> Bundle:
    """Put this code, its Python packages and its jars in one folder, ready for spark-submit."""
    from kgeval_spark.commands.cluster.bundle import make_bundle

    return make_bundle(out, Request.of(spark, "spark"))
