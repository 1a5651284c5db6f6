"""The options that several commands share. `--help` loads this, so it imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.files.location import Location
from kgeval_spark.flags import Flag
from kgeval_spark.runtime.request import RuntimeOptions

if TYPE_CHECKING:
    from kgeval_spark.files.inputs import Input
    from kgeval_spark.release.conditions import GivenConditions

_ENGINES = ("auto", "spark", "local")


def _engine(name: str) -> str:
    if name not in _ENGINES:
        raise KgevalError(f"There is no engine {name!r}. Choose from: {', '.join(_ENGINES)}.")
    return name


def _conditions(given: "GivenConditions | None") -> "GivenConditions | None":
    """Refuse before any build what is no condition. The rest can be told only from the graph's columns."""
    for text in [given] if isinstance(given, str) else () if isinstance(given, Mapping) else given or ():
        if not (isinstance(text, str) and set(text) & set("=<>")):
            raise KgevalError(
                f"--where takes COLUMN=VALUE or a comparison, and was given {text!r}. "
                "In a shell, put a comparison in quotes, as in --where 'support>=3'."
            )
    return given


STORE = Flag("The folder or URI that holds all state.", "DIR")
KG = Flag("Beliefs: a table, RDF or JSON Lines, as a file, folder, pattern or URI.", argument=True)
StoreOption = Annotated[Location, STORE]
ReleaseOption = Annotated[str | None, Flag("The release of the graph. Default: the newest.", "NAME")]
AuditOption = Annotated[str, Flag("One of the release's audits.", "NAME")]
EngineOption = Annotated[
    str, Flag("Where the whole release is read. local is this process.", "|".join(_ENGINES), convert=_engine)
]
GoldOption = Annotated["Input", Flag("Labels that answer in place of people.", "FILE")]
DryRunOption = Annotated[bool, Flag("Show what would change, and store nothing.")]
KeepOption = Annotated[
    int | None, Flag("Keep this many releases' graphs. All answers and results stay.", "N")
]


@dataclass(frozen=True)
class AuditChoice:
    """Which audit a command reads the stored results of."""

    release: ReleaseOption = None
    audit: AuditOption = "main"
    runs: RuntimeOptions = field(default_factory=RuntimeOptions)


@dataclass(frozen=True)
class Target(AuditChoice):
    """Which audit a command works on, and where."""

    engine: EngineOption = "auto"


@dataclass(frozen=True)
class ScopeOptions:
    TITLE: ClassVar = "Scope"

    scope: Annotated["Input | None", Flag("Ask only about the beliefs that this file names.", "FILE")] = None
    where: Annotated[
        "GivenConditions | None",
        Flag(
            "Ask only about the beliefs that meet this condition, such as source=wiki or 'support>=3'.",
            "CONDITION",
            repeatable=True,
            convert=_conditions,
        ),
    ] = None


@dataclass(frozen=True)
class KnownOptions:
    TITLE: ClassVar = "Labels from outside any audit"

    known: Annotated[
        bool, Flag("No audit asked for these. They train the model and count for themselves.")
    ] = False
    random_sample: Annotated[
        bool, Flag("They are a simple random sample of the audit's scope, and count as one. Implies --known.")
    ] = False
    scoping: ScopeOptions = field(default_factory=ScopeOptions)


@dataclass(frozen=True)
class InstructionOptions:
    TITLE: ClassVar = "What checkers see (stored with the audit)"

    templates: Annotated[Location | None, Flag("A table with a sentence for each predicate.", "FILE")] = None
    show: Annotated[
        str | Sequence[str] | None, Flag("Show checkers this column of the graph.", "COLUMN", repeatable=True)
    ] = None
    instructions: Annotated[Location | None, Flag("A text file with the team's instructions.", "FILE")] = None


@dataclass(frozen=True)
class BatchOptions:
    """What a batch is drawn from, and what goes with it."""

    scoping: ScopeOptions = field(default_factory=ScopeOptions)
    telling: InstructionOptions = field(default_factory=InstructionOptions)
