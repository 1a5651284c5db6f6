"""The `keep` command. `command` chooses and checks, and `writers` has the formats."""

from kgeval_spark.commands.keep.command import keep

__all__ = ["keep"]
