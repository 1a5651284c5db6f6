"""What scoring prints and writes, and scoring on Spark."""

import csv
import json
from html.parser import HTMLParser
from unittest.mock import patch

import pytest
from deltalake import DeltaTable
from helpers import TRIPLE, kgeval, one_round, steps, with_and_without_java, write_table

import kgeval_spark as kg
from kgeval_spark.cli.main import main
from kgeval_spark.scoring import search
from kgeval_spark.store.tables import LocalTables

OUTPUT, GOLD = ["data base", "data bases", "genes", "web site"], ["data base", "gene", "protein"]
MARKUP = '<img src=x onerror="alert(1)">&amp;</table>$x$'


@pytest.fixture
def files(tmp_path):
    lists = {"output.txt": OUTPUT, "other.txt": ["proteins"], "gold.txt": GOLD}
    for name, terms in lists.items():
        (tmp_path / name).write_text("\n".join(terms))
    return [tmp_path / name for name in lists]


def printed(capsys, *arguments, code=0):
    with pytest.raises(SystemExit) as stop:
        main(["score", *map(str, arguments)])
    out, err = capsys.readouterr()
    assert stop.value.code == code, err
    return err if code else out


def rows_of(store):
    rows = DeltaTable(store / "extractor_scores").to_pyarrow_table(engine="datafusion").to_pylist()
    return sorted((row["release"], row["output"], row["adapted_f1"]) for row in rows)


def test_the_command_needs_no_java_and_loads_nothing_heavy(files):
    done = kgeval("score", "terms", files[0], files[2], "--json", flags=["-X", "importtime"])
    names = [prefix + name for prefix in ("", "adapted_") for name in ("precision", "recall", "f1")]
    assert [json.loads(done.stdout)[name] for name in names] == [1 / 4, 1 / 3, 2 / 7, 0.6, 0.6, 0.6]
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "rapidfuzz" in loaded
    assert not loaded & {"pyspark", "pandas", "pyarrow", "numba", "scipy", "matplotlib"}


def test_several_outputs_are_ranked_in_words(files, capsys):
    text = printed(capsys, "terms", *files)
    assert "1. output.txt has 4 terms, tuned to 3.\n" in text
    assert "  Adapted  0.600 (" in text
    assert f"output.txt over other.txt: {0.6 - 7 / 16:.2f}" in text
    assert "The ranking changes with the threshold." in text


