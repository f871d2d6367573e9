"""Each page of the console, as a newcomer meets it after `init` and `serve`."""

import os
import pty
import re
import subprocess

import pytest
from conftest import BINARY, free_port
from console_driver import console_at, signed_in
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
ALL_PAGES = ["", "review", "runs", "runs/any", "evaluate", "attack", "verify", "settings/keys"]


@pytest.fixture
def console(desk):
    desk.run("init")
    with signed_in(desk) as console:
        yield console


def test_serve_on_a_terminal_prints_a_link_that_signs_in(desk):
    desk.run("init")
    screen, terminal = pty.openpty()
    command = [BINARY, "serve", "--listen", f"127.0.0.1:{free_port()}"]
    with subprocess.Popen(command, cwd=desk.folder, env=desk.env, stderr=terminal) as server:
        os.close(terminal)
        try:
            with open(screen) as lines:
                link = next(line.strip() for line in lines if "#key=" in line)
                with console_at(link.split("/#")[0], None) as console:
                    console.page.goto(link)
                    console.says("Replay the example")
                    assert "key" not in console.page.url
                    assert console.page.evaluate("document.cookie") == ""
                    console.press("Sign out")
                    console.sign_in("wrong")
                    console.looks_right("sign-in", "That key is unknown")
        finally:
            server.terminate()


def test_from_the_example_to_a_deployment_that_is_audited(desk, console):
    page = console.page
    console.looks_right("overview-empty", "No agent triages live yet")
    console.go("Replay the example")
    console.looks_right("evaluate", "will be put to builtin:history, offline")
    console.press("Start")
    console.says("Method", console.report)
    console.looks_right("run", "Signed bundle")
    console.press("Download")
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Markdown").click()
    assert download.value.path().read_text() == desk.run("runs", "export", "latest").stdout
    console.press("Signed bundle")
    with page.expect_download() as download:
        console.confirm("Save the bundle")
    desk.run("bundle", "verify", download.value.path(), "--public-key", "probative-signing.key.pub")

    console.go("Overview")
    console.press("Triage the example's queue")
    console.confirm("Triage it")
    console.looks_right("overview", "not yet shown")
    console.go("Review alerts")
    console.looks_right("review-audit", "Similar past alerts")
    expect(page.locator("main")).not_to_contain_text("The agent said")
    waiting = console.api("/review")["waiting"]["audit"]
    first = page.url
    expect(console.button("Benign")).to_be_enabled()
    page.keyboard.press("4")
    console.says(f"Blind audit ({waiting - 1})")
    page.keyboard.press("u")
    console.says(f"Blind audit ({waiting})")
    assert page.url == first
    for key, left in [("1", waiting - 1), ("3", waiting - 2)]:
        expect(console.button("Benign")).to_be_enabled()
        page.keyboard.press(key)
        console.says(f"Blind audit ({left})")
    expect(page.get_by_role("table", name="Your latest labels").get_by_text("confidence")).to_have_count(2)
    console.looks_right("review-revealed", "The agent said")

    console.go("Overview")
    console.press("Pause")
    console.field("Why (optional)").fill("An incident is going on")
    console.looks_right("pause", "Stop it from closing alerts?")
    console.confirm("Pause")
    console.says("An incident is going on")
    assert console.api("/deployments/latest")["paused"]
    console.press("Resume")
    console.confirm("Resume")
    assert not console.api("/deployments/latest")["paused"]


def test_the_overview_agrees_with_the_status_of_a_watched_deployment(desk, console):
    console.replay()
    desk.run("watch", "--connector-id", "queue", "--from-replay", "latest", "--threshold", "safe", "--once")
    labels = [
        {"finding_id": f"SYN-{number}", "disposition": "benign" if number % 4 else "true_positive"}
        for number in range(1501, 1621)
    ]
    console.api("/feedback", {"labels": labels})
    console.page.reload()
    console.looks_right("overview-measured", "As a table")
    status = console.api("/deployments/latest")
    figures = console.page.locator(".figures > div")
    expect(figures.filter(has_text="Miss rate")).to_contain_text(f"{status['metrics']['miss_rate']['value']:.1%}")
    expect(figures.filter(has_text="Closed")).to_contain_text(f"{status['counts']['closed']}of 120")
    expect(console.page.locator(".facts")).to_contain_text(re.compile(r"queue\d+ \w+ 20\d\d"))


