"""What a build makes of a graph's bad rows, extra columns and labels."""

import gzip
import json

import numpy as np
import pytest
from helpers import TRIPLE, one_round, stored, write_table

import kgeval_spark as kg
from kgeval_spark.audit.loop import Loop
from kgeval_spark.audit.simulation.crowd import SimulatedCrowd
from kgeval_spark.audit.simulation.simulator import finish
from kgeval_spark.cli.main import main
from kgeval_spark.estimation.estimators.domains import estimate_domain, sample_of
from kgeval_spark.estimation.observations import Observations
from kgeval_spark.estimation.response_error.response import Response
from kgeval_spark.estimation.settings import Settings
from kgeval_spark.files.reading import Reading, terms
from kgeval_spark.graph.io.graph import open_graph, read_graph
from kgeval_spark.hashing import nodes_of
from kgeval_spark.release.release import Release
from kgeval_spark.runtime.workspace import Workspace

LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
MESSY = f"""Head\tRelation\tTail\tSite\tProbability
Q1\tP1\tQ2\tweb\t0.5
Q1\tP1\tQ2\twiki\t0.9
Q2\tP1\tQ3\tweb\tNA
Q3\tP1\tQ1\twiki\t0.1
Q3\tP1\tQ4\twiki\thigh
Q3\tP1\t\twiki\t1
Q3\tP1\tQ4\tQ5\twiki\t1
Q1\t{LABEL}\t"Köln"@de\tweb\t1
Q1\t{LABEL}\t"\\"Cologne\\""@en-gb\tweb\t1
Q1\t{LABEL}\tColonia\tweb\t1
Q2\t{LABEL}\tReplaced\tweb\t1
"""


def test_a_messy_graph_gets_to_a_readable_batch(spark, tmp_path, capsys):
    (graph := tmp_path / "graph.tsv").write_text(MESSY)
    (names := tmp_path / "names.txt").write_text("Q2\tBonn, Germany\nP1\tis near\n")
    signals = write_table(tmp_path / "signals.csv", (*TRIPLE, "model"), [("Q2", "P1", "Q3", 7)])
    store = tmp_path / "store"
    with pytest.raises(kg.InputError, match=r"line 7: .* is empty.* 2 rows are bad; next are line 8"):
        kg.build(graph, store)
    flags = ["build", graph, "--store", store, "--names", names, "--signals", signals, "--set-aside-bad-rows"]
    flags += [
        "--exclude-predicate",
        "http://www.w3.org/*",
        "--signal-column",
        "probability",
        "--group-by",
        "Site",
    ]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, flags)))
    assert "11 rows read = 3 kept + 1 duplicate + 3 rejected + 4 excluded" in capsys.readouterr().out

    rejected = sorted((row["line"], row["cause"][:18], row["row"]) for row in stored(store, "rejected"))
    assert [row[:2] for row in rejected] == [
        (6, "probability is 'hi"),
        (7, "the subject, predi"),
        (8, "the row has 6 fiel"),
    ]
    assert [row[2] for row in rejected] == MESSY.splitlines()[5:8]
    subjects = {row["node"]: row["subject"] for row in stored(store, "beliefs")}
    found = {subjects[row["node"]]: row["signals"] for row in stored(store, "features")}
    assert found == {"Q1": [0.9, None], "Q2": [None, 7], "Q3": [0.1, None]}
    assert [(g.value, g.beliefs, g.accuracy) for g in kg.status(store).groups] == [
        ("web", 2, None),
        ("wiki", 2, None),
    ]

    truth = {row["belief_id"]: row["subject"] != "Q3" for row in stored(store, "beliefs")}
    rows, status = one_round(store, truth)
    assert {row["subject"]: row["question"].removeprefix("Is this true? ") for row in rows} == {
        "Q1": '"Cologne" is near Bonn, Germany.',
        "Q2": "Bonn, Germany is near Q3.",
        "Q3": 'Q3 is near "Cologne".',
    }
    assert [(g.column, g.value, g.labels, g.accuracy) for g in status.groups] == [
        ("site", "web", 2, 1),
        ("site", "wiki", 2, 0.5),
    ]
    kg.next_batch(store, audit="part", where={"subject": ["Q2", "Q3"]}, engine="spark", spark=spark)
    assert [(g.beliefs, g.accuracy) for g in kg.status(store, audit="part").groups] == [(1, 1), (1, 0)]


