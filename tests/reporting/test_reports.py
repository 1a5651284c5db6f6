"""What a reader sees in the reports: in a browser, on a phone and on paper."""

import re
from contextlib import contextmanager
from dataclasses import replace

import pytest
from browser import BROWSERS, launched, opened, printed
from helpers import answer_file, one_round, write_table
from series import FIRST, MARKUP, SECOND, THIRD, TRUTH

import kgeval_spark as kg
from kgeval_spark.audit.state import Progress
from kgeval_spark.cli.status_lines import status_lines
from kgeval_spark.reporting.audit import audit_page
from kgeval_spark.reporting.audit_data import report_data
from kgeval_spark.reporting.prefixes import Prefixes
from kgeval_spark.results.auditing import PredicateStatus
from kgeval_spark.results.wording import caveats_of, change_caveats, percent
from kgeval_spark.runtime.workspace import Workspace

PHONE = {"width": 375, "height": 700}
DBP = "http://dbpedia.org/property/"
OLD_MARK = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="kgeval">\n'


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as started:
        yield started


@pytest.fixture(scope="module")
def data(stages):
    with Workspace(stages / "finished", None) as workspace:
        return report_data(workspace, SECOND, "main")


@pytest.fixture
def reported(browser, tmp_path):
    return lambda store, **where: opened(
        browser, kg.report(store, tmp_path / "report.html", **where).file, viewport=PHONE
    )


@pytest.fixture
def altered(browser, data, tmp_path):
    """Open the report on one release, with other figures than its store has."""

    @contextmanager
    def open_(status, **others):
        alone = {"change": None, "releases": [], "rounds": [], "now": replace(data.now, **status)}
        file = tmp_path / "altered.html"
        file.write_text(audit_page(replace(data, **alone | others)), encoding="utf-8")
        with opened(browser, file, viewport=PHONE) as page:
            yield page

    return open_


def text_of(page, selector="header"):
    return " ".join(page.inner_text(selector).split())


def too_wide(page):
    return page.evaluate(
        """[...document.querySelectorAll('html, .scroll, .beliefs li')]
        .filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.innerText.slice(0, 40))"""
    )


def test_the_report_reads_on_a_phone_and_keeps_names_as_text(stages, reported):
    store = stages / "finished"
    now = kg.status(store, release=SECOND)
    false = [one for one in kg.suspects(store, release=SECOND, top=1000).suspects if one.label == "false"]
    with reported(store, release=SECOND) as page:
        assert page.inner_text("h1") == f"Accuracy of release {SECOND}"
        summary = text_of(page)
        assert f"between {now.low:.1%} and {now.high:.1%}. It is less accurate than {FIRST}." in summary
        assert f"The drop shows most in {MARKUP} (-" in summary
        assert "and fresh (new, 0% true)." in summary
        assert page.locator("figure svg").count() == 4
        assert page.locator("img, script, b").count() == 0
        assert THIRD not in page.inner_text("main")
        assert too_wide(page) == []

        assert f"People judged {len(false)} beliefs false" in text_of(page, "main")
        assert page.locator(".judged code").all_text_contents() == [one.belief_id for one in false]
        assert page.locator(".judged code").first.is_visible()
        doubted = page.locator(".predicted code").first.inner_text()
        assert kg.explain(store, doubted, release=SECOND).label is None


def test_a_change_that_is_not_the_difference_of_the_estimates_is_explained(data, altered):
    change = replace(data.change, before=0.843, after=0.793, change=-0.043)
    with altered({}, change=change) as page:
        assert "From 84.3% to 79.3% is -5.0 points, and the change is -4.3. Each estimate" in text_of(page)
    assert list(change_caveats(replace(change, change=-0.05))) == []
    [rounded] = change_caveats(replace(change, before=0.8434, after=0.7926, change=-0.0508))
    assert rounded.endswith("-5.1. The rest is rounding.")
    [apart] = change_caveats(replace(change, change=-0.05, method="independent"))
    assert "audited apart" in apart


