"""The tables of a store. They are a released format: see docs/reference/store.md before changing one."""

import pyarrow as pa

from kgeval_spark.store.score_schemas import SCORE_SCHEMAS

FORMAT_VERSION = 3

_TEXT, _LONG, _INT, _REAL, _FLAG = pa.string(), pa.int64(), pa.int32(), pa.float64(), pa.bool_()
_TIME = pa.timestamp("us", tz="UTC")
_SOURCES = pa.list_(pa.struct([("source", _TEXT), ("columns", pa.map_(_TEXT, _TEXT))]))


def _of_release(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"release": _TEXT, **columns, "attempt_id": _TEXT})


def _of_audit(**columns: pa.DataType) -> pa.Schema:
    return _of_release(audit=_TEXT, **columns)


SCHEMAS = {
    **SCORE_SCHEMAS,
    "steps": _of_audit(step=_LONG, kind=_TEXT, detail=_TEXT, completed_at=_TIME, format_version=_INT),
    "beliefs": _of_release(
        belief_id=_TEXT, node=_LONG, subject=_TEXT, predicate=_TEXT, object=_TEXT, sources=_SOURCES
    ),
    "features": _of_release(
        node=_LONG,
        predicate_id=_INT,
        subject_key=_LONG,
        subject_rank=_INT,
        subject_size=_INT,
        component=_LONG,
        block_id=_INT,
        degree=_LONG,
        cost=_REAL,
        signals=pa.list_(_REAL),
        features=pa.list_(_INT),
    ),
    "predicates": _of_release(predicate_id=_INT, predicate=_TEXT, beliefs=_LONG),
    "changes": _of_release(previous=_TEXT, predicate=_TEXT, kept=_LONG, added=_LONG, removed=_LONG),
    "rejected": _of_release(source=_TEXT, line=_LONG, cause=_TEXT, row=_TEXT),
    "names": _of_release(term=_TEXT, name=_TEXT),
    "groups": _of_release(group_id=_INT, group_column=_TEXT, group_value=_TEXT, beliefs=_LONG),
    "group_members": _of_release(group_id=_INT, node=_LONG),
    "rules": _of_release(
        rule_id=_INT,
        rule=_TEXT,
        weight=_REAL,
        groundings=_LONG,
        uncapped_groundings=_LONG,
        never_fires=_TEXT,
        plan=_TEXT,  # digests how it was grounded
        # These are null in a build's rows.
        audit=_TEXT,
        labelled_groundings=_LONG,
        satisfied_groundings=_LONG,
        labelled_heads=_LONG,
        agreeing_heads=_LONG,
        agreement=_REAL,
        learned_weight=_REAL,
    ),
    "groundings": _of_release(
        grounding_id=_LONG, rule_id=_INT, weight=_REAL, scale=_REAL, anchor=_LONG, nodes=pa.list_(_LONG)
    ),
    "ecg_edges": _of_release(grounding_id=_LONG, belief_id=_TEXT, role=_TEXT, negated=_FLAG),
    "blocks": _of_release(
        block_id=_INT, owned=pa.list_(_LONG), boundary=pa.list_(_LONG), groundings=_LONG, arrays=pa.binary()
    ),
    "verdicts": _of_release(
        model=_TEXT,
        belief_id=_TEXT,
        wording=_TEXT,
        evidence=_TEXT,
        over_contradiction=_REAL,
        over_neutral=_REAL,
    ),
    "judge_signals": _of_release(node=_LONG, log_odds=_REAL, features=pa.list_(_INT)),
    "judge_estimates": _of_audit(
        model=_TEXT,
        beliefs=_LONG,
        compared=_LONG,
        agreement=_REAL,
        auc=_REAL,
        saving=_REAL,
        unhelpful=pa.list_(_TEXT),
    ),
    "samples": _of_release(arrays=pa.binary()),
    "scopes": _of_audit(node=_LONG),
    "answers": _of_audit(
        belief_id=_TEXT,
        worker=_TEXT,
        answer=_TEXT,
        answered_at=_TIME,
        source=_TEXT,
        seconds=_REAL,
        expert=_FLAG,
        question=_TEXT,  # null in format 2, which asked only for the truth
    ),
    "retractions": _of_audit(answer_attempt_id=_TEXT, belief_id=_TEXT, worker=_TEXT, retracted=_FLAG),
    "extra_votes": _of_audit(
        batch=_INT,
        belief_id=_TEXT,
        node=_LONG,
        subject_key=_LONG,
        cost=_REAL,
        reason=_TEXT,
        votes=_INT,
        tied_votes=_INT,
    ),
    "briefings": _of_audit(templates=_TEXT, shown=pa.list_(_TEXT), instructions=_TEXT),
    "workers": _of_audit(
        worker=_TEXT,
        expert=_FLAG,
        barred=_FLAG,
        votes=_LONG,
        unsure=_LONG,
        retracted=_LONG,
        compared=_LONG,
        agreement=_REAL,
        checked=_LONG,
        expert_agreement=_REAL,
        right_on_true=_REAL,
        right_on_false=_REAL,
        median_seconds=_REAL,
    ),
    "draws": _of_audit(
        batch=_INT,
        position=_INT,
        belief_id=_TEXT,
        subject=_TEXT,
        predicate=_TEXT,
        object=_TEXT,
        node=_LONG,
        subject_key=_LONG,
        cost=_REAL,
        role=_TEXT,
        unit=_INT,
        chance=_REAL,
        chance_within=_REAL,
        prediction=_REAL,
        predicted_rest=_REAL,
        weight=_REAL,
        votes=_INT,
        gain=_REAL,
        frame_variance=_REAL,
    ),
    "scores": _of_audit(block_id=_INT, digest=_TEXT, node=_LONG, score=_REAL, fixed_at=_INT),
    "memos": _of_audit(memo_id=_TEXT, kind=_TEXT, number=_INT, arrays=pa.binary()),
    "estimates": _of_audit(
        batches=_INT,
        beliefs=_LONG,
        accuracy=_REAL,
        low=_REAL,
        high=_REAL,
        inferred=_REAL,
        labels=_LONG,
        reused=_LONG,
        unsure=_LONG,
        skipped=_LONG,
        hours=_REAL,
        spent=_REAL,
        done_reason=_TEXT,
        labels_needed=_LONG,
        hours_needed=_REAL,
        votes=_LONG,
        tied=_LONG,
        provisional=_FLAG,
        provisional_accuracy=_REAL,
        provisional_low=_REAL,
        provisional_high=_REAL,
        corrected_accuracy=_REAL,
        corrected_low=_REAL,
        corrected_high=_REAL,
        worker_error=_REAL,
        error_bound=_REAL,
        unsure_share=_REAL,
        unsure_low=_REAL,
        unsure_high=_REAL,
        skipped_share=_REAL,
        skipped_width=_REAL,
        measured_hours=_REAL,
        estimator=_TEXT,
        baseline=_TEXT,
        judged_by=_TEXT,
        expert_labels=_LONG,
        second_look_cost=_REAL,
        known_true=_LONG,
        known_false=_LONG,
        declared=_LONG,
        inferred_accuracy=_REAL,
        # What a gate needs to widen the interval of a fixed sample.
        fixed_low=_REAL,
        fixed_high=_REAL,
        open_below=_REAL,
        open_above=_REAL,
        unsure_width=_REAL,
        sampled=_LONG,
        looks=_INT,
    ),
    "change_estimates": _of_audit(
        baseline=_TEXT,
        predicate=_TEXT,  # null for the whole
        kept=_LONG,
        added=_LONG,
        removed=_LONG,
        change=_REAL,
        low=_REAL,
        high=_REAL,
        own_error=_REAL,
        shared_error=_REAL,
        below=_REAL,
        above=_REAL,
        open_below=_REAL,
        open_above=_REAL,
    ),
    "keep_estimates": _of_audit(
        beliefs=_LONG,
        unasked=_LONG,
        precision=_REAL,
        low=_REAL,
        high=_REAL,
        chosen=_FLAG,
        within_reach=_FLAG,
        # What a release that is made of the chosen part takes over.
        digest=_LONG,
        fixed_low=_REAL,
        fixed_high=_REAL,
        open_below=_REAL,
        open_above=_REAL,
        unsure_width=_REAL,
        sampled=_LONG,
        looks=_INT,
    ),
    "turnovers": _of_release(
        **dict.fromkeys(("earlier", "later", "audit_name"), _TEXT),
        **{f"true_{side}{end}": _LONG for side in ("gained", "lost") for end in ("", "_low", "_high")},
        **dict.fromkeys(("loss", "loss_low", "loss_high"), _REAL),
    ),
    "pools": _of_audit(nodes=pa.list_(_LONG), weights=pa.list_(_REAL), lean=pa.list_(_REAL)),
    "predicate_estimates": _of_audit(
        predicate=_TEXT,
        beliefs=_LONG,
        labels=_LONG,
        accuracy=_REAL,
        low=_REAL,
        high=_REAL,
        inferred=_REAL,
        inferred_accuracy=_REAL,
    ),
    "suspects": _of_audit(
        rank=_INT,
        belief_id=_TEXT,
        subject=_TEXT,
        predicate=_TEXT,
        object=_TEXT,
        chance_false=_REAL,
        score=_REAL,
        label=_TEXT,
        cause=_TEXT,
        reason=_TEXT,
        rule_id=_INT,
        other_belief_id=_TEXT,
    ),
    "slices": _of_audit(
        rank=_INT,
        condition=_TEXT,
        where_arguments=pa.list_(_TEXT),
        beliefs=_LONG,
        labels=_LONG,
        accuracy=_REAL,
        low=_REAL,
        high=_REAL,
        graph_share=_REAL,
        error_share=_REAL,
        examples=pa.list_(pa.struct(dict.fromkeys(("belief_id", "subject", "predicate", "object"), _TEXT))),
    ),
    "group_estimates": _of_audit(
        group_column=_TEXT,
        group_value=_TEXT,
        beliefs=_LONG,
        labels=_LONG,
        accuracy=_REAL,
        low=_REAL,
        high=_REAL,
    ),
}


