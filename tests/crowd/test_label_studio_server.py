"""The round trip through a real Label Studio."""

import json
import os
import secrets
import time
import urllib.request

import browser
import pytest
from playwright.sync_api import expect
from servers import HOST, free_port, running
from sheets import OBJECTS, sheet_of

from kgeval_spark.crowd.formats.label_studio import config_of, tasks_of
from kgeval_spark.crowd.formats.reading import read_answer_file

pytestmark = pytest.mark.label_studio

OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
EXPORTS = {"JSON": "full.json", "JSON_MIN": "min.json", "CSV": "flat.csv"}
EMAIL = "ann@example.org"
INSTRUCTIONS = 'Pay $5 <b>only</b> if "sure".\nAsk $question.'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its address, and the token that is also its user's password."""
    if not (program := os.environ.get("KGEVAL_LABEL_STUDIO")):
        pytest.skip("run `make test-label-studio`, or set KGEVAL_LABEL_STUDIO to the label-studio program")
    home, port, token = tmp_path_factory.mktemp("label-studio"), free_port(), secrets.token_hex(20)
    command = [program, "start", "--no-browser", "--internal-host", HOST, "--port", port, "--data-dir", home]
    command += ["--username", EMAIL, "--password", token]
    command += ["--user-token", token, "--enable-legacy-api-token"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONUNBUFFERED": "1", **OFFLINE}
    with running(command, home / "log", "Starting development server", env=env, cwd=home):
        yield f"http://{HOST}:{port}", token


@pytest.fixture(scope="module")
def api(server):
    address, token = server
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None, method=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{address}/api/{path}", data, headers, method=method)
        with opener.open(request, timeout=120) as response:
            return response.read() if "/export" in path else json.load(response)

    return call


def project_of(api, sheet):
    project = api("projects/", {"title": "Audit", "label_config": config_of(sheet).decode()})["id"]
    tasks = api(f"projects/{project}/import?return_task_ids=true", tasks_of(sheet))["task_ids"]
    assert len(tasks) == len(sheet.tasks)
    return project, tasks


def result(choice):
    return [{"from_name": "answer", "to_name": "question", "type": "choices", "value": {"choices": [choice]}}]


def exported(api, project, folder):
    for kind, name in EXPORTS.items():
        path = folder / name
        path.write_bytes(api(f"projects/{project}/export?exportType={kind}&download_all_tasks=true"))
        yield read_answer_file(path).votes


@pytest.mark.parametrize("worker", [None, "=Zoë"])
def test_all_three_exports_give_the_same_votes(api, tmp_path, worker):
    sheet = sheet_of(10, worker=worker, instructions=INSTRUCTIONS)
    project, tasks = project_of(api, sheet)
    ann = api("current-user/whoami")["id"]
    name = secrets.token_hex(4)
    bob = api("users/", {"email": f"{name}@example.org", "username": name})["id"]

    def annotate(row, choice, **more):
        body = {"result": result(choice) if choice else [], "lead_time": 2.5, **more}
        return api(f"tasks/{tasks[row]}/annotations/", body)["id"]

    annotate(0, "True")
    annotate(1, "Unsure")
    api(f"annotations/{annotate(2, 'True')}/", {"result": result("False")}, "PATCH")
    annotate(3, "True")
    time.sleep(0.01)
    annotate(3, "False")
    annotate(4, "True")
    annotate(4, "False", completed_by=bob)
    annotate(5, "True", was_cancelled=True)
    annotate(6, None)
    api(f"tasks/{tasks[7]}/drafts", {"result": result("True")})
    api("predictions/", {"task": tasks[8], "result": result("True")})

    full, *flat = (
        {(vote.belief_id, vote.worker): (vote.answer, vote.seconds, vote.answered_at) for vote in votes}
        for votes in exported(api, project, tmp_path)
    )
    ids, own = [task.belief_id for task in sheet.tasks], worker or f"label-studio-{ann}"
    assert {key: answer for key, (answer, _, _) in full.items()} == {
        (ids[0], own): "true",
        (ids[1], own): "unsure",
        (ids[2], own): "false",
        (ids[3], own): "false",
        (ids[4], own): "true",
        (ids[4], f"label-studio-{bob}"): "false",
    }
    assert all(seconds == 2.5 and abs(at.timestamp() - time.time()) < 600 for _, seconds, at in full.values())
    assert flat == [full, full]


def test_exports_of_an_untouched_project_hold_no_votes(api, tmp_path):
    project, _ = project_of(api, sheet_of(2))
    assert list(exported(api, project, tmp_path)) == [[], [], []]


def test_a_checker_sees_plain_text_and_answers_by_key(server, api, tmp_path, monkeypatch):
    address, password = server
    sheet = sheet_of(4, worker="Ann", instructions=INSTRUCTIONS)
    project, tasks = project_of(api, sheet)
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
    monkeypatch.setattr(browser, "FLAGS", [*browser.FLAGS, only_loopback, "--no-proxy-server"])
    with browser.chromium() as chromium:
        page = chromium.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{address}/user/login/")
        page.fill("[name=email]", EMAIL)
        page.fill("[name=password]", password)
        with page.expect_navigation():
            page.press("[name=password]", "Enter")
        page.goto(f"{address}/projects/{project}/data?task={tasks[3]}")
        form = page.locator(".lsf-main-view")
        form.get_by_text("Unsure").wait_for()
        page.screenshot(path=tmp_path / "task.png")
        for text in (*INSTRUCTIONS.splitlines(), OBJECTS[3], "Source $page: https://", "<i>wiki</i>"):
            expect(form).to_contain_text(text)
        page.keyboard.press("2")
        with page.expect_response(
            lambda reply: reply.request.method == "POST" and "/annotations" in reply.url
        ):
            page.get_by_role("button", name="Submit").first.click()
    for (vote,) in exported(api, project, tmp_path):
        assert (vote.belief_id, vote.worker, vote.answer) == (sheet.tasks[3].belief_id, "Ann", "false")
