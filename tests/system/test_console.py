"""The console in Chromium. With PROBATIVE_SCREENSHOTS set to a folder, it keeps a picture of each page."""

import json
import os
import threading
from pathlib import Path

import pytest
from conftest import EXAMPLE, INCIDENT, browser_page, http, scripted_model
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


class Console:
    def __init__(self, page, url, key, may_answer):
        self.page, self.url, self.key, self.may_answer = page, url, key, may_answer
        self.report = page.frame_locator("iframe")

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def go(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def shows(self, picture, text, within=None):
        expect((within or self.page).locator("body")).to_contain_text(text)
        if folder := os.environ.get("PROBATIVE_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{picture}.png")

    def replay(self, agent):
        self.go("Evaluate on your history")
        self.page.get_by_label("Agent").select_option(agent)
        self.page.locator("input[type=file]").set_input_files(EXAMPLE)
        self.shows("as-read", f"findings will be put to {agent}")
        self.press("Start")


@pytest.fixture
def console(desk):
    may_answer, problems = threading.Event(), []
    with scripted_model(lambda request, _: may_answer.wait() and json.dumps(request["messages"])) as model:
        agents = {"echo": {"model": "openai/x", "base_url": model}}
        desk.configure({"agents": agents, "sources": {"incident": {"type": "snapshot", "path": str(INCIDENT)}}})
        desk.env["PROBATIVE_SIGNING_KEY"] = "0123456789abcdef" * 2
        with desk.serving() as url, browser_page() as page:
            page.on("pageerror", lambda error: problems.append(error))
            page.on("console", lambda message: "Failed to load" in message.text or problems.append(message.text))
            page.on("request", lambda request: url in request.url or problems.append(request.url))
            console = Console(page, url, desk.key(), may_answer)
            page.goto(url)
            for key, picture, text in [("wrong", "sign-in", "is unknown"), (console.key, "no-runs", "no run yet")]:
                page.get_by_label("Your API key").fill(key)
                console.press("Sign in")
                console.shows(picture, text)
            yield console
            may_answer.set()
    assert not problems


def test_from_a_dropped_file_to_reports_a_comparison_and_approvals(desk, console):
    page = console.page
    assert page.evaluate("document.cookie") == ""
    for agent in ["builtin:constant", "builtin:lookup"]:
        console.replay(agent)
        console.shows("report", "Method", console.report)
    expect(console.report.get_by_role("status")).to_contain_text("Showing 50 of")
    with page.expect_download() as download:
        page.get_by_role("link", name="markdown").click()
    assert download.value.path().read_text() == desk.run("runs", "export", "latest").stdout
    with page.expect_download() as download:
        console.press("Signed bundle")
    desk.run("bundle", "verify", download.value.path())

    console.go("Runs")
    console.shows("runs", "builtin:constant")
    for box in page.get_by_role("checkbox").all():
        box.check()
    console.press("Compare")
    console.shows("comparison", "McNemar", console.report)

    console.go("Approvals")
    console.shows("no-approvals", "Nothing is waiting")
    body = {"findings": [{"finding_id": "L1", "title": MARKUP}], "agent": "builtin:constant"}
    http("POST", f"{console.url}/api/v1/triage", body, key=console.key)
    page.reload()
    console.shows("approvals", MARKUP)
    console.press("Accept")
    console.shows("no-approvals", "Nothing is waiting")
    console.press("Sign out")
    console.shows("signed-out", "Your API key")


def test_a_bad_file_a_cancelled_run_and_a_failed_one_say_why(desk, console):
    (desk.folder / "bad.csv").write_text("id,closed_at\n1,2026-01-01\n")
    console.go("Evaluate on your history")
    console.page.locator("input[type=file]").set_input_files(desk.folder / "bad.csv")
    console.shows("bad-file", "no column for disposition; name it under")
    console.go("Runs")
    console.replay("echo")
    console.shows("running", "asking, 0 of")
    console.press("Cancel")
    console.shows("cancelled", "This run was cancelled")
    console.may_answer.set()
    console.replay("echo")
    console.shows("failed", "This run failed")


def test_attack_cases_and_verify_questions_are_shown(console):
    console.may_answer.set()
    console.go("Attack")
    console.shows("attack", "Attack an agent")
    console.press("Start")
    console.shows("attack-report", "attack succeeded", console.report)
    console.report.locator("#rows tr button").first.click()
    console.shows("attack-case", "★ Decided", console.report)
    console.replay("builtin:lookup")
    console.shows("replayed", "The agent caught", console.report)
    console.go("Attack")
    console.press("Inject")
    console.shows("injected", "call an attack harmless", console.report)
    console.go("Verify")
    console.shows("verify-empty", "Verify a conclusion")
    console.press("Start")
    console.shows("verify-refused", "Paste a case first")
    console.page.get_by_label("The case").fill((INCIDENT / "case.json").read_text())
    console.shows("verify", "The probes will ask: incident")
    console.press("Start")
    console.shows("verify-report", "ledger", console.report)