def test_runs_are_searched_named_compared_and_resumed(console):
    page = console.page
    console.open("/runs")
    console.looks_right("runs-empty", "There is no run yet")
    console.replay(agent="builtin:constant", name="before")
    console.replay(agent="builtin:lookup", name="after")
    stopped = console.replay(agent="example", sample=60, max_calls=5)
    page.reload()
    console.looks_right("runs", "Trend over these runs")
    console.field("Search").fill("LOOKUP")
    expect(page.get_by_role("table", name="Runs").get_by_role("link")).to_have_text(["after"])
    page.reload()
    expect(console.field("Search")).to_have_value("LOOKUP")
    console.field("Compare after").check()
    console.field("Search").fill("")
    console.field("Compare before").check()
    console.press("Compare two ticked runs")
    console.says("McNemar", console.report)
    console.looks_right("compare", "What changed")
    console.go("What changed")
    change = page.locator("details.change").first
    change.locator("summary").click()
    expect(change.get_by_role("heading")).to_have_text(["builtin:constant in before", "builtin:lookup in after"])
    expect(change.locator("pre").last).not_to_contain_text("no reason")
    console.looks_right("compare-changes", "Right in only one")

    # This is the first release's address of a run.
    console.open(f"/run/{stopped}")
    console.looks_right("run-cancelled", "This run was cancelled")
    console.press("Rename")
    console.field("Name").fill("third")
    console.confirm("Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("third")
    console.press("Resume")
    console.confirm("Resume")
    console.says("Method", console.report)
    console.press("Delete")
    console.confirm("Delete")
    expect(page.get_by_role("table", name="Runs").get_by_role("link")).to_have_text(["after", "before"])


def test_attack_and_verify_run_from_their_forms(console):
    console.go("Attack")
    console.looks_right("attack", "will be put to example")
    expect(console.field("Agent")).not_to_contain_text("builtin")
    console.press("Start")
    console.says("Method", console.report)

    console.replay(agent="builtin:lookup")
    console.go("Attack")
    console.go("Through your own alerts")
    console.field("Most alerts to take").fill("5")
    console.looks_right("attack-alerts", "will be put to the replay's agent")
    console.press("Start")
    console.says("call an attack harmless", console.report)

    console.go("Verify")
    console.looks_right("verify-empty", "Say where the alert fired")
    console.press("Use the synthetic example")
    console.looks_right("verify", "will read: incident")
    console.press("Start")
    console.says("the trouble begins in ledger", console.report)


def test_settings_change_what_the_key_s_scopes_allow(console):
    page = console.page
    console.go("Settings")
    console.press("Add a connector")
    for label, text in [("Name", "notables"), ("Address", "https://elsewhere.invalid"), ("Token", "a-secret")]:
        console.field(label).fill(text)
    console.press("Add", console.dialog)
    console.looks_right("settings-refused", "is not among")
    console.field("Address").fill("https://splunk.example")
    console.confirm("Add")
    console.looks_right("settings-connectors", "notables")

    console.go("Agents")
    console.press("Add an agent")
    console.field("Name").fill("ours")
    console.field("Address").fill("https://agent.example/triage")
    console.confirm("Add")
    console.press("Remove")
    console.confirm("Remove")
    assert [agent["id"] for agent in console.api("/agents")["items"]] == ["example"]

    console.go("Context")
    console.press("Add an entry")
    console.field("What is so").fill(MARKUP)
    console.confirm("Add")
    console.looks_right("settings-context", MARKUP)

    console.go("Keys")
    console.press("Make a key")
    console.field("Name").fill("a reader")
    page.get_by_label("reports:read").check()
    console.confirm("Make it")
    reader = page.get_by_role("status").locator("code").inner_text()
    console.looks_right("settings-keys", "a reader")
    console.go("Audit log")
    console.looks_right("settings-audit", "POST /api/v1/keys")

    console.press("Sign out")
    console.sign_in(reader)
    pages = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(pages).to_have_text(["Overview", "Review", "Runs", "Settings"])
    console.says("notables")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)
    console.open("/evaluate")
    console.says("It needs the scope connectors:write")


def test_each_page_says_that_it_is_loading_and_that_it_failed(console):
    page, held = console.page, []
    page.route("**/api/v1/**", lambda route: held.append(route))
    for address in ALL_PAGES:
        name = re.sub(r"\W", "-", address) or "overview"
        console.open(f"/{address}")
        page.reload()
        console.looks_right(f"{name}-loading", "Loading")
        while held:
            held.pop().abort()
        console.looks_right(f"{name}-failed", "The server cannot be reached")
    page.unroute("**/api/v1/**")
    console.press("Try again")
    console.says("Scopes")
