"""Questions about single beliefs."""

from collections.abc import Sequence

from kgeval_spark.files.location import Location
from kgeval_spark.results.explaining import Explanation, Suspects
from kgeval_spark.runtime.request import Request, Spark


def explain(
    store: Location,
    belief: str | Sequence[str],
    *,
    top: int = 10,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Explanation:
    """Return why a belief has its score and its chance of being true, and write nothing.

    `belief` is a belief_id or a triple. At most `top` groundings and `top` labels are listed.
    """
    from kgeval_spark.audit.diagnostics.explanation import check_top, explain_belief, id_of
    from kgeval_spark.audit.stored import open_audit
    from kgeval_spark.runtime.workspace import Workspace

    check_top(top)
    id_ = id_of(belief)
    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        return explain_belief(open_audit(workspace, release, audit, engine), id_, top)


def suspects(
    store: Location,
    *,
    top: int = 20,
    unlabelled: bool = False,
    release: str | None = None,
    audit: str = "main",
    engine: str = "auto",
    spark: Spark = None,
    runtime: str = "auto",
    remote: str | None = None,
) -> Suspects:
    """Return the beliefs most likely to be wrong. `unlabelled` leaves out those that people judged false."""
    from kgeval_spark.audit.diagnostics.explanation import check_top, list_suspects
    from kgeval_spark.audit.stored import open_audit
    from kgeval_spark.runtime.workspace import Workspace

    check_top(top)
    with Workspace(store, Request.of(spark, runtime, remote)) as workspace:
        return list_suspects(open_audit(workspace, release, audit, engine), top, unlabelled)
