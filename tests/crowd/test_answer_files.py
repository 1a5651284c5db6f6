"""Batches as CSV and workbooks, and the files that people make of them."""

import csv
import gzip
import io
import json
import re
import zipfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import openpyxl
import pytest
from helpers import TRIPLE, write_table
from sheets import OBJECTS, said, sheet_of, task_of

from kgeval_spark.crowd.formats import answers, reading
from kgeval_spark.crowd.formats.excel import xlsx_of
from kgeval_spark.crowd.formats.reading import read_answer_file
from kgeval_spark.crowd.formats.spreadsheets import MAX_CELL_CHARS, csv_of
from kgeval_spark.crowd.sheets import Sheet
from kgeval_spark.errors import InputError
from kgeval_spark.files.formats import json_documents, workbook

SHEET = sheet_of(7, worker="=Lee, Zoë", instructions='Look it up.\nSay "no" if; and only if, it is wrong.')
IDS = [task.belief_id for task in SHEET.tasks]
TYPED = ["yes", "No", "?", "", "TRUE", "0", "not sure"]
MEANT = ["true", "false", "unsure", None, "true", "false", "unsure"]
CLEAN = [(id_, SHEET.worker, word) for id_, word in zip(IDS, MEANT, strict=True) if word]
PAIR = ("belief_id", "answer")


def cells_of(sheet):
    return list(csv.reader(io.StringIO(csv_of(sheet).decode("utf-8-sig"), newline="")))


def filled():
    header, *rows = cells_of(SHEET)
    return [header, *([*row[:5], word, *row[6:]] for row, word in zip(rows, TYPED, strict=True))]


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read_text(folder, text, name="a.csv", worker=None):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_answer_file(folder / name, worker)


def read_table(folder, header, rows, worker=None):
    return read_answer_file(write_table(folder / "a.csv", header, rows), worker)