def test_a_settings_file_reaches_each_command_and_flags_win(files, capsys, tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text("tau = 0.1\nsweep = [0, 0.3]\nlocal-names = true\nmargin = 0.1\nspark = false\n")
    result = json.loads(printed(capsys, "terms", files[0], files[2], "--config", config, "--json"))
    assert (result["tau"], [point["tau"] for point in result["sweep"]]) == (0.1, [0, 0.1, 0.3])
    result = json.loads(printed(capsys, "classes", *files[1:], "--config", config, "--tau", 1, "--json"))
    assert (result["kind"], result["tau"]) == ("classes", 1)
    graphs = [write_table(tmp_path / f"{p}.csv", TRIPLE, [(f"{p}:a", f"{p}:in", f"{p}:b")]) for p in "xy"]
    assert json.loads(printed(capsys, "triples", *graphs, "--config", config, "--json"))["f1"] == 1


def test_bad_input_exits_2_and_no_input_is_overwritten(files, capsys, tmp_path):
    assert "missing.txt: there is no such file" in printed(capsys, "terms", "missing.txt", files[2], code=2)
    gold = write_table(tmp_path / "gold.csv", ["term"], [["gene"]])
    assert "would replace" in printed(capsys, "terms", files[0], gold, "--matches", gold, code=2)
    assert gold.read_text() == "term\ngene\n"


@pytest.mark.parametrize("answer", ["", "yes", "a typo"])
def test_no_other_command_writes_over_a_batch(tmp_path, answer):
    graph = write_table(tmp_path / "kg.csv", TRIPLE, ["abc"])
    batch = write_table(tmp_path / "batch.csv", ("belief_id", "answer"), [(kg.belief_id(*"abc"), answer)])
    before = batch.read_bytes()
    for command in (
        lambda: kg.score_triples(graph, graph, out=batch),
        lambda: kg.score_triples(graph, graph, matches=batch),
        lambda: kg.mine(graph, batch),
    ):
        with pytest.raises(kg.KgevalError, match="is a batch or holds answers"):
            command()
    assert batch.read_bytes() == before


def test_scoring_replaces_its_own_files(tmp_path):
    gold = write_table(tmp_path / "gold.csv", TRIPLE, ["abc"])
    written = {"out": tmp_path / "signals.tsv", "matches": tmp_path / "matches.csv"}
    for subject in ("first", "second"):
        kg.score_triples(write_table(tmp_path / "kg.csv", TRIPLE, [(subject, "b", "c")]), gold, **written)
        assert all(subject in file.read_text() for file in written.values())


def test_the_table_of_matches_has_every_row_and_no_formula(tmp_path):
    kg.score_terms(["=sum(a1)", "genes"], ["gene", 'a "b", c'], matches=tmp_path / "matches.csv")
    assert list(csv.reader((tmp_path / "matches.csv").read_text().splitlines())) == [
        ["output", "status", "term", "gold_term", "distance", "relevance"],
        ["output", "near", "genes", "gene", "0.2", "0.8"],
        ["output", "spurious", "'=sum(a1)", "", "", "0.0"],
        ["output", "missed", "", 'a "b", c', "", "0.0"],
    ]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.mark.parametrize(
    ("score", "item"),
    [(kg.score_terms, str), (kg.score_classes, lambda t: {t}), (kg.score_triples, lambda t: (t, "is", "so"))],
    ids=["terms", "classes", "triples"],
)
def test_the_report_has_the_scores_and_keeps_markup_as_text(tmp_path, score, item):
    outputs = {MARKUP: [item(MARKUP), item("gene")], "plain": [item("gene")]}
    score(outputs, [item("gene"), item("protein")], report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 2
    assert not {"img", "script"} & set(page.tags)
    assert {"0.667", "0.500", "1 spurious", "Paired comparison", MARKUP} <= set(page.texts)
    assert any(text.startswith(MARKUP) for text in page.texts[page.texts.index("1 spurious") :])


def test_a_store_keeps_one_row_for_each_release_and_output(files, tmp_path):
    store, (output, other, gold) = tmp_path / "scores", files
    kg.score_terms([output, other], gold, store=store, release="it's 1")
    kg.score_terms(output, gold, store=store, release="it's 1")
    assert len(steps(store)) == 1
    output.write_text("\n".join(GOLD))
    kg.score_terms(output, gold, store=store, release="2")
    first = [("it's 1", "other.txt", 7 / 16), ("it's 1", "output.txt", 0.6)]
    assert rows_of(store) == [("2", "output.txt", 1), *first]
    kg.score_terms(output, gold, store=store, release="it's 1")
    assert rows_of(store) == [("2", "output.txt", 1), first[0], ("it's 1", "output.txt", 1)]


def test_the_rows_of_a_writer_that_died_are_swept(tmp_path):
    with (
        patch.object(LocalTables, "claim_step", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        kg.score_terms(GOLD, GOLD, store=tmp_path)
    kg.score_terms(OUTPUT, GOLD, store=tmp_path)
    assert rows_of(tmp_path) == [("default", "output", 0.6)]


def test_a_store_without_the_table_gains_it_and_its_audit_goes_on(store, truth):
    _, before = one_round(store, truth, size=10)
    assert not (store / "extractor_scores").exists()
    assert kg.score_terms(OUTPUT, GOLD, store=store).release == before.release
    assert kg.status(store) == before
    assert one_round(store, truth)[1].labels == 20


def test_signals_are_read_by_build(spark, tmp_path):
    relevance = {
        ("Ann", "bornIn", "Rome"): 1,
        ("Ann", "bornIn", "Romes"): 0.9,
        ("Ann", "bornIn", "Oslo"): 0,
        ('=Bob "B"', "bornIn", "Bern"): 1,
        ("Zoe", "bornIn", "Graz"): None,  # the gold graph says nothing of her
    }
    graph = write_table(tmp_path / "graph.csv", TRIPLE, relevance)
    gold = [triple for triple, value in relevance.items() if value == 1]
    kg.score_triples(graph, gold, out=tmp_path / "signals.tsv")
    kg.build(graph, tmp_path / "store", signals=tmp_path / "signals.tsv", spark=spark)
    beliefs, features = (
        DeltaTable(tmp_path / "store" / name).to_pyarrow_table(engine="datafusion").to_pylist()
        for name in ("beliefs", "features")
    )
    signals = {row["node"]: row["signals"][0] for row in features}
    assert {tuple(row[part] for part in TRIPLE): signals[row["node"]] for row in beliefs} == pytest.approx(
        relevance
    )


@with_and_without_java
def test_executors_give_the_local_result(spark, graph):
    triples = sorted(graph.truth)[:300]
    gold = triples[::3] + sorted(graph.truth)[300:400]
    terms = [sorted({triple[0] + " " + triple[2] for triple in some}) for some in (triples, gold)]
    classes = [[{triple[0], triple[2]} for triple in some] for some in (triples, gold)]
    for score, inputs in ((kg.score_terms, terms), (kg.score_classes, classes)):
        with (
            patch.object(search, "_BLOCK_WORDS", 20),
            patch("kgeval_spark.scoring.parallel.on_threads", None),
        ):
            scores = score(*inputs, spark=spark)
        assert scores == score(*inputs)
        assert scores.counts["merged"] + scores.counts["split"] > 0
    frame = spark.createDataFrame(triples, TRIPLE)
    assert kg.score_triples(frame, gold, spark=spark) == kg.score_triples(triples, gold)
