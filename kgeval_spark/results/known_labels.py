"""What the terminal and the report say of labels that were made outside the audit."""

from collections.abc import Iterator

from kgeval_spark.results.auditing import Status
from kgeval_spark.results.wording import Caveat, command_on, counted, percent


def certain_accuracy(now: Status) -> str | None:
    """Say what the labels show where they give no estimate."""
    if now.accuracy is not None or not now.known_true + now.known_false:
        return None
    least, most = percent(now.known_true / now.beliefs), percent(1 - now.known_false / now.beliefs)
    labels = f"{now.known_true:,} true and {now.known_false:,} false"
    return f"between {least} and {most}, by the known labels alone ({labels})"


def known_caveats(now: Status, release: str | None = None) -> Iterator[Caveat]:
    if now.unmatched:
        yield "Left out", f"The release lacks {counted(now.unmatched, 'belief')} of those in the files."
    if now.declared:
        sample = counted(now.declared, "belief")
        yield "Declared", f"The figures take {sample} from outside the audit as a simple random sample."
    elif certain_accuracy(now) and not (now.batches or now.open_batch):
        yield (
            "Known",
            "These labels train the model and count for themselves. An estimate needs a random batch, which "
            f"{command_on(release, now.audit, 'next')} draws.",
        )
