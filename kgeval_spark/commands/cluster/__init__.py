"""Before a long job: `doctor` checks the set-up, `bundle` packs the code, `generate` makes data."""

from kgeval_spark.commands.cluster.bundle import make_bundle
from kgeval_spark.commands.cluster.doctor import diagnose
from kgeval_spark.commands.cluster.generate import write_large_graph

__all__ = ["diagnose", "make_bundle", "write_large_graph"]
