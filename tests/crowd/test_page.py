import csv
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from browser import BROWSERS, answer_page, launched, opened, reload, save, sign_in

from kgeval_spark.crowd.formats.answers import HAS_ANSWERS, read_answers
from kgeval_spark.crowd.page import render_page
from kgeval_spark.crowd.sentences import sentence
from kgeval_spark.crowd.sheets import ASK, Sheet, Task
from kgeval_spark.files.small import read_rows
from kgeval_spark.identity import belief_id


def task(*triple, **others):
    return Task(belief_id(*triple), *triple, f"{ASK['truth']} " + sentence(triple, {}, {}), **others)


TASKS = [
    task("Mira", "playsFor", "Herons"),
    task("Mira", "wasBornIn", "Ely"),
    task("Zoë", "playsFor", "Owls"),
    task("Tom", "coaches", "Owls"),
]
SHEET = Sheet("r1", "main", 3, TASKS, "Ana")
MARKUP = '</script><!-- <img src=x> <b>"it\'s"</b> &amp; {{ 1 }} \u2028 😀'


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def written(tmp_path):
    def write(**changes):
        path = tmp_path / f"page-{len(list(tmp_path.glob('*.html')))}.html"
        path.write_text(render_page(replace(SHEET, **changes)), encoding="utf-8")
        return path

    return write


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def reopen(page, file):
    """Put another file in the page's place, as `next` does."""
    Path(unquote(urlsplit(page.url).path)).write_bytes(Path(file).read_bytes())
    reload(page)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return [row[name] for row in rows_of(path)]


def test_an_earlier_answer_leaves_no_trace():
    answered = [replace(one, answer="false") for one in TASKS]
    assert render_page(replace(SHEET, tasks=answered)) == render_page(SHEET)


def test_answers_are_kept_by_store_person_and_belief(browser, written):
    with opened(browser, written()) as page:
        press(page, "t", "f")
        for changes, count in [
            ({"tasks": TASKS[:0:-1], "batch": 4}, "1 of 3"),
            ({"worker": "ANA"}, "2 of 4"),
            ({"worker": "Bo"}, "0 of 4"),
            ({"store": "another"}, "0 of 4"),
        ]:
            reopen(page, written(**changes))
            assert page.text_content("#count") == f"{count} answered"


def test_the_saved_file_is_an_answer_file(browser, written, tmp_path):
    answers = {TASKS[0].belief_id: "true", TASKS[2].belief_id: "false", TASKS[3].belief_id: "unsure"}
    path = answer_page(browser, written(worker=None), answers, tmp_path, name=" Fritz  Tüftler ")
    assert path.name == "answers-batch-3-Fritz-Tüftler.csv"
    header = "\ufeffbelief_id,subject,predicate,object,answer,worker,answered_at,seconds\r\n"
    assert path.read_bytes().startswith(header.encode())
    votes = read_answers(str(path), read_rows(path, HAS_ANSWERS)).votes
    assert {vote.belief_id: vote.answer for vote in votes} == answers
    assert {vote.worker for vote in votes} == {"Fritz Tüftler"}
    first, skipped, *_ = rows_of(path)
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}Z", first["answered_at"])
    assert abs(datetime.now(UTC) - datetime.fromisoformat(first["answered_at"])) < timedelta(minutes=5)
    assert (skipped["answer"], skipped["answered_at"], skipped["seconds"]) == ("", "", "")


def test_changes_and_undo_survive_a_reload(browser, written, tmp_path):
    with opened(browser, written()) as page:
        warnings = []
        page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
        assert page.text_content("#subject-title") == "1 of 2 about Mira"
        press(page, "t", "f", "u", "z", "ArrowLeft")
        assert page.get_attribute("#false", "aria-pressed") == "true"
        press(page, "t")
        page.reload()
        assert warnings == ["beforeunload"]
        assert page.text_content("#sentence") == "Zoë plays for Owls."
        assert page.inner_text(".state").split("\n") == ["2 of 4 answered", "Not saved yet"]
        press(page, "z")
        assert column(save(page, tmp_path), "answer") == ["true", "false", "", ""]
        page.reload()
        assert (warnings, page.text_content("#saved")) == (["beforeunload"], "Download started")


def test_only_a_plain_press_or_a_single_click_answers(browser, written):
    with opened(browser, written(worker=None)) as page:
        press(page, "Space", "Enter")
        assert page.is_hidden("#answers")
        page.keyboard.type("fut")
        press(page, "Enter", "Control+f", "Alt+t", "Meta+u", "Shift+T")
        page.focus("#place")
        press(page, "t", "Backspace", "Delete", "2", "Enter")
        assert (page.text_content("#count"), page.input_value("#place")) == ("0 of 4 answered", "2")
        for key in ("t", "Enter"):
            page.focus("#true")
            for _ in range(3):
                page.keyboard.down(key)
            page.keyboard.up(key)
        press(page, "ArrowRight")
        assert page.text_content("#end-title") == "2 left to answer"
        page.click("#resume")
        page.fill("#place", "2")
        if browser.browser_type.name == "chromium":
            page.dblclick("#false")
        else:  # Firefox's driver does not count clicks
            page.click("#false")
            page.dispatch_event("#false", "click", {"detail": 2})
        page.click("text=How this works")
        page.uncheck("#use-keys")
        press(page, "t")
        assert page.text_content("#count") == "3 of 4 answered"


