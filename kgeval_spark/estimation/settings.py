"""The settings of an audit."""

from functools import partial
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from kgeval_spark.flags import Flag

MAX_BATCH = 10_000
MAX_VOTES = 99
MAX_WORKERS = 1000
DEFAULT_OVERLAP = 0.3
StrategyName = Literal[
    "assisted",
    "greedy",
    "random",
    "twcs",
    "max-degree",
    "cascade",
    "random+inference",
    "max-degree+inference",
]
Question = Literal["truth", "evidence"]
Cost = Literal["entity", "flat", "given"]


def _names(given: object) -> object:
    """Take a list, or text with commas."""
    parts = given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        return given
    names = [part.strip() for part in parts if part.strip()]
    if not all(name.isprintable() and len(name) <= 200 for name in names):
        raise ValueError("A name may have 200 printable characters")
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError("A name comes twice")
    return names


Names = Annotated[tuple[str, ...], BeforeValidator(_names), Field(max_length=MAX_WORKERS)]


_people = partial(Flag, panel="Several workers (stored with the audit)")


class Settings(BaseModel):
    TITLE: ClassVar = "Audit options (stored with the audit; `none` unsets one)"
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    strategy: Annotated[
        StrategyName,
        Flag(
            "assisted, greedy, or a baseline: random, twcs, max-degree, cascade, random+inference or "
            "max-degree+inference.",
            "NAME",
        ),
    ] = "assisted"
    margin: Annotated[float, Flag("Stop once the interval is this narrow on each side.", "SHARE")] = Field(
        default=0.05, ge=0, lt=0.5
    )
    confidence: Annotated[float, Flag("How sure the interval is to hold the truth.", "SHARE")] = Field(
        default=0.95, ge=0.5, lt=1
    )
    max_labels: Annotated[int | None, Flag("Stop after this many labels.", "N")] = Field(default=None, ge=1)
    budget: Annotated[
        float | None, Flag("Stop after spending this much, in the units of --cost or of --price.", "AMOUNT")
    ] = Field(default=None, gt=0)
    cost: Annotated[
        Cost, Flag("What a label costs: entity (seconds), flat (one each), or given (by --costs).", "MODEL")
    ] = "entity"
    objective: Annotated[
        Literal["overall", "predicates", "change", "gate", "keep"],
        Flag("What to learn: overall, predicates, change since the last release, gate, or keep.", "AIM"),
    ] = "overall"
    min_accuracy: Annotated[float | None, Flag("The accuracy that the gate asks for.", "SHARE")] = Field(
        default=None, ge=0, le=1
    )
    max_drop: Annotated[float | None, Flag("The largest fall in accuracy that the gate allows.", "SHARE")] = (
        Field(default=None, ge=0, le=1)
    )
    max_loss: Annotated[
        float | None, Flag("The largest share of the last release's true beliefs that may be lost.", "SHARE")
    ] = Field(default=None, ge=0, le=1)
    precision: Annotated[
        float | None, Flag("The accuracy that the kept part must have, for --objective keep.", "SHARE")
    ] = Field(default=None, gt=0, le=1)
    change_margin: Annotated[float, Flag("The margin of the change, for --objective change.", "SHARE")] = (
        Field(default=0.01, gt=0, lt=0.5)
    )
    question: Annotated[
        Question,
        Flag("What checkers are asked: truth (is it true?) or evidence (does its passage say so?).", "KIND"),
    ] = "truth"
    max_age: Annotated[
        float | None, Flag("Reuse an earlier release's answer only if it is newer than this.", "DAYS")
    ] = Field(default=None, ge=0, le=100_000)
    size: Annotated[int | None, Flag("The number of beliefs in a batch. Default: set by --rounds.", "N")] = (
        Field(default=None, ge=1, le=MAX_BATCH)
    )
    rounds: Annotated[int, Flag("The number of batches to aim for, if there is no --size.", "N")] = Field(
        default=5, ge=1, le=1000
    )
    seed: Annotated[int, Flag("The seed of the random draws.", "N")] = 0
    seed_labels: Annotated[
        int | None, Flag("The number of random labels to start with. greedy takes 50.", "N")
    ] = Field(default=None, ge=0, le=MAX_BATCH)
    threshold: Annotated[float, Flag("The score from which a belief counts as inferred.", "SCORE")] = Field(
        default=0.8, gt=0.5, le=1
    )
    price: Annotated[float | None, Flag("The price of one vote, so that --budget is money.", "AMOUNT")] = (
        Field(default=None, gt=0)
    )
    workers: Annotated[
        Names, _people("Split each batch among these people, with a file for each.", "ANN,BOB")
    ] = ()
    experts: Annotated[Names, _people("The workers whose answers override those of others.", "ANN,BOB")] = ()
    votes: Annotated[int, _people("The number of people who judge each belief.", "N")] = Field(
        default=1, ge=1, le=MAX_VOTES
    )
    overlap: Annotated[
        float | None,
        _people("The share of beliefs that get one more vote. Default: 0.3 with several workers.", "SHARE"),
    ] = Field(default=None, ge=0, le=1)
    allocation: Annotated[
        Literal["equal", "paper"],
        _people("How votes are shared: equal, or paper (up to --votes, by greedy's gain).", "NAME"),
    ] = "equal"
    gamma: Annotated[
        float | None, _people("The constant of --allocation paper, in place of --votes.", "SHARE")
    ] = Field(default=None, ge=0, le=1)
    aggregator: Annotated[
        Literal["majority", "dawid-skene"],
        _people("How votes become an answer: majority or dawid-skene.", "NAME"),
    ] = "majority"
    second_look: Annotated[
        bool | None, _people("Experts judge a random part of the answers again. Default: on with --experts.")
    ] = None
    expert_price: Annotated[
        float, _people("The price of an expert's answer, counted in checkers' votes.", "N")
    ] = Field(default=5.0, gt=0, le=1000)

    @property
    def answers_last(self) -> float | None:
        """The days for which later releases reuse an answer. One on a passage goes with its release."""
        return 0 if self.question == "evidence" else self.max_age

    @property
    def has_second_look(self) -> bool:
        return bool(self.experts) if self.second_look is None else self.second_look

    @property
    def checkers(self) -> list[str]:
        """The workers who are no experts."""
        experts = {name.casefold() for name in self.experts}
        return [name for name in self.workers if name.casefold() not in experts]

    @property
    def overlaps_unasked(self) -> bool:
        """Several checkers do, unless votes or a second look already show their errors."""
        shown = self.votes > 1 or self.has_second_look or self.allocation == "paper"
        return self.overlap is None and len(self.checkers) > 1 and not shown

    @property
    def overlap_share(self) -> float:
        return DEFAULT_OVERLAP if self.overlaps_unasked else self.overlap or 0.0

    @property
    def aims_at_change(self) -> bool:
        since_last = self.max_drop is not None or self.max_loss is not None
        return self.objective == "change" or (self.objective == "gate" and since_last)


FIXED = ("strategy", "objective", "seed", "seed_labels", "threshold", "price", "max_age", "question")
"""Past draws, inferences and spending rest on these, so an audit cannot change them."""
