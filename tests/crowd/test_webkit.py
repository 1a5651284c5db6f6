"""The pages in WebKitGTK, which Playwright cannot drive."""

import csv
import shutil
from pathlib import Path

import pytest
from series import FIRST, SECOND

import kgeval_spark as kg

pytestmark = pytest.mark.webkit
TOO_WIDE = "return document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def driver():
    from selenium import webdriver

    service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"))
    with webdriver.WebKitGTK(options=webdriver.WebKitGTKOptions(), service=service) as started:
        started.set_window_size(400, 760)
        yield started


def test_answers_and_undo_outlast_a_reload_and_reach_the_store(driver, stage, tmp_path):
    store = stage("built")
    batch = kg.next_batch(store, tmp_path / "b.html", workers="Ann", size=12)
    driver.get(Path(batch.files[0]).as_uri())
    driver.find_element("id", "false").click()
    driver.switch_to.active_element.send_keys(" tuz")
    driver.find_element("id", "place").send_keys("12\ue006")  # Enter
    driver.switch_to.active_element.send_keys("u")
    driver.execute_script(
        "addEventListener('beforeunload', (event) => event.stopImmediatePropagation(), true)"
    )
    driver.refresh()
    assert (driver.find_element("id", "count").text, driver.execute_script(TOO_WIDE)) == (
        "3 of 12 answered",
        False,
    )
    driver.execute_script("HTMLAnchorElement.prototype.click = () => {}")  # as if the download were refused
    driver.find_element("id", "save").click()
    (file := tmp_path / "copied.csv").write_text(driver.find_element("id", "file-text").get_property("value"))
    rows = list(csv.DictReader(file.read_text().splitlines()))
    assert [row["answer"] for row in rows] == ["false", "true", *[""] * 9, "unsure"]
    assert kg.submit(file, store).waiting == 9


def test_the_report_fits_a_phone(driver, stages, tmp_path):
    driver.get(Path(kg.report(stages / "finished", tmp_path / "r.html", release=SECOND).file).as_uri())
    assert f"less accurate than {FIRST}" in driver.find_element("tag name", "header").text
    assert not driver.execute_script(TOO_WIDE)
