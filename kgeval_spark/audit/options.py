"""Merge the options of a call with those that the audit has stored."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from kgeval_spark.errors import KgevalError
from kgeval_spark.estimation.settings import FIXED, Settings
from kgeval_spark.flags import flag_name

UNSET = ("", "none")
"""These put a stored option back to its default."""
_SAME_DESIGN = {"overall", "change", "gate", "keep"}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that are given, after checking each on its own."""
    given = {name: value for name, value in options.items() if value is not None}
    unset = {n for n, value in given.items() if isinstance(value, str) and value.strip().lower() in UNSET}
    try:
        values = {
            name: value for name, value in given.items() if name not in unset & Settings.model_fields.keys()
        }
        return Settings(**values).model_dump(include=set(given))
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            raise KgevalError(
                f"There is no option {name}. There are: {', '.join(Settings.model_fields)}."
            ) from None
        raise KgevalError(
            f"{flag_name(name)} cannot be {fault['input']}. {fault['msg'].removeprefix('Value error, ')}."
        ) from None


def merged(stored: Mapping[str, Any], options: Mapping[str, Any], started: bool, has_costs: bool) -> Settings:
    given = checked(options)
    if "rounds" in given:
        given.setdefault("size", None)  # a stored size would overrule it
    if given.get("gamma") is not None and given.get("allocation", stored.get("allocation")) != "paper":
        raise KgevalError("--gamma belongs to --allocation paper.")
    if given.get("precision"):
        given.setdefault("objective", "keep")
    if given.get("price"):
        given.setdefault("cost", "flat")
    settings = Settings(**{"cost": "given" if has_costs else "entity", **stored, **given})
    for name in FIXED if started else ():
        turns = name == "objective" and {settings.objective, stored[name]} <= _SAME_DESIGN
        was = stored.get(name, Settings.model_fields[name].default)
        if getattr(settings, name) != was and not turns:
            was = "the default" if was is None else was
            raise KgevalError(
                f"This audit began with {flag_name(name)} {was}, and cannot change it. "
                "Start another with --audit NAME."
            )
    if stored.get("budget") and settings.cost != stored["cost"] and "budget" not in given:
        raise KgevalError(
            f"The audit's budget is in the units of --cost {stored['cost']}. Give --budget too."
        )
    if given.get("cost") == "given" and not has_costs:
        raise KgevalError("--cost given needs costs. Build the release with --costs FILE.")
    if settings.aims_at_change and settings.strategy != "assisted":
        raise KgevalError(
            "--objective change, and a gate on --max-drop or --max-loss, need --strategy assisted."
        )
    if settings.objective == "gate" and settings.min_accuracy is None and not settings.aims_at_change:
        raise KgevalError("--objective gate needs --min-accuracy, --max-drop or --max-loss.")
    if settings.objective == "keep" and (settings.precision is None or settings.strategy != "assisted"):
        raise KgevalError("--objective keep needs --precision, and --strategy assisted.")
    _check_votes(settings)
    return settings


def _check_votes(settings: Settings) -> None:
    paper = settings.allocation == "paper"
    most, workers = settings.votes + bool(settings.overlap), len(settings.workers)
    faults = {
        "--price is that of one vote, so it needs --cost flat.": settings.price and settings.cost != "flat",
        f"{most} votes on one belief need as many people, and --workers names {workers}.": 0 < workers < most,
        "--allocation paper follows the gains of --strategy greedy.": paper and settings.strategy != "greedy",
        "--allocation paper sets each belief's votes. Give --overlap 0.": paper and settings.overlap,
        "--allocation paper needs --votes, the most for one belief, or else --gamma and --budget.": paper
        and not (settings.votes > 1 if settings.gamma is None else settings.budget),
    }
    for message, found in faults.items():
        if found:
            raise KgevalError(message)