def test_a_scoped_audit_is_no_figure_for_the_release(stage, reported):
    store = stage("arrived")
    _, now = one_round(store, TRUTH, where={"predicate": ["p", "q"]}, size=30)
    with reported(store) as page:
        assert page.inner_text("h1") == f"Accuracy of part of release {SECOND}"
        headline = (
            f"About {now.accuracy:.0%} of the {now.beliefs} beliefs whose predicate is p or q are true,"
        )
        assert text_of(page, "header strong >> nth=0") == headline
        assert f"It is not compared with {FIRST}." in text_of(page)
        assert not re.search("accurate than|Change, in points|whole release", text_of(page, "body"))
        assert "Only beliefs whose predicate is p or q" in text_of(page, ".releases")
        assert page.locator("svg[aria-label^='Accuracy by release']").count() == 0


def test_a_change_within_a_scope_is_said_of_that_part(data, altered):
    progress = Progress(scope="a", listed=True, conditions={"source": [MARKUP]})
    with altered({}, progress=progress, change=data.change) as page:
        assert f"beliefs whose source is {MARKUP} and that are on the audit's list are true" in text_of(page)
        assert f"This part is less accurate than it was in {FIRST}." in text_of(page)


def test_an_open_batch_shows_its_progress_and_then_its_unsure_answers(stage, reported, tmp_path):
    store = stage("built")
    with reported(store) as page:
        assert "There is no estimate yet" in text_of(page)
    rows = kg.next_batch(store, size=60).rows
    now = kg.submit(answer_file(tmp_path / "a.csv", rows[:50], TRUTH), store)
    with reported(store) as page:
        assert "50 of the 60 beliefs in the open batch have their answers." in text_of(page)
        assert f"({now.provisional_low:.1%} to {now.provisional_high:.1%})" in text_of(page)
    unsure = [(row["belief_id"], "unsure") for row in rows[50:]]
    now = kg.submit(write_table(tmp_path / "b.csv", ("belief_id", "answer"), unsure), store)
    with reported(store) as page:
        assert f"between {now.unsure_low:.1%} and {now.unsure_high:.1%}" in text_of(page)
        assert "unsure of 10 beliefs" in text_of(page)
        assert "kgeval next --unsure" in page.locator("header code").all_inner_texts()


def test_the_summary_has_every_warning_of_the_status(data, altered):
    doubts = {"unsure": 3, "skipped": 2, "skipped_width": 0.01, "tied": 1, "done_reason": "budget"}
    doubts |= {"worker_error": 0.05, "second_look_cost": 1.2, "error_bound": 4.0, "provisional": True}
    now = replace(data.now, **doubts)
    warnings = [text for _, text in caveats_of(now)]
    assert len(warnings) == 8
    with altered(doubts, newest=True) as page:
        for text in warnings:
            assert text in "\n".join(status_lines(now))
            assert text.replace("`", "") in text_of(page)


def test_a_figure_that_rests_on_retracted_answers_says_so(stage, reported):
    store = stage("finished")
    kg.compact(store, keep_releases=1)
    kg.retract(store, "main-1.csv", batch=0)
    with reported(store) as page:
        assert kg.check(store, min_accuracy=0.5).conditions[0].advice in text_of(page)


@pytest.mark.parametrize(
    ("accuracy", "low", "headline"),
    [(0.997, 0.97, "About 99.7% of"), (1.0, 0.97, "Nearly all of"), (1.0, 1.0, "100.0% of")],
)
def test_a_headline_is_not_rounded_to_perfection(altered, accuracy, low, headline):
    with altered({"accuracy": accuracy, "low": low, "high": 1.0, "predicates": []}) as page:
        assert text_of(page, "header strong").startswith(headline)


def test_only_all_is_100_percent_and_only_none_is_0():
    shares = (0, 0.0004, 0.0006, 0.9994, 0.9995, 1)
    assert list(map(percent, shares)) == ["0.0%", "<0.1%", "0.1%", "99.9%", ">99.9%", "100.0%"]
    assert percent(0.997, 0) == ">99%"


def test_predicates_are_ranked_by_the_errors_that_they_surely_have(altered):
    predicates = [
        *(PredicateStatus(f"{DBP}single{i}", 1, 1, 0.0, 0.0, 0.0, 1) for i in range(30)),
        PredicateStatus(f"{DBP}unchecked", 900, 0, 0.8, 0.0, 1.0, 0),
        PredicateStatus(f"{DBP}length", 16, 2, 0.4, 0.0, 0.56, 0),
        PredicateStatus("http://example.org/vocabulary#yearsActiveInTheLeague", 31, 3, 0.4, 0.0, 0.6, 0),
    ]
    with altered({"predicates": predicates}) as page:
        names = page.locator(".predicates td.text:visible").all_inner_texts()
        assert names[:3] == ["vocabulary:yearsActiveInTheLeague", "dbp:length", "dbp:single0"]
        labels = page.locator("figure svg text").all_text_contents()
        assert {"yearsActiveInTheLeague", "dbp:length"} <= set(labels)
        assert f"dbp: {DBP}" in text_of(page, ".prefixes")
        page.click("summary:has-text('18 more predicates')")
        assert "dbp:unchecked 180 0 to 900 *80.0%" in text_of(page, "details >> nth=0")


