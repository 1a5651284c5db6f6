"""Drive the labelling page in a real browser.

with chromium() as browser:
    saved = answer_page(browser, page_file, {belief_id: True, ...}, folder)
"""

import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright
from pypdf import PdfReader

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
KEYS = {True: "t", False: "f", "true": "t", "false": "f", "unsure": "u", None: "ArrowRight"}


BROWSERS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox-esr", "firefox"],
}
_DOWNLOADS = {}


@contextmanager
def launched(name: str = "chromium") -> Iterator[Browser]:
    """Start an installed browser, or skip the test. Playwright allows one of these at a time."""
    variable = f"KGEVAL_{name.upper()}"
    programs = [os.environ[variable]] if os.environ.get(variable) else BROWSERS[name]
    path = next(filter(None, map(shutil.which, programs)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("KGEVAL_REQUIRE_BROWSER") else pytest.skip
        stop(f"{name} is absent; put it on PATH, or set {variable} to its path")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        else:
            # An ordinary Firefox is driven by WebDriver BiDi, which does not report the page's downloads.
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                downloads_path=folder,
                firefox_user_prefs={"browser.download.alwaysOpenPanel": False},
            )
            _DOWNLOADS[browser] = Path(folder)
        try:
            yield browser
        finally:
            browser.close()


def chromium() -> AbstractContextManager[Browser]:
    return launched("chromium")


@contextmanager
def opened(browser: Browser, file: Path, *, first: str = "", **options) -> Iterator[Page]:
    """Open a page in a new profile, after the script `first`. Any request or error fails the test."""
    faults = []

    def on_request(request):
        if not (request.is_navigation_request() and request.url.startswith("file:")):
            faults.append(f"request for {request.url}")

    with browser.new_context(offline=True, **options) as context:
        context.set_default_timeout(15_000)
        context.on("request", on_request)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        # A request that the page's policy blocks shows only here.
        context.on(
            "console", lambda message: faults.append(message.text) if message.type == "error" else None
        )
        if first:
            context.add_init_script(first)
        page = context.new_page()
        page.goto(Path(file).resolve().as_uri())
        yield page
    assert not faults, faults


def reload(page: Page) -> None:
    """Agree to leave, if the page asks."""

    def agree(dialog):
        dialog.accept()

    page.on("dialog", agree)
    page.reload()
    page.remove_listener("dialog", agree)


def printed(page: Page) -> list[str]:
    """Return the text of each sheet of paper."""
    # Playwright hands Firefox inches where it expects centimetres.
    unit = "in" if page.context.browser in _DOWNLOADS else "cm"
    sheets = PdfReader(io.BytesIO(page.pdf(width=f"21{unit}", height=f"29.7{unit}"))).pages
    assert float(sheets[0].mediabox.width) == pytest.approx(595, abs=3)  # A4, in points
    return [sheet.extract_text() for sheet in sheets]


def sign_in(page: Page, name: str) -> None:
    page.fill("#name", name)
    page.keyboard.press("Enter")


def save(page: Page, folder: Path) -> Path:
    if downloads := _DOWNLOADS.get(page.context.browser):
        page.click("#save")
        for _ in range(200):  # it writes an empty file, and then renames the whole one over it
            files = list(downloads.iterdir())
            if len(files) == 1 and files[0].suffix == ".csv" and files[0].stat().st_size:
                return Path(shutil.move(files[0], Path(folder) / files[0].name))
            page.wait_for_timeout(50)
        pytest.fail("nothing was downloaded")
    with page.expect_download() as waiting:
        page.click("#save")
    path = Path(folder) / waiting.value.suggested_filename
    waiting.value.save_as(path)
    return path


def answer_page(
    browser: Browser, file: Path, answers: Mapping[str, bool | str], folder: Path, name: str = "Ana"
) -> Path:
    """Answer by key and return the saved file. A belief whose id `answers` lacks is skipped."""
    with opened(browser, file) as page:
        if page.is_visible("#name"):
            sign_in(page, name)
        name = page.text_content("#worker")
        for task in tasks_of(page):
            if name not in task["judgedBy"]:
                page.keyboard.press(KEYS[answers.get(task["id"])])
        return save(page, folder)


def tasks_of(page: Page) -> list[dict]:
    return json.loads(page.text_content("#sheet"))["tasks"]
