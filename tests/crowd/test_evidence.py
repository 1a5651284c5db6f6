"""The part of a passage that checkers see, in each format, and the two questions that they may be asked."""

import csv
import json
import time
from xml.etree.ElementTree import fromstring

import pytest
from browser import BROWSERS, launched, opened, save, sign_in
from helpers import TRIPLE, answer_file, one_round, stored, write_table
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

import kgeval_spark as kg
from kgeval_spark.crowd.evidence import EXCERPT_CHARS, passages_about, texts_in

FILLER = "The harbour froze that winter. Trade was slow, and prices rose. " * 60
LONG = f"{FILLER}Dr. Mira Holt was a <b>chemist</b>. {FILLER}She died in Ely. {FILLER}"
ROWS = [
    ("Mira Holt", "died in", "Ely", LONG, "https://books.example/holt"),
    ("Tom Reed", "not died in", "York", "=Tom Reed left York alive.", "javascript:alert(1)"),
    ("Jo Bell", "died in", "Perth", "", ""),
]
TRUE = {kg.belief_id(*row[:3]): True for row in ROWS}
EXCERPT = "Dr. «Mira Holt» was a <b>chemist</b>. … She died in «Ely»."


def marked(text, *ends):
    [passage] = passages_about([text], ends, " ".join(ends))
    return passage.marked((0, len(text)))


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        (("ANN LEE", "Ely"), "«Ann Lee» saw «Ely», and Ann said it was lovely."),
        (("Ann B. Lee", "1950-03-07"), "«Lee» was born on «7» March «1950»."),
        (("insulin", "insulin shock"), "«Insulin shock» follows too much «insulin»."),
        (("C++", "(.*)"), "«C» is older."),
        (("孔子", "鲁国"), "«孔子»生于«鲁国»。"),
        (("IBM", "1990"), "他于«1990»年加入«IBM»公司。"),
        (("गांधी", "भारत"), "«गांधी» «भारत» के थे, भारती नहीं।"),
    ],
)
def test_a_term_is_marked_whole_or_else_by_its_words(ends, expected):
    assert marked(expected.replace("«", "").replace("»", ""), *ends) == expected


@given(
    st.lists(st.sampled_from(["Ann", "Lee", "x" * 700, "It.", "Ely.", "é", "。", "a, b " * 70]), min_size=1)
)
def test_an_excerpt_is_short_has_the_terms_and_changes_no_text(words):
    [text] = texts_in([" ".join(words)])
    [passage] = passages_about([text], ("Ann Lee", "Ely"), "Ann Lee died in Ely")
    assert len(passage.short) <= 3 * EXCERPT_CHARS + 6
    assert ("Ely" in passage.short) == ("Ely." in words)
    for span in (*passage.excerpt, (0, len(text))):
        assert "".join(piece for piece, _ in passage.pieces(span)) == text[slice(*span)]


@pytest.mark.parametrize("end", ["।", "؟", "。"])
def test_other_scripts_sentences_end_too(end):
    [passage] = passages_about([f"{f'कुछ और{end} ' * 99}Ann Ely{end} कुछ"], ("Ann", "Ely"), "Ann in Ely")
    assert passage.short == f"Ann Ely{end}"


@pytest.mark.parametrize(
    ("text", "term"),
    [("." * 200_000 + "x", "Ely"), ("Ann left. " * 30_000, "Ely"), ("It froze. " * 5000, "a word " * 20_000)],
    ids=["dots", "mentions", "term"],
)
def test_a_huge_passage_or_term_takes_seconds(text, term):
    started = time.process_time()
    passages_about([text], ("Ann", term), "Ann in Ely")
    assert time.process_time() - started < 10


def test_a_cell_holds_one_passage_or_a_json_array_of_them():
    assert texts_in(['["a  b", "c", ""]', "[1] Notes", "[1]", "c"]) == ["a b", "c", "[1] Notes", "[1]"]


@pytest.fixture
def people(tmp_path):
    kg.build(
        write_table(tmp_path / "kg.csv", (*TRIPLE, "evidence", "url"), ROWS), tmp_path / "store", release="1"
    )
    return tmp_path / "store"