def _view(*taken: tuple[str, str], **columns: pa.DataType) -> pa.Schema:
    """Each pair names a table and some of its columns."""
    borrowed = {name: SCHEMAS[table].field(name).type for table, names in taken for name in names.split()}
    return pa.schema(
        {"release": _TEXT, "release_number": _INT, "audit": _TEXT, **columns, **borrowed, "as_of_step": _LONG}
    )


_RESULT = ("estimates", "accuracy low high labels reused votes hours measured_hours spent")
VIEWS = {
    "bi_releases": _view(
        _RESULT,
        ("estimates", "beliefs batches unsure skipped done_reason labels_needed hours_needed provisional"),
        ("estimates", "corrected_accuracy corrected_low corrected_high estimator baseline"),
        ("estimates", "judged_by expert_labels"),
        ("changes", "previous kept added removed"),
        state=_TEXT,
        newest=_FLAG,
        built_at=_TIME,
        updated_at=_TIME,
        strategy=_TEXT,
        margin=_REAL,
        confidence=_REAL,
        open_batch=_INT,
        waiting=_LONG,
        change=_REAL,
        change_low=_REAL,
        change_high=_REAL,
    ),
    "bi_breakdowns": _view(
        ("group_estimates", "beliefs labels accuracy low high"),
        ("changes", "kept added removed"),
        kind=_TEXT,
        group_column=_TEXT,
        name=_TEXT,
        change=_REAL,
        change_low=_REAL,
        change_high=_REAL,
    ),
    "bi_rounds": _view(_RESULT, round=_INT, closed_at=_TIME),
    "bi_costs": _view(
        round=_INT, closed_at=_TIME, labels=_LONG, votes=_LONG, hours=_REAL, spent=_REAL, spent_unit=_TEXT
    ),
    "bi_suspects": _view(("suspects", " ".join(SCHEMAS["suspects"].names[2:-1]))),
    "bi_slices": _view(
        ("slices", "rank condition beliefs labels accuracy low high graph_share error_share"),
        where_arguments=_TEXT,
        examples=_TEXT,
    ),
    "bi_workers": _view(("workers", " ".join(SCHEMAS["workers"].names[2:-1]))),
}
"""Copies of the current results for dashboards. Each is replaced whole, and can be made again."""
SCHEMAS |= VIEWS

GRAPH_TABLES = (
    "beliefs",
    "features",
    "groundings",
    "ecg_edges",
    "blocks",
    "rejected",
    "names",
    "group_members",
)
"""Written by Spark during a build."""
SAMPLE_COPIES = {
    "beliefs": ("sample_beliefs", "node", "belief_id"),
    "names": ("sample_names", "term", "name"),
    "group_members": ("sample_members", "node", "group_id"),
}
"""Where a working sample keeps its rows of a table, their key, and a column that is null for no row."""
SCHEMAS |= {copy: SCHEMAS[table] for table, (copy, _, _) in SAMPLE_COPIES.items()}
SAMPLE_TABLES = ("samples", *(copy for copy, _, _ in SAMPLE_COPIES.values()))
PARTITIONED = (*GRAPH_TABLES, *SAMPLE_TABLES, "scopes", "judge_signals")
"""These are large, so each attempt has a folder of its own."""


def partitioning(table: str) -> list[str]:
    return ["attempt_id"] if table in PARTITIONED else []