def test_two_people_share_a_browser(browser, written, tmp_path):
    with opened(browser, written(worker=None)) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        sign_in(page, "Ana")
        press(page, "t", "t")
        page.reload()
        page.click("#switch")
        sign_in(page, "Bo")
        press(page, "f")
        assert column(save(page, tmp_path), "answer") == ["false", "", "", ""]
        other = page.context.new_page()
        other.goto(page.url)
        other.click("text=Continue as Ana")
        assert column(save(other, tmp_path), "answer") == ["true", "true", "", ""]


def test_two_tabs_keep_each_others_answers(browser, written, tmp_path):
    with opened(browser, written()) as page:
        other = page.context.new_page()
        other.goto(page.url)
        press(other, "ArrowRight", "f")
        page.wait_for_selector("text=1 of 4 answered")
        press(page, "t")
        assert column(save(page, tmp_path), "answer") == ["true", "false", "", ""]


@pytest.mark.parametrize(
    "fault",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})",
        "addEventListener('keyup', () => Storage.prototype.setItem = () => { throw new Error('full') })",
    ],
    ids=["denied", "fills up"],
)
def test_it_warns_and_works_without_storage(browser, written, tmp_path, fault):
    with opened(browser, written(), first=fault) as page:
        assert page.is_visible("#no-storage") == ("denied" in fault)
        press(page, "t", "f")
        assert page.is_visible("#no-storage")
        assert column(save(page, tmp_path), "answer") == ["true", "false", "", ""]


def test_seconds_leave_out_a_hidden_tab_and_long_idleness(browser, written, tmp_path):
    clock = """
        window.seconds = 0;
        performance.now = () => seconds * 1000;
        window.hide = (value) => {
            Object.defineProperty(document, 'hidden', {value, configurable: true});
            document.dispatchEvent(new Event('visibilitychange'));
        }"""
    with opened(browser, written(), first=clock) as page:
        page.evaluate("seconds += 2")
        page.reload()
        steps = [
            ("seconds += 5", "t"),
            ("seconds += 3; hide(true); seconds += 60; hide(false); seconds += 1", "t"),
            ("seconds += 5000", "t"),
            ("seconds += 2", "ArrowLeft"),
            ("seconds += 9", "ArrowRight"),
            ("seconds += 0.5", "t"),
        ]
        for script, key in steps:
            page.evaluate(script)
            press(page, key)
        assert column(save(page, tmp_path), "seconds") == ["7.0", "4.0", "120.0", "2.5"]


def test_users_text_stays_text(browser, written, tmp_path):
    shown = {MARKUP: [MARKUP, "data:text/html,x", "https://example.org/a_(b)"]}
    objects = [MARKUP, "=1+1", "-5", "-5+x", "@a", "two\r\nlines; more"]
    triples = [("javascript:void(0)", "http://example.org/p", object) for object in objects]
    tasks = [task(*triple, shown=shown, names={triple[1]: MARKUP}) for triple in triples]
    instructions = f"{MARKUP}\n(See https://example.org/guide.)"
    file = written(
        tasks=tasks, release=MARKUP, audit=MARKUP, worker=f"=../{MARKUP}", instructions=instructions
    )
    with opened(browser, file) as page:
        for part in ("#sentence", "#shown dt", "#shown dd", "#terms", "#instructions", "#worker", ".title"):
            assert MARKUP in page.text_content(part)
        assert page.locator("img, #belief b, header b").count() == 0
        links = page.eval_on_selector_all("a", "links => links.map(a => [a.href, a.rel])")
        search, *others = (href for href, _ in links)
        assert search.startswith("https://duckduckgo.com/?q=javascript")
        assert others == ["https://example.org/a_(b)", "http://example.org/p", "https://example.org/guide"]
        assert {rel for _, rel in links} == {"noopener noreferrer"}
        assert page.get_attribute("[http-equiv=Content-Security-Policy]", "content").startswith(
            "default-src 'none';"
        )
        path = save(page, tmp_path)
    assert re.fullmatch(r"answers-batch-3-[\w-]{1,45}\.csv", path.name)
    assert column(path, "object") == [MARKUP, "'=1+1", "-5", "'-5+x", "'@a", "two\r\nlines; more"]
    assert set(column(path, "worker")) == {f"'=../{MARKUP}"}


