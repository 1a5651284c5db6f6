"""What one person is given to judge. No prediction is in it, so none can reach them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from kgeval_spark.crowd.evidence import GAP, Passage
from kgeval_spark.crowd.votes import ANONYMOUS

TASK_COLUMNS = ("belief_id", "subject", "predicate", "object", "question", "answer")
ASK = {"truth": "Is this true?", "evidence": "Does the passage say this?"}
MOST_PASSAGES = 20
_EXCERPTS = 3
_NAMED = 12


@dataclass(frozen=True)
class Task:
    belief_id: str
    subject: str
    predicate: str
    object: str
    question: str  # one of ASK, and the belief as a sentence
    answer: str = ""  # only a table shows it
    names: Mapping[str, str] = field(default_factory=dict)  # of those of its terms that have one
    shown: Mapping[str, Sequence[str]] = field(default_factory=dict)  # values of the chosen extra columns
    passages: Sequence[Passage] = ()  # the best first
    links: Sequence[str] = ()  # to its sources
    is_tied: bool = False
    judged_by: Sequence[str] = ()  # those who must not answer it again

    @property
    def excerpts(self) -> Sequence[Passage]:
        """The passages that are shown unasked."""
        return self.passages[:_EXCERPTS]

    @property
    def left_out(self) -> str:
        more = len(self.passages) - MOST_PASSAGES
        return f"Passages left out, which fit it less well: {more:,}." * (more > 0)

    def evidence_texts(self) -> tuple[str, str, str]:
        """Return the excerpts, the whole passages and the links, for a format that has only plain text."""
        short = [GAP.join(one.marked(span) for span in one.excerpt) for one in self.excerpts]
        whole = [one.marked((0, len(one.text))) for one in self.passages[:MOST_PASSAGES]]
        return "\n\n".join(short), "\n\n".join([*whole, self.left_out]).strip(), "\n".join(self.links)


@dataclass(frozen=True)
class Sheet:
    release: str
    audit: str
    batch: int
    tasks: Sequence[Task]  # one subject's are together; all have the same keys in `shown`
    worker: str | None = None  # None if the batch is not split among named people
    instructions: str = ""
    store: str = ""  # tells stores apart, wherever they are copied
    received: Mapping[str, Mapping[str, datetime]] = field(default_factory=dict)
    """By belief and worker, the time of the last answer that the store has had, counted or not."""
    question: str = "truth"
    graph_has_evidence: bool = False

    @property
    def has_evidence(self) -> bool:
        """All of an audit's sheets have the same columns, as they share one Label Studio config."""
        return self.graph_has_evidence or any(task.passages for task in self.tasks)

    @property
    def is_for_ties(self) -> bool:
        return bool(self.tasks) and all(task.is_tied for task in self.tasks)

    @property
    def not_for(self) -> list[str]:
        """Those who have voted on a tie of a sheet that anyone may pick up."""
        return sorted({name for task in self.tasks if task.is_tied for name in task.judged_by})

    @property
    def not_for_note(self) -> str:
        if not self.not_for:
            return ""
        names = ", ".join(
            "Whoever gave no name" if name == ANONYMOUS else name for name in self.not_for[:_NAMED]
        )
        names += f" and {len(self.not_for) - _NAMED} more" * (len(self.not_for) > _NAMED)
        which = "these beliefs" if self.is_for_ties else "some beliefs"
        return f"Votes on {which} are tied. {names} must not answer those again, under any name."
