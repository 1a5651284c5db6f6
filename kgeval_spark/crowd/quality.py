"""The rows of the `workers` table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import mean, median
from typing import Any

from kgeval_spark.crowd.aggregation import Aggregation, tally_of
from kgeval_spark.crowd.votes import Vote


def worker_rows(
    aggregation: Aggregation, retracted: Sequence[Vote], barred: Collection[str]
) -> list[dict[str, Any]]:
    votes: dict[str, list[Vote]] = defaultdict(list)
    agreed, confirmed = defaultdict[str, list[bool]](list), defaultdict[str, list[bool]](list)
    for cast in aggregation.votes_on.values():
        for vote in cast:
            votes[vote.worker].append(vote)
            if vote.answer != "unsure" and len(cast) > 1:
                # Without the worker's own vote, which would agree with itself.
                others = tally_of([other for other in cast if other is not vote])
                for found, answer in ((agreed, others.answer), (confirmed, others.expert)):
                    if answer is not None:
                        found[vote.worker].append(answer == (vote.answer == "true"))
    gone, rows = Counter(vote.worker for vote in retracted), []
    for worker in sorted({*votes, *gone}):
        own, rates = votes[worker], aggregation.rates.get(worker, (None, None))
        times = [vote.seconds for vote in own if vote.seconds is not None]
        rows.append(
            {
                "worker": worker,
                "expert": any(vote.expert for vote in own),
                "barred": worker in barred,
                "votes": len(own),
                "unsure": sum(vote.answer == "unsure" for vote in own),
                "retracted": gone[worker],
                "compared": len(agreed[worker]),
                "agreement": float(mean(agreed[worker])) if agreed[worker] else None,
                "checked": len(confirmed[worker]),
                "expert_agreement": float(mean(confirmed[worker])) if confirmed[worker] else None,
                "right_on_true": rates[0],
                "right_on_false": rates[1],
                "median_seconds": median(times) if times else None,
            }
        )
    return rows
