"""What the cluster tools return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Generated:
    folder: str
    beliefs: int
    rules: int
    truth: float


@dataclass(frozen=True)
class Trial:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    checks: list[Trial]

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 2


@dataclass(frozen=True)
class Bundle:
    folder: str
    python: str  # the program that every machine must have
    packages: dict[str, str]
    jars: list[str]
    archive_bytes: int
    command: str