def test_another_format_of_the_same_graph_is_the_same_build(spark, graph, inputs, extras, store, tmp_path):
    """The content of a build is its belief ids, columns and rules, so its groundings too."""
    (folder := tmp_path / "parts").mkdir()
    rows = [line.split("\t") for line in inputs.beliefs.read_text().splitlines()[1:]]
    lines = [json.dumps(dict(zip(("s", "p", "o", "found in"), row, strict=True))) + "\n" for row in rows[9:]]
    (folder / "a.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))
    write_table(folder / "b.csv", ("Entity", "Relation", "Value", "Found in"), rows[:9])
    again = kg.build(folder, store, **extras, spark=spark)
    assert (again.changed, again.beliefs) == (False, len(graph.truth))


def test_spark_accounts_for_every_row(spark, tmp_path):
    (path := tmp_path / "graph.tsv").write_text(MESSY)
    how = Reading(include_predicate=("P1",), set_aside_bad_rows=True)
    found = read_graph(open_graph(spark, path, how), how, False)
    assert (found.beliefs.rows, found.beliefs.predicates, found.rejected, found.excluded) == (
        5,
        {"P1": 4},
        2,
        4,
    )
    assert sorted(row["line"] for row in found.whole.bad.collect()) == [7, 8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"group_by": "sight"},
            "--group-by sight is no extra column of the graph. It has: site, probability",
        ),
        ({"signal_column": "object"}, "--signal-column object is no extra column"),
        ({"format": "excel"}, "no format 'excel'"),
    ],
)
def test_options_that_do_not_fit_the_graph_are_refused(tmp_path, options, message):
    (path := tmp_path / "graph.tsv").write_text(MESSY)
    with pytest.raises(kg.KgevalError, match=message):
        kg.build(path, tmp_path / "store", set_aside_bad_rows=True, **options)


def test_predicates_are_chosen_by_name_or_by_their_start():
    def chosen(include, exclude):
        return Reading(include_predicate=terms(include), exclude_predicate=terms(exclude)).chosen(
            ["a:x", "a:y", "b:x", "b*"]
        )

    assert chosen(["a:*", "<b:x>"], "a:y") == {"a:x", "b:x"}
    assert chosen((), ["b*", "absent"]) == {"a:x", "a:y", "b:x"}
    with pytest.raises(kg.KgevalError, match="a:z matches no predicate"):
        chosen("a:z", ())
    with pytest.raises(kg.KgevalError, match="leaves no predicate"):
        chosen((), "*")


def test_a_groups_interval_holds_its_truth(built, truth):
    release = Release(Workspace(built, None), None)
    labels = dict(zip(nodes_of(truth, release.salt).tolist(), truth.values(), strict=True))
    # Most errors are in the small group.
    bad = {node for node, true in labels.items() if node % 10 < (1 if true else 8)}
    groups, engine, errors, held = [bad, labels.keys() - bad], release.engine(None), [], []
    for seed in range(60):
        loop, observed = (
            Loop(engine, Settings(seed=seed, margin=0, max_labels=90, size=45), {}),
            Observations(),
        )
        finish(
            loop,
            observed,
            SimulatedCrowd(lambda nodes: np.array([labels[n] for n in nodes.tolist()]), 0, Settings()),
        )
        for group in groups:
            found = estimate_domain(
                Response(observed),
                group & observed.answers.keys(),
                sample_of(observed.draws),
                len(group),
                0.95,
            )
            accuracy = np.mean([labels[node] for node in group])
            errors.append(found.accuracy - accuracy)
            held.append(found.low <= accuracy <= found.high and found.high - found.low < 0.7)
    assert np.mean(held) >= 0.9
    assert np.abs(np.reshape(errors, (-1, 2)).mean(axis=0)).max() < 0.04
