"""The options of a model judge. `--help` loads this, so it imports nothing heavy."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from kgeval_spark.errors import KgevalError
from kgeval_spark.flags import Flag

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MAX_JUDGED = 500_000
MAX_CONCURRENCY = 256


@dataclass(frozen=True)
class JudgeOptions:
    TITLE: ClassVar = "The model judge"

    model: Annotated[
        str | None,
        Flag(
            f"A Hugging Face name or a folder, or a model of --endpoint. Default: {DEFAULT_MODEL}.",
            "NAME",
            convert=lambda name: name and str(name),
        ),
    ] = None
    endpoint: Annotated[
        str | None, Flag("An OpenAI-compatible server, which is sent the beliefs.", "URL")
    ] = None
    max_beliefs: Annotated[int, Flag("Of more beliefs than this, a random part is judged.", "N")] = 10_000
    concurrency: Annotated[int, Flag("The most requests to --endpoint at one time.", "N")] = 4

    def __post_init__(self) -> None:
        if not 1 <= self.max_beliefs <= MAX_JUDGED:
            raise KgevalError(f"--max-beliefs must be from 1 to {MAX_JUDGED:,}.")
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise KgevalError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
