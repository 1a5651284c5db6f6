"""Fill the page's template, and inline its style and scripts."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from kgeval_spark.crowd.evidence import GAP, Passage
from kgeval_spark.crowd.sheets import ASK, MOST_PASSAGES, Sheet, Task
from kgeval_spark.crowd.terms import ends_of
from kgeval_spark.identity import digest_of

_SCRIPTS = ("storage.js", "work.js", "clock.js", "saving.js", "view.js", "evidence.js", "page.js")


def render_page(sheet: Sheet) -> str:
    style, script = _source("page.css"), "\n".join(map(_source, _SCRIPTS))
    columns = list(sheet.tasks[0].shown) if sheet.tasks else []
    data = {
        "key": "kgeval:" + digest_of([sheet.store, *[sheet.question] * (sheet.question != "truth")]),
        "audit": digest_of([sheet.release, sheet.audit]),
        "question": ASK[sheet.question],
        "hasEvidence": sheet.has_evidence,
        "isForTies": sheet.is_for_ties,
        "received": {
            belief: [(worker, round(time.timestamp() * 1000)) for worker, time in times.items()]
            for belief, times in sheet.received.items()
        },
        "batch": sheet.batch,
        "worker": sheet.worker,
        "instructions": sheet.instructions.strip(),
        "columns": columns,
        "tasks": [_task(task, ASK[sheet.question], columns) for task in sheet.tasks],
    }
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True)
    template = environment.from_string(_source("page.html"))
    return template.render(
        sheet=sheet, ask=ASK[sheet.question], data=data, policy=policy, style=style, script=script
    )


def _task(task: Task, ask: str, columns: list[str]) -> dict[str, object]:
    """Fields are listed one by one, so that no earlier answer reaches the page."""
    triple = (task.subject, task.predicate, task.object)
    return {
        "id": task.belief_id,
        "terms": triple,
        "names": [task.names.get(term, "") for term in triple],
        "ends": [end.text for end in ends_of(triple, task.names)],
        "sentence": task.question.removeprefix(f"{ask} "),
        "shown": [list(task.shown.get(column, ())) for column in columns],
        "excerpts": [_excerpt(one) for one in task.excerpts],
        "passages": [one.pieces((0, len(one.text))) for one in task.passages[:MOST_PASSAGES]]
        * _has_more(task),
        "leftOut": task.left_out,
        "links": list(task.links),
        "judgedBy": list(task.judged_by),
    }


def _excerpt(passage: Passage) -> list[tuple[str, int | None]]:
    gap = [(GAP, None)]
    pieces = [piece for span in passage.excerpt for piece in (*gap * (span[0] > 0), *passage.pieces(span))]
    return pieces + gap * (passage.excerpt[-1][1] < len(passage.text))


def _has_more(task: Task) -> bool:
    return len(task.passages) > len(task.excerpts) or any(one.short != one.text for one in task.passages)


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
