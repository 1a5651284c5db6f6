"""The scheduled job, which reads an inbox, builds new releases and fills an outbox. Start at `job`."""

from kgeval_spark.commands.cycle.job import Job

__all__ = ["Job"]