def test_tables_and_label_studio_have_the_excerpt_the_whole_and_the_link(people, tmp_path):
    for ending in ("csv", "xlsx", "json"):
        kg.next_batch(people, tmp_path / f"b.{ending}", show="evidence")
    with (tmp_path / "b.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    header, *cells = load_workbook(tmp_path / "b.xlsx").worksheets[0].values
    tasks = [task["data"] for task in json.loads((tmp_path / "b.json").read_bytes())]
    for rows in (table, [dict(zip(header, row, strict=True)) for row in cells], tasks):
        mira, tom = (
            next(row for row in rows if row["subject"] == name) for name in ("Mira Holt", "Tom Reed")
        )
        assert (mira["evidence"], mira["evidence_link"]) == (EXCERPT, ROWS[0][4])
        assert mira["whole_evidence"].replace("«", "").replace("»", "") == LONG.strip()
        assert tom["question"] == "Is this true? It is not the case that: Tom Reed died in York."
        assert not tom["evidence_link"]
    assert next(row for row in table if row["subject"] == "Tom Reed")["evidence"].startswith("'=")
    fields = {text.get("value") for text in fromstring((tmp_path / "b.xml").read_text()).iter("Text")}
    assert {"$evidence", "$whole_evidence", "$evidence_link"} <= fields


@pytest.mark.parametrize("name", BROWSERS)
def test_the_page_shows_the_sentences_that_matter_and_the_rest_on_request(name, people, tmp_path):
    rows = kg.next_batch(people, tmp_path / "b.html", audit="text", question="evidence").rows
    with launched(name) as browser, opened(browser, tmp_path / "b.html") as page:
        sign_in(page, "Ana")
        assert (page.text_content("#ask"), page.is_visible("#search")) == (
            "Does the passage say this?",
            False,
        )
        for row in rows:
            if row["subject"] == "Mira Holt":
                assert page.locator("#excerpts mark").all_text_contents() == ["Mira Holt", "Ely"]
                assert "<b>chemist</b>" in page.text_content("#excerpts")
                assert page.locator("#belief").bounding_box()["height"] < 500
                assert page.get_attribute("#links a", "href") == ROWS[0][4]
                page.click("#whole-title")
                assert page.is_visible("#passages") and page.text_content("#passages") == LONG.strip()
            else:
                assert not page.is_visible("#whole") and not page.locator("#links a").count()
                assert ("No passage" in page.text_content("#excerpts")) == (row["subject"] == "Jo Bell")
            page.keyboard.press("t")
        answers = save(page, tmp_path)
    kg.next_batch(people)  # which asks about the same beliefs
    with pytest.raises(kg.InputError, match="Name its own audit"):
        kg.submit(answers, people)
    assert kg.submit(answers, people, audit="text").accuracy == 1


def test_the_page_names_the_usual_question_too_where_there_are_two(people, tmp_path):
    kg.next_batch(people, tmp_path / "b.html")
    kg.next_batch(people, audit="text", question="evidence")
    with launched(next(iter(BROWSERS))) as browser, opened(browser, tmp_path / "b.html") as page:
        sign_in(page, "Ana")
        page.keyboard.press("t")
        answers = save(page, tmp_path)
    with pytest.raises(kg.InputError, match="Name its own audit"):
        kg.submit(answers, people, audit="text")


def test_every_format_is_read_back_by_its_own_audit_alone(people, tmp_path):
    kg.next_batch(people)
    for ending in ("csv", "xlsx", "json"):
        kg.next_batch(people, tmp_path / f"b.{ending}", audit="text", question="evidence")
    with (tmp_path / "b.csv").open(encoding="utf-8-sig", newline="") as file:
        table = [row | {"answer": "yes"} for row in csv.DictReader(file)]
    book = load_workbook(tmp_path / "b.xlsx")
    for cell in book.worksheets[0]["F"][1:]:
        cell.value = "yes"
    book.save(tmp_path / "a.xlsx")
    result = [{"from_name": "answer", "value": {"choices": ["True"]}}]
    tasks = [
        task | {"annotations": [{"id": i, "completed_by": 1, "result": result}]}
        for i, task in enumerate(json.loads((tmp_path / "b.json").read_bytes()), 1)
    ]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    turk = {"WorkerId": "A1", "AssignmentStatus": "Approved", "Answer.answer": "yes"}
    for name, rows in {
        "a.csv": table,
        "flat.csv": [row | {"annotation_id": 1, "annotator": 1, "lead_time": 2} for row in table],
        "turk.csv": [turk | {f"Input.{key}": row[key] for key in ("belief_id", "question")} for row in table],
    }.items():
        write_table(tmp_path / name, list(rows[0]), [list(row.values()) for row in rows])
    for name in ("a.csv", "a.xlsx", "a.json", "flat.csv", "turk.csv"):
        with pytest.raises(kg.InputError, match="Name its own audit"):
            kg.submit(tmp_path / name, people)
        assert kg.submit(tmp_path / name, people, audit="text", dry_run=True).new_votes == 3


def test_every_workers_tasks_fit_the_one_label_studio_config(people, tmp_path):
    kg.next_batch(people, tmp_path / "b.json", workers=["Ana", "Bo", "Cy"], overlap=0)
    texts = [text.get("value") for text in fromstring((tmp_path / "b.xml").read_text()).iter("Text")]
    fields = {text[1:] for text in texts if text.startswith("$")}
    tasks = [task for file in tmp_path.glob("b-*.json") for task in json.loads(file.read_bytes())]
    assert "evidence" in fields and [fields <= task["data"].keys() for task in tasks] == [True] * 3


def test_a_retraction_takes_a_file_from_its_own_question_and_a_worker_from_both(people, tmp_path):
    for audit, question in (("main", "truth"), ("text", "evidence")):
        rows = kg.next_batch(people, audit=audit, question=question).rows
        kg.submit(answer_file(tmp_path / f"{audit}.csv", rows, TRUE), people, audit=audit, worker="Ana")

    def labels():
        return [kg.status(people, audit=audit).labels for audit in ("main", "text")]

    with pytest.raises(kg.KgevalError, match="--audit text"):
        kg.retract(people, file="text.csv")
    kg.retract(people, file="text.csv", audit="text")
    assert labels() == [3, 0]
    kg.retract(people, file="text.csv", audit="text", undo=True)
    kg.retract(people, worker="Ana")
    assert labels() == [0, 0]


def test_the_scheduled_job_takes_in_answers_on_passages_after_a_new_release(people, tmp_path):
    rows = kg.next_batch(people, audit="text", question="evidence").rows
    kg.build(tmp_path / "kg.csv", people, release="2")
    (inbox := tmp_path / "in").mkdir()
    answer_file(inbox / "a.csv", rows, TRUE)
    done = kg.cycle(tmp_path / "kg.csv", people, inbox, tmp_path / "out", audit="text", batch_format="csv")
    assert not done.set_aside and kg.status(people, release="1", audit="text").labels == 3


def test_answers_to_the_two_questions_never_mix(people, built, tmp_path):
    rows = kg.next_batch(people, audit="text", question="evidence").rows
    file = answer_file(tmp_path / "a.csv", rows, dict.fromkeys(TRUE, False))
    with pytest.raises(kg.InputError, match="Name its own audit"):
        kg.submit(file, people)
    said = kg.submit(file, people, audit="text")
    true = one_round(people, TRUE)[1]
    assert (said.accuracy, said.question, true.accuracy, true.question, true.reused) == (
        0,
        "evidence",
        1,
        "truth",
        0,
    )
    assert kg.status(people, audit="text") == said
    assert {(row["audit"], row["question"]) for row in stored(people, "answers")} == {
        ("text", "evidence"),
        ("main", "truth"),
    }
    with pytest.raises(kg.KgevalError, match="began with --question truth"):
        kg.next_batch(people, question="evidence")
    with pytest.raises(kg.KgevalError, match="needs passages"):
        kg.next_batch(built, question="evidence")

    # The passages may have changed, so only the answers on truth hold for the next release.
    kg.build(tmp_path / "kg.csv", people, release="2")
    assert (kg.next_batch(people).size, kg.next_batch(people, audit="text").size) == (0, 3)
    one_round(people, TRUE, audit="text", release="2")
    assert kg.compare(people, "1", "2", audit="text").change == 1


def test_a_belief_with_a_statement_of_its_own_is_asked_in_those_words(tmp_path):
    rows = [(f"Ship {i}", "related to", "Ely", f"Ship {i} was built in Ely.") for i in range(60)]
    kg.build(write_table(tmp_path / "kg.csv", (*TRIPLE, "edge_statement"), rows), store := tmp_path / "store")
    batch = kg.next_batch(store, tmp_path / "b.csv", size=20)
    assert all(row["question"] == f"Is this true? {row['subject']} was built in Ely." for row in batch.rows)
    assert (batch.wordings, batch.templates_file) == ([], None)
    now = one_round(store, {kg.belief_id(*row): i % 4 > 0 for i, row in enumerate(rows)})[1]
    [only] = now.predicates
    assert (only.accuracy, only.low, only.high) == (now.accuracy, now.low, now.high)
    assert kg.explain(store, rows[0]).belief_id == kg.belief_id(*rows[0])
    with pytest.raises(kg.KgevalError, match="add the statement as a fourth term"):
        kg.explain(store, rows[0][:3])
