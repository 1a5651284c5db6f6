"""The limits that a build keeps to."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.flags import Flag

BLOCK_SIZE = 250_000
MAX_CAP = 100_000
MAX_RULES = 100_000
MAX_RULE_CHARS = 10_000
RULE_GROUNDINGS = 50_000_000


@dataclass(frozen=True)
class Limits:
    TITLE: ClassVar = "Limits of a build"

    max_groundings_per_head: Annotated[
        int, Flag("The most groundings kept for each rule and head; 0 keeps all.", "N")
    ] = 32
    max_groundings_per_rule: Annotated[
        int | None,
        Flag("Refuse a rule that would make more. Default: 50 million, or the beliefs if more.", "N"),
    ] = None
    max_block_size: Annotated[int, Flag("Split components that have more beliefs.", "N")] = BLOCK_SIZE

    def __post_init__(self) -> None:
        if not 0 <= self.cap <= MAX_CAP:
            raise KgevalError(f"--max-groundings-per-head must be from 0 (no cap) to {MAX_CAP:,}.")
        if self.max_groundings_per_rule is not None and self.max_groundings_per_rule < 1:
            raise KgevalError("--max-groundings-per-rule must be at least 1.")
        if self.max_block_size < 1:
            raise KgevalError("--max-block-size must be at least 1.")

    @property
    def cap(self) -> int:
        return self.max_groundings_per_head

    def of_a_rule(self, beliefs: int) -> int:
        return self.max_groundings_per_rule or max(RULE_GROUNDINGS, beliefs)


@dataclass(frozen=True)
class RuleFilter:
    TITLE: ClassVar = "Rules"

    min_rule_confidence: Annotated[float, Flag("Leave out mined rules of less confidence.", "SHARE")] = 0
    min_rule_support: Annotated[int, Flag("Leave out mined rules with fewer examples.", "N")] = 0
    top_rules: Annotated[
        int | None, Flag("Keep this many rules of each miner's file, the most confident first.", "N")
    ] = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_rule_confidence <= 1:
            raise KgevalError("--min-rule-confidence must be from 0 to 1.")
        if self.min_rule_support < 0:
            raise KgevalError("--min-rule-support must be at least 0.")
        if self.top_rules is not None and not 1 <= self.top_rules <= MAX_RULES:
            raise KgevalError(f"--top-rules must be from 1 to {MAX_RULES:,}.")