def book_of(path, hidden=(), **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def rewritten(path, old, new):
    """Change a worksheet's XML into what another program writes."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"], changes = re.subn(old, new, parts["xl/worksheets/sheet1.xml"])
    assert changes == 1
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


SAVED = {
    "as it was": text_of,
    "semicolons": lambda rows: text_of(rows, delimiter=";"),
    "tabs": lambda rows: text_of(rows, delimiter="\t"),
    "all quoted": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "BOM and sep line": lambda rows: "\ufeffsep=;\r\n" + text_of(rows, delimiter=";"),
    "title": lambda rows: text_of([["Batch 1", *[""] * 8], [], *rows]),
    "capitals": lambda rows: text_of([[name.replace("_", " ").upper() for name in rows[0]], *rows[1:]]),
    "empty rows": lambda rows: text_of([*rows[:3], [], [""] * 9, *rows[3:], [""] * 9]),
    "columns moved": lambda rows: text_of(row[::-1] for row in rows),
    "empty columns": lambda rows: text_of(["", *row, "", ""] for row in rows),
    "no last separator": lambda rows: text_of(row if row[-1] else row[:-1] for row in rows),
    "joined": lambda rows: text_of([*rows[:3], rows[0], *rows[2:]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_batch_reads_the_same_however_it_was_saved(tmp_path, caplog, how):
    file = read_text(tmp_path, SAVED[how](filled()))
    assert (said(file), list(file.rows), caplog.text) == (CLEAN, IDS, "")


@pytest.mark.parametrize(
    ("name", "separator", "encoding"), [("a.txt", "\t", "utf-16"), ("a.csv", ";", "cp1252")]
)
def test_answers_as_excel_saves_them_on_windows(tmp_path, name, separator, encoding):
    rows = [("belief_id", *TRIPLE, "answer", "worker", "Größe")]
    rows += [("b1", "Zoë", "p", 'the "Owl"', "WAHR", "Ann", "groß"), ("b2", "é", "p", "a\nb", "n", "Ann", "")]
    file = read_text(tmp_path, text_of(rows, delimiter=separator).encode(encoding), name)
    assert said(file) == [("b1", "Ann", "true"), ("b2", "Ann", "false")]


def test_a_workers_name_in_a_code_page_needs_the_encoding(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("belief_id,answer,worker\nb1,y,Zoë\n".encode("cp1252"))
    assert said(read_answer_file(path, encoding="cp1252")) == [("b1", "Zoë", "true")]


def test_an_answer_names_a_negated_belief_as_the_graph_does(tmp_path):
    file = read_table(tmp_path, (*TRIPLE, "negated", "answer"), [("a", "p", "b", "True", "y")])
    assert said(file) == [(task_of("a", "not p", "b").belief_id, "anonymous", "true")]


def test_quotes_between_tabs_may_be_a_spreadsheets_or_raw(tmp_path):
    quoted = read_text(tmp_path, 'belief_id\tanswer\tworker\nb1\ty\t"Lee, Ann"\n')
    assert said(quoted) == [("b1", "Lee, Ann", "true")]
    for first, second in (('"Ely"@en', "x"), ('"Open', 'closed"')):
        raw = read_text(tmp_path, f"belief_id\tobject\tanswer\nb1\t{first}\ty\nb2\t{second}\tn\n")
        assert [vote.answer for vote in raw.votes] == ["true", "false"]


@pytest.mark.parametrize("heading", ["", "answer"])
def test_answers_beside_rows_that_were_never_split_are_refused(tmp_path, heading):
    with pytest.raises(InputError, match="line 1: the header has both commas and semicolons"):
        read_text(tmp_path, f"belief_id,answer,worker;{heading}\nb1,,Ann;yes\n")


@pytest.mark.parametrize(
    ("word", "spellings"),
    [
        ("true", ["Yes", " y ", "TRUE", "T", "1", "1,0", "Correct.", "yes!", "WAHR", "✔\ufe0f"]),
        ("false", ["NO", "n", "False", "0", "0.00", "Incorrect", "wrong", "Not  true", "FAUX", "❌"]),
        ("unsure", ["Unsure", "?", "u", "I Don't Know", "don\u2019t know", "NOT_SURE", "maybe", "can't say"]),
    ],
)
def test_the_usual_spellings(tmp_path, word, spellings):
    file = read_table(tmp_path, PAIR, [(f"b{i}", text) for i, text in enumerate(spellings)])
    assert [vote.answer for vote in file.votes] == [word] * len(spellings)


@pytest.mark.parametrize("text", ["x", "-", ".", "n/a", "yes?", "yes/no", "2", "0.5", "ture", "#REF!"])
def test_an_unknown_word_is_refused_with_its_line(tmp_path, text):
    with pytest.raises(InputError, match=f"line 4: the answer is '{re.escape(text)}'"):
        read_table(tmp_path, (*PAIR, "note"), [("b1", "y", "two\nlines"), ("b2", text, "")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "belief_id,opinion\nb1,y\n", "line 1: no header names the columns belief_id, answer"),
        ("a.csv", "belief_id,answer,Answer\nb1,y,n\n", "two columns are named 'answer'"),
        ("a.csv", "belief_id,verdict,vote\nb1,y,n\n", "may be under verdict or vote"),
        ("a.csv", "belief_id,answer\n,y\n", "line 2: the row names no belief"),
        ("a.csv", "belief_id,answer\nb1,y,n\n", "line 2: the row has 3 fields"),
        ("a.csv", "belief_id,question,answer\nb1,y\n", "line 2: the row has 2 fields"),
        ("a.csv", "belief_id,answer\nb1,y\nb1,n\n", "line 3: line 2 gives this belief another answer"),
        ("a.csv", f"{IDS[0]},y\nbelief_id,answer\n", "line 1: a full row stands above the header"),
        ("a.csv", "belief_id,answer,worker\nb1,y,Zoë\n".encode("cp1252"), "line 2: the text is not UTF-8"),
        ("a.csv", "s,p,o,answer\nZoë,p,b,y\n".encode("cp1252"), "line 2: .* not UTF-8.* --encoding cp1252"),
        ("a.csv", "belief_id,answer,worker\nb1,y,\x1b[31m\n", "line 2: the worker is"),
        ("a.tsv", 'belief_id\tanswer\tnote\nb1\ty\t"a\nb"\nb2\n', "line 4: the row has 1 fields"),
        ("a.xlsx", "belief_id,answer\n", "cannot be read as a workbook"),
        ("a.ods", "x", r"Save it as \.xlsx"),
        ("a.html", "x", "the CSV that the labelling page saves"),
        ("a.xml", "<View/>", "Label Studio's export"),
        ("a.json", '[{"belief_id": "b1",\n', "line 2: it is not JSON"),
        ("a.json", '[{"belief_id": "b1", "answer": "y"}, 3]', "item 2 of the list is not an object"),
        ("a.json", '[{"belief_id": "b1", "answer": "y", "Answer": "n"}]', "in item 1, two keys differ"),
        ("a.json", '[{"name": "x"}]', "needs the columns"),
    ],
)
def test_a_file_that_is_in_doubt_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content, name)


def test_the_labelling_pages_file(tmp_path):
    text = (
        "\ufeffbelief_id,subject,predicate,object,answer,worker,answered_at,seconds\r\n"
        f"{IDS[0]},item0,has,'=1+1,true,'@ana,2026-03-01T09:30:12.345Z,4.2\r\n"
        f"{IDS[2]},item2,has,007,,'@ana,,\r\n"
    )
    (vote,) = read_text(tmp_path, text).votes
    assert (vote.belief_id, vote.worker, vote.answer, vote.seconds) == (IDS[0], "@ana", "true", 4.2)
    assert vote.answered_at == datetime(2026, 3, 1, 9, 30, 12, 345_000, UTC)


def test_times_order_corrections_and_a_doubtful_one_is_not_guessed(tmp_path, caplog):
    rows = [("b1", "n", "2026-03-01T09:00Z", "1,5"), ("b1", "y", "2026-03-01T10:00+02:00", "2")]
    rows += [("b2", "y", "01/03/2026 09:00", "1,500")]
    first, second = read_table(tmp_path, (*PAIR, "answered_at", "seconds"), rows).votes
    assert (first.answer, first.seconds, second.answered_at, second.seconds) == ("false", 1.5, None, None)
    assert "'01/03/2026 09:00', at line 4" in caplog.text and "'1,500', at line 4" in caplog.text


def test_a_rows_own_worker_comes_before_the_given_one(tmp_path):
    names = ["'t Hart", "", "علی\u200cنقی"]
    file = read_table(tmp_path, (*PAIR, "Checked by"), [("b1", "y", name) for name in names], " Bob ")
    assert [vote.worker for vote in file.votes] == [names[0], "Bob", names[2]]


def test_answers_in_a_column_that_is_not_read_are_reported(tmp_path, caplog):
    assert read_table(tmp_path, (*PAIR, "Verdict"), [("b1", "", "yes")]).votes == []
    assert "have one under verdict, which is not read. The first is at line 2" in caplog.text


def test_a_term_that_was_retyped_into_another_rows_is_no_bad_sort(tmp_path):
    rows = [(task_of("a", "p", term).belief_id, "a", "p", "7", "y") for term in ("007", "7")]
    assert len(read_table(tmp_path, ("belief_id", *TRIPLE, "answer"), rows).votes) == 2


def test_json_rows_may_name_a_triple_and_leave_out_an_answer(tmp_path):
    items = [{"head": "a", "relation": "p", "tail": 1.5, "Answer": True}, {"belief_id": "b2"}]
    file = read_text(tmp_path, json.dumps(items), "a.json")
    assert said(file) == [(task_of("a", "p", "1.5").belief_id, "anonymous", "true")]


def test_a_csv_batch_shows_columns_and_instructions_and_runs_no_formula():
    header, *rows = cells_of(replace(SHEET, instructions="=cmd()"))
    assert header[5:] == ["answer", "worker", "Source $page", "instructions"]
    assert rows[0][6:] == ["'=Lee, Zoë", "https://example.org/a?b=1&c=2 | <i>wiki</i>", "'=cmd()"]
    assert [row[3] for row in rows] == ["'=1+1", *OBJECTS[1:6], "'@home"]
    assert b'"a;=1+1"' in csv_of(Sheet("r1", "main", 1, [task_of("s", "p", "a;=1+1")]))


def test_a_csv_batch_has_a_bom_only_where_excel_needs_one():
    assert csv_of(sheet_of(1)).startswith(b"belief_id,")
    assert csv_of(sheet_of(2)).startswith(b"\xef\xbb\xbfbelief_id,")


@pytest.mark.parametrize(("name", "write"), [("a.csv", csv_of), ("a.xlsx", xlsx_of)])
def test_a_shown_column_never_passes_for_one_of_ours(tmp_path, name, write):
    names = ("Answer", "label", "worker", "annotator", "Belief ID", "?subject", "note", "Note", "=x", "")
    sheet = sheet_of(2, shown=dict.fromkeys(names, ("yes",)))
    file = read_text(tmp_path, write(sheet), name)
    assert (file.votes, list(file.rows)) == ([], IDS[:2])


def test_a_workbook_holds_only_text_and_reads_back(tmp_path, caplog):
    book = openpyxl.load_workbook(io.BytesIO(xlsx_of(SHEET)))
    tab = book["Beliefs"]
    assert [cell.value for cell in tab["D"][1:]] == list(OBJECTS)
    assert {cell.data_type for row in tab.rows for cell in row if cell.value} == {"s"}
    assert [line for (line,) in book["Instructions"].values] == SHEET.instructions.splitlines()
    assert tab["H2"].value.endswith("<i>wiki</i>")
    for line, typed in enumerate(["yes", False, "?", None, 1, 0.0, "Not sure"], 2):
        tab.cell(line, 6, typed)
    book.save(tmp_path / "a.xlsx")
    assert (said(read_answer_file(tmp_path / "a.xlsx")), caplog.text) == (CLEAN, "")


def test_text_that_a_workbook_cannot_hold_does_not_damage_it():
    tasks = [task_of("a\x00b", "p", "😀" * MAX_CELL_CHARS)]
    tab = openpyxl.load_workbook(io.BytesIO(xlsx_of(Sheet("r1", "main", 1, tasks)))).active
    assert tab["B2"].value == "a\ufffdb"
    assert tab["D2"].value == "😀" * (MAX_CELL_CHARS // 2) + "…"


def test_every_visible_worksheet_with_the_header_is_read(tmp_path, caplog):
    path = book_of(
        tmp_path / "a.xlsx",
        hidden=["Old"],
        Cover=[["Audit"]],
        One=[["Batch 1"], [], [None, "Belief ID", "ANSWER"], [None, "b1", "y"], [], [None, *PAIR]],
        Two=[PAIR[::-1], ["n", "b2"]],
        Old=[(*PAIR, "answer"), ["b1", "n"]],
    )
    assert said(read_answer_file(path)) == [("b1", "anonymous", "true"), ("b2", "anonymous", "false")]
    assert "are not read: 'Cover', 'Old'" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([PAIR, [], ["b1", "nope"]], "line 3: in worksheet 'Two', the answer is 'nope'"),
        ([PAIR, ["b1", "#N/A"]], "cell B2 shows the error #N/A"),
        ([PAIR, ["b1", "=1=1"]], "cell B2 is a formula that was never calculated"),
        ([[IDS[0], "y"], PAIR], "line 1: in worksheet 'Two', a full row stands above the header"),
        ([["belief_id", "opinion"]], "no visible worksheet has a header"),
    ],
)
def test_a_workbooks_fault_is_refused_with_its_place(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_answer_file(book_of(tmp_path / "a.xlsx", One=[], Two=rows))


def test_a_formula_gives_its_saved_value_and_a_wrong_range_loses_no_row(tmp_path):
    path = book_of(tmp_path / "a.xlsx", One=[PAIR, ["b1", "=1=1"], ["b2", "n"]])
    rewritten(path, rb'<c r="B2">.*?</c>', b'<c r="B2" t="b"><f>1=1</f><v>1</v></c>')
    rewritten(path, b'ref="A1:B3"', b'ref="A1:A1"')
    assert [vote.answer for vote in read_answer_file(path).votes] == ["true", "false"]


def test_files_past_a_limit_are_refused_before_their_rows_are_judged(tmp_path, monkeypatch):
    for module in (answers, json_documents, workbook):
        monkeypatch.setattr(module, "MAX_DRIVER_ROWS", 3)
    rows = [PAIR, *[("b1", "nope")] * 4]
    with pytest.raises(InputError, match="line 5: an answer file may have 3 rows"):
        read_text(tmp_path, text_of(rows))
    with pytest.raises(InputError, match="may have 3 items"):
        read_text(tmp_path, json.dumps([{}] * 4), "a.json")
    with pytest.raises(InputError, match="may have 3 rows"):
        read_answer_file(book_of(tmp_path / "a.xlsx", One=rows))

    monkeypatch.setattr(reading, "MAX_DRIVER_CHARS", 50_000)
    monkeypatch.setattr(workbook, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="may have 50,000 bytes"):
        read_text(tmp_path, gzip.compress(b"\n" * 50_001), "a.csv.gz")
    with pytest.raises(InputError, match="50,000 bytes when unpacked"):
        read_answer_file(book_of(tmp_path / "a.xlsx", One=[["a" * 30_000, "b" * 30_000]]))


def test_the_dbpedia_votes_are_read(data):
    with gzip.open(path := data / "dbpedia" / "votes.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = {tuple(row) for row in list(csv.reader(file))[1:]}
    words = {"Correct": "true", "Incorrect": "false", "I Don't Know": "unsure"}
    found = Counter((vote.worker, vote.answer) for vote in read_answer_file(path).votes)
    assert found == Counter((row[3], words[row[4]]) for row in rows)
