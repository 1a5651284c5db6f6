"""Sheets whose text is awkward for a spreadsheet, for XML and for Label Studio."""

from kgeval_spark.crowd.sheets import ASK, Sheet, Task
from kgeval_spark.identity import belief_id

OBJECTS = ("=1+1", 'Zoë said "no", twice\nover', "007", "<img src=x> costs $subject", "#N/A", "-5", "@home")


def task_of(*triple, **more):
    return Task(belief_id(*triple), *triple, f"{ASK['truth']} " + " | ".join(triple), **more)


def sheet_of(size, shown=None, **more):
    shown = {"Source $page": ["https://example.org/a?b=1&c=2", "<i>wiki</i>"]} if shown is None else shown
    tasks = [task_of(f"item{i}", "has", OBJECTS[i % len(OBJECTS)], shown=shown) for i in range(size)]
    return Sheet("r1", "main", 1, tasks, **more)


def said(file):
    """What an answer file says, in its order."""
    return [(vote.belief_id, vote.worker, vote.answer) for vote in file.votes]