def test_a_phone_needs_no_scrolling_to_answer(browser, written):
    tasks = [
        task("http://example.org/" + "x" * 300, "abstract", "Long text. " * 200, shown={"s": ["y" * 300]})
    ]
    phone = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
    with opened(browser, written(tasks=tasks, instructions="Be strict.\n" * 60), **phone) as page:
        assert page.locator("#sentence").bounding_box()["y"] + 60 < page.locator("footer").bounding_box()["y"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert (
            page.locator("#instructions").bounding_box()["y"] < page.locator("#sentence").bounding_box()["y"]
        )
        box = page.locator("#false").bounding_box()
        assert box["height"] >= 44 and box["y"] + box["height"] <= 667
        # Firefox's driver has no touch screen.
        tap = page.touchscreen.tap if browser.browser_type.name == "chromium" else page.mouse.click
        tap(box["x"] + 20, box["y"] + 20)
        page.wait_for_selector("#end")
        assert page.text_content("#tally").split() == ["0", "true", "1", "false", "0", "unsure"]


def test_ten_thousand_beliefs_are_not_all_drawn(browser, written, tmp_path):
    tasks = [
        Task(f"b{i:024x}", "Mira", "knows", f"P{i}", f"Is this true? Mira knows P{i}.") for i in range(10_000)
    ]
    with opened(browser, written(tasks=tasks)) as page:
        page.fill("#place", "10000")
        press(page, "Enter", "t", "ArrowLeft")
        assert page.locator("body *").count() < 200
        assert column(save(page, tmp_path), "answer") == [""] * 9_999 + ["true"]


def test_space_after_a_click_answers_nothing(browser, written):
    with opened(browser, written()) as page:
        page.click("#false")
        press(page, "Space", "Enter")
        assert page.text_content("#count") == "1 of 4 answered"


def test_typing_a_number_goes_to_that_belief(browser, written):
    tasks = [task("Mira", "knows", f"P{i}") for i in range(1, 31)]
    with opened(browser, written(tasks=tasks)) as page:
        page.keyboard.type("12\n")
        assert (page.text_content("#count"), page.text_content("#sentence")) == (
            "0 of 30 answered",
            "Mira | knows | P12",
        )
        press(page, "t")
        assert page.text_content("#count") == "1 of 30 answered"


@pytest.mark.parametrize(
    ("presses", "expected"),
    [
        (
            [("\u0435", "KeyT"), ("\u0430", "KeyF"), ("\u0433", "KeyU"), ("\u044f", "KeyZ")],
            ["true", "false", "", ""],
        ),
        (
            [
                ("t", "KeyT"),
                ("f", "KeyF"),
                ("w", "KeyZ"),
                ("z", "KeyW"),
                ('"', "Digit3"),
                ("Enter", "Enter"),
                ("u", "KeyU"),
            ],
            ["true", "", "unsure", ""],
        ),
    ],
    ids=["Cyrillic", "AZERTY"],
)
def test_keys_work_on_other_layouts(browser, written, tmp_path, presses, expected):
    script = """([key, code]) =>
        document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, code, bubbles: true}))"""
    with opened(browser, written()) as page:
        for one in presses:
            page.evaluate(script, one)
        assert column(save(page, tmp_path), "answer") == expected


def test_a_pasted_name_loses_its_invisible_marks(browser, written, tmp_path):
    path = answer_page(
        browser, written(worker=None), {TASKS[0].belief_id: True}, tmp_path, "\u202aAna \u200f Li\u202c"
    )
    assert (path.name, column(path, "worker")[0]) == ("answers-batch-3-Ana-Li.csv", "Ana Li")
    path.write_text(path.read_text().replace("Ana Li", "\u200eAna Li"))
    assert {vote.worker for vote in read_answers(str(path), read_rows(path, HAS_ANSWERS)).votes} == {"Ana Li"}


def test_each_save_has_the_name_that_the_page_gives_and_the_text_is_there_too(browser, written, tmp_path):
    with opened(browser, written()) as page:
        press(page, "t", "t", "t", "t")
        first, second = save(page, tmp_path), save(page, tmp_path)
        assert first.name != second.name == page.text_content("#end-advice code")
        page.click("#no-file summary")
        assert page.input_value("#file-text") == second.read_text(encoding="utf-8-sig")


def test_a_withdrawal_alone_can_be_copied_too(browser, written, tmp_path):
    with opened(browser, written()) as page:
        for key in "tz":
            press(page, key)
            save(page, tmp_path)
        page.click("#no-file summary")
        assert ",withdrawn," in page.input_value("#file-text")


def test_a_small_phone_shows_a_tie_once_somebody_has_given_a_real_name(browser, written):
    tasks = [
        replace(one, is_tied=True, judged_by=["Annabel Lee-Smith", "Robert de la Cruz"]) for one in TASKS
    ]
    file = written(tasks=tasks, worker=None, instructions="Be strict. " * 45)
    with opened(browser, file, viewport={"width": 360, "height": 560}) as page:
        for name in ("Anonymous", "\u200d"):
            sign_in(page, name)
            assert page.is_visible("#not-for")
        sign_in(page, "Cy")
        box = page.locator("#sentence").bounding_box()
        assert box["y"] + box["height"] < page.locator("footer").bounding_box()["y"]