def test_prefixes_keep_namespaces_apart_and_leave_other_addresses_whole():
    terms = ["http://a.org/terms/p", "http://b.org/terms/p", "http://c.org/p", "plain"]
    prefixes = Prefixes(terms)
    assert list(map(prefixes.shorten, terms)) == ["terms:p", "terms2:p", "ns:p", "plain"]
    for address in ("http://d.org/page", DBP, f"http://d.org/?to={DBP}x"):
        assert prefixes.shorten(address) == address


def test_a_long_reason_is_whole_and_has_room_on_a_phone_and_on_paper(data, altered):
    rule = " & ".join(f'"{DBP}p{i}"(X{i}, X{i + 1})' for i in range(20)) + " -> last(X0, X20)."
    row = data.predicted_false[0] | {"subject": "x" * 150, "reason": f"It conflicts by the rule {rule}"}
    with altered({"predicates": []}, predicted_false=[row]) as page:
        assert text_of(page, ".predicted").endswith('"dbp:p19"(X19, X20) -> last(X0, X20).')
        assert too_wide(page) == []
        assert page.locator(".predicted p").bounding_box()["width"] > 0.85 * PHONE["width"]
        lines = [line for sheet in printed(page) for line in sheet.splitlines() if "dbp:p" in line]
        assert (3 <= len(lines) <= 8, "last(X0" in "".join(printed(page))) == (True, True)


def test_scores_name_no_winner_by_chance_and_print_on_a_few_pages(browser, tmp_path):
    gold, file = [f"term {i:03}" for i in range(300)], tmp_path / "scores.html"
    outputs = {"a": gold[:151], "b": gold[150:], "empty": []}
    scores = kg.score_terms(outputs, gold, tau=0, sweep=[0], report=file)
    assert scores.comparisons[0].p_value > 0.5
    with opened(browser, file, viewport={"width": 700, "height": 1000}) as page:
        assert "No output is clearly the best: adapted F1 does not tell a from b (p = " in text_of(page)
        assert "is empty, so it scores 0." in text_of(page)
        assert len(printed(page)) <= 5
    kg.score_terms({"a": gold[:200], "b": gold[:20]}, gold, tau=0, sweep=[0], report=file)
    with opened(browser, file, viewport=PHONE) as page:
        assert "a has the best adapted F1, by a clear lead." in text_of(page)
        assert "empty" not in text_of(page)
        assert too_wide(page) == []


def test_a_page_replaces_only_its_own_kind(stage, tmp_path):
    store, file = stage("built"), tmp_path / "page.html"
    writers = [
        ("batch", lambda: kg.next_batch(store, file, size=3)),
        ("report", lambda: kg.report(store, file)),
        ("report", lambda: kg.score_terms(["a"], ["a"], sweep=[0], report=file)),
    ]
    contents = [
        (None, "<title>Accuracy of my graph</title>"),
        ("batch", f"{OLD_MARK}<title>Check batch 1 · Accuracy of release</title>"),
        ("report", f"{OLD_MARK}<title>Accuracy of release v1</title>"),
        ("report", f"{OLD_MARK}<title>Scores of terms against gold</title>"),
    ]
    for kind, write in writers:
        file.unlink(missing_ok=True)
        write()
        contents.append((kind, file.read_text(encoding="utf-8")))
    for held, content in contents:
        for kind, write in writers:
            file.write_text(content, encoding="utf-8")
            if kind == held:
                write()
                assert file.read_text(encoding="utf-8").rstrip().endswith("</html>")
            else:
                with pytest.raises(kg.KgevalError, match=f"is no {kind}"):
                    write()
                assert file.read_text(encoding="utf-8") == content
    (other := tmp_path / "mine.htm").write_text("<p>mine</p>")
    with pytest.raises(kg.KgevalError, match="is no report"):
        kg.score_terms(["a"], ["a"], report=other)
