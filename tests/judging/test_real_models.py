"""A real entailment model, and a real chat server on loopback."""

import json
import sys
from pathlib import Path

import pytest
from helpers import TRIPLE, write_table
from servers import HOST, free_port, running

import kgeval_spark as kg
from kgeval_spark.store.tables import LocalTables

pytestmark = [pytest.mark.judge, pytest.mark.xdist_group("judge")]
SMALL, CHAT = "cross-encoder/nli-deberta-v3-xsmall", "HuggingFaceTB/SmolLM2-135M-Instruct"
FILLER = "The harbour froze that winter. Trade was slow, and prices rose. " * 150
ROWS = [
    ("Mira Holt", "born in", "Ely", "Mira Holt was born in Ely in 1950."),
    ("Tom Reed", "born in", "Ely", "Tom Reed was born in York, and never saw Ely."),
    ("Ana Paz", "born in", "Lima", f"{FILLER}Ana Paz was born in Lima. {FILLER}"),
    (
        "Li Wen",
        "born in",
        "Wuhan",
        json.dumps(["Li Wen sold tea in Wuhan.", "Wuhan is Li Wen's birthplace."]),
    ),
    ("Jo Bell", "born in", "Perth", ""),
]


@pytest.fixture
def people(tmp_path):
    graph = write_table(tmp_path / "kg.csv", (*TRIPLE, "Source text"), ROWS)
    kg.build(graph, tmp_path / "store", evidence_column="Source text")
    return tmp_path / "store"


def verdicts(store):
    found = {row["belief_id"]: row for row in LocalTables(store).read("verdicts", {}).to_pylist()}
    return [found.get(kg.belief_id(*row[:3])) for row in ROWS]


def test_a_local_model_finds_the_sentence_and_gives_the_pipelines_odds(people, tmp_path):
    import transformers

    plain = transformers.pipeline(
        "text-classification", SMALL, dtype="float32", function_to_apply="none", top_k=None
    )
    plain.save_pretrained(tmp_path / "model")
    result = kg.judge(people, model=tmp_path / "model")
    assert (result.judged, result.without_evidence, result.requests) == (4, 1, 5)
    found = verdicts(people)
    assert [one and one["over_contradiction"] > 0 for one in found] == [True, False, True, True, None]
    assert found[3]["over_neutral"] > 0
    logits = {
        one["label"]: one["score"]
        for one in plain({"text": ROWS[0][3], "text_pair": "Mira Holt was born in Ely."})
    }
    for name in ("contradiction", "neutral"):
        assert found[0][f"over_{name}"] == pytest.approx(logits["entailment"] - logits[name], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "message"), [(CHAT, "no entailment model"), ("./no/such/folder", "cannot be loaded")]
)
def test_another_kind_of_model_is_refused(people, model, message):
    with pytest.raises(kg.KgevalError, match=message):
        kg.judge(people, model=model)


def test_a_real_chat_server_is_understood(people, tmp_path):
    port = free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        CHAT,
        "--host",
        HOST,
        "--port",
        port,
        "--dtype",
        "float32",
        "--log-level",
        "info",
    ]
    with running(command, tmp_path / "server.log", "Uvicorn running"):
        result = kg.judge(people, endpoint=f"http://{HOST}:{port}", model=CHAT, concurrency=1)
    assert (result.judged, result.failed) == (5, 0)
    assert verdicts(people)[0]["over_contradiction"] > 0
