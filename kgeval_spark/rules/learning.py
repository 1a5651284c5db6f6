"""What mining looks for, and the choice among the rules that it finds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Annotated

from kgeval_spark.errors import KgevalError
from kgeval_spark.flags import Flag, flag_name
from kgeval_spark.progress import log
from kgeval_spark.rules.limits import MAX_RULE_CHARS, MAX_RULES
from kgeval_spark.rules.model import Rule

MINED_PATHS = 200_000_000
MINED_PATHS_OF_A_BELIEF = 100


@dataclass(frozen=True)
class MiningSettings:
    min_head_coverage: Annotated[
        float, Flag("The least share of a predicate's beliefs that a rule must imply.", "SHARE")
    ] = 0.01
    min_confidence: Annotated[float, Flag("The least PCA confidence that a rule needs.", "SHARE")] = 0.1
    min_support: Annotated[int, Flag("The fewest beliefs that a rule must imply.", "N")] = 2
    min_functionality: Annotated[
        float, Flag("How nearly a predicate must have one value to get a rule that says so.", "SHARE")
    ] = 0.8
    max_atoms: Annotated[int, Flag("The most atoms in a rule's body.", "1|2|3")] = 2
    top_rules: Annotated[
        int,
        Flag(
            "Keep this many rules, the most confident first.",
            "N",
            convert=lambda most: MAX_RULES if most is None else most,
        ),
    ] = MAX_RULES
    max_paths: Annotated[
        int | None,
        Flag("The most paths in one join. Default: 200 million, or 100 for each belief if more.", "N"),
    ] = None

    def __post_init__(self) -> None:
        for name in ("min_head_coverage", "min_confidence", "min_functionality"):
            self._check(name, Real, 0, 1, "a share from 0 to 1")
        self._check("min_support", Integral, 1, 10**18, "a whole number from 1 to 10^18")
        self._check("max_atoms", Integral, 1, 3, "1, 2 or 3, the atoms of the body")
        self._check("top_rules", Integral, 1, MAX_RULES, f"a whole number from 1 to {MAX_RULES:,}")
        if self.max_paths is not None:
            self._check("max_paths", Integral, 1, 10**18, "a whole number from 1 to 10^18")

    def paths_for(self, beliefs: int) -> int:
        return self.max_paths or max(MINED_PATHS, MINED_PATHS_OF_A_BELIEF * beliefs)

    def _check(self, name: str, kind: type, least: int, most: int, wanted: str) -> None:
        value = getattr(self, name)
        fits = isinstance(value, kind) and not isinstance(value, bool)
        if not (fits and least <= value <= most):
            raise KgevalError(f"{flag_name(name)} must be {wanted}, and is {value!r}.")


@dataclass(frozen=True)
class Learned:
    rule: Rule
    kind: str
    support: int
    body_size: int
    pca_body_size: int
    head_size: int

    @property
    def head_coverage(self) -> float:
        return self.support / self.head_size

    @property
    def standard_confidence(self) -> float:
        return self.support / self.body_size

    @property
    def pca_confidence(self) -> float:
        return self.support / self.pca_body_size

    def __str__(self) -> str:
        return (
            f"{self.rule}  # support {self.support}, body size {self.body_size}, "
            f"PCA body size {self.pca_body_size}, head coverage {self.head_coverage:.4g}, "
            f"standard confidence {self.standard_confidence:.4g}"
        )


@dataclass(frozen=True)
class LearnedRules:
    rules: list[Learned]
    skipped: int  # too large to count, or too long to read back
    past_top: int


def best_of(found: Iterable[Learned], settings: MiningSettings, skipped: int) -> LearnedRules:
    """Weigh each rule by its PCA confidence, and put the best first."""
    weighed = [
        replace(one, rule=replace(one.rule, weight=float(f"{one.pca_confidence:.6g}"))) for one in found
    ]
    fitting = sorted((one for one in weighed if len(f"{one}\n") <= MAX_RULE_CHARS), key=_rank)
    if too_long := len(weighed) - len(fitting):
        log.warning("%s rules were skipped, as they pass %s characters.", too_long, f"{MAX_RULE_CHARS:,}")
    if past_top := max(len(fitting) - settings.top_rules, 0):
        log.warning("%s rules past --top-rules were left out.", f"{past_top:,}")
    return LearnedRules(fitting[: settings.top_rules], skipped + too_long, past_top)


def _rank(one: Learned) -> tuple[bool, float, int, str]:
    """A predicate that is wholly functional has no groundings, until a later release breaks it."""
    idle = one.kind == "functional" and one.support == one.body_size
    return idle, -one.pca_confidence, -one.support, str(one.rule)
