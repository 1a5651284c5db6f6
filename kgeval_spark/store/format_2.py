"""Read what format 2 wrote as today's format has it. An audit's next step then works its results out anew."""

from collections.abc import Mapping
from typing import Any

from kgeval_spark.store.details import Progress


def is_current(settings: Mapping[str, Any]) -> bool:
    return "second_look" in settings


def progress_of(**detail: Any) -> Progress:
    """Format 2 stored the default overlap as 0."""
    settings = detail["settings"]
    if not is_current(settings) and settings["overlap"] == 0:
        settings["overlap"] = None
    return Progress(**detail)


def estimate_of(row: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """Its headline ignored errors and unsure beliefs, and the right figures stood beside it."""
    if row["judged_by"] or row["accuracy"] is None:
        return row
    # It also corrected one checker's answers by the errors of other audits' checkers.
    corrected = row["corrected_accuracy"] is not None and row["votes"] > row["labels"]
    if not corrected:
        row = row | dict.fromkeys(("corrected_accuracy", "corrected_low", "corrected_high", "worker_error"))
    row = row | {"judged_by": "consensus" if corrected else "checker", "looks": row["batches"]}
    if row["low"] is None:
        return row | {"inferred_accuracy": row["accuracy"]}
    below, above = (
        0 if row[f"unsure_{end}"] is None else abs(row[end] - row[f"unsure_{end}"]) for end in ("low", "high")
    )
    accuracy, low, high = (row["corrected_" * corrected + name] for name in ("accuracy", "low", "high"))
    low, high, skipped = max(low - below, 0), min(high + above, 1), row["skipped_width"] or 0
    if row["done_reason"] == "margin" and (high - low) / 2 > progress.settings["margin"] + 1e-9:
        row |= dict.fromkeys(("done_reason", "labels_needed", "hours_needed"))
    return row | {
        **{"accuracy": accuracy, "low": low, "high": high, "unsure_low": low, "unsure_high": high},
        **({"corrected_low": low, "corrected_high": high} if corrected else {}),
        "open_below": min(below + skipped * accuracy, accuracy - low),
        "open_above": min(above + skipped * (1 - accuracy), high - accuracy),
        **{"fixed_low": low, "fixed_high": high},
        "unsure_width": below + above,
        "sampled": row["labels"],
    }


def change_holds(progress: Progress, estimate: Mapping[str, Any]) -> bool:
    """Its change since the baseline ignored the same."""
    return is_current(progress.settings) or not (estimate["worker_error"] or estimate["unsure"])
