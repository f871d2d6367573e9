"""The console acts on what it shows and on nothing else, and says in plain words what went wrong."""

import csv
import json
import socket
import threading

import pytest
from conftest import EXAMPLE, scripted_model, wait_until
from console_driver import Console, signed_in
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
RULE, NOTE = "检测, v2.1", "Wrap = up"
EXAMPLE_CONNECTOR = {"connectors": {"example": {"type": "file", "path": str(EXAMPLE)}}}


def history(path, count=200, renamed=None):
    """The start of the example, with some columns under other names."""
    with EXAMPLE.open() as source, path.open("w") as target:
        header, *rows = csv.reader(source)
        csv.writer(target).writerows([[(renamed or {}).get(name, name) for name in header], *rows[:count]])
    return path


class Model:
    def __init__(self):
        self.asked, self.may_answer = [], threading.Event()

    def answer(self, request, _):
        self.asked.append(json.dumps(request["messages"], ensure_ascii=False))
        self.may_answer.wait()
        return json.dumps({"verdict": "benign", "confidence": 0.5, "reasoning": "Scripted."})


@pytest.fixture
def model():
    model = Model()
    with scripted_model(model.answer) as model.url:
        yield model
        model.may_answer.set()


@pytest.fixture
def console(desk, model):
    desk.configure({"agents": {"paid": {"model": "openai/x", "base_url": model.url}}} | EXAMPLE_CONNECTOR)
    with signed_in(desk) as console:
        yield console


def queue_approvals(console, titles):
    console.replay(agent="builtin:constant")
    # One request decides its findings at once, in no order.
    for number, title in enumerate(titles):
        finding = {"finding_id": f"L{number}", "rule_name": title}
        console.api("/triage", {"findings": [finding], "agent": "builtin:constant"})


def resolved(console, status, count):
    """The findings with this status, once the time to undo has passed."""
    wait_until(lambda: len(console.api(f"/approvals?status={status}")["items"]) >= count)
    return sorted(approval["finding"]["finding_id"] for approval in console.api(f"/approvals?status={status}")["items"])


def test_columns_with_odd_names_are_mapped_hidden_and_saved_as_a_profile(desk, console, model):
    odd = {"rule_name": RULE, "reason": NOTE, "detail": "x.y"}
    console.go("Evaluate")
    console.drop(history(desk.folder / "odd.csv", renamed=odd))
    console.field("Agent").select_option("paid")
    console.field(f"Read {RULE} as").select_option("rule_name")
    console.field(f"Read {NOTE} as").select_option("reason")
    console.field("Hide x.y").check()
    console.press("Save as a profile")
    console.field("The profile's name").fill("ours")
    console.confirm("Save")

    console.drop(history(desk.folder / "later.csv", 220, odd))
    console.says("Read with the profile ours")
    expect(console.field("Hide x.y")).to_be_checked()
    model.may_answer.set()
    console.press("Start")
    console.says("Method", console.report)
    asked = "".join(model.asked)
    assert "Port scan" in asked
    assert not [text for text in ["Confirmed and contained", "winword.exe", NOTE, "x.y"] if text in asked]


def test_start_runs_what_is_shown_after_a_change_during_a_check(desk, console, model):
    page, held = console.page, []
    console.go("Evaluate")
    console.drop(history(desk.folder / "first.csv"))
    console.says("offline")
    page.route("**/preview", lambda route: held.append(route))
    changes = [
        lambda: console.field("Agent").select_option("paid"),
        lambda: console.drop(history(desk.folder / "second.csv", 300)),
        lambda: console.field("Agent").select_option("builtin:lookup"),
    ]
    for change in changes:
        with page.expect_request("**/preview"):
            change()
        expect(console.button("Start")).to_have_count(0)
    # The answers come in the worst order: the latest first.
    wait_until(lambda: page.evaluate("1") and len(held) == len(changes))
    for route in reversed(held):
        route.fulfill(response=route.fetch())
    console.says("of 300 alerts are learned from. The later ones will be put to builtin:lookup, offline")

    with page.expect_request("**/preview"):
        console.field("Read the label false_positive as").select_option("benign")
    expect(console.button("Start")).to_have_count(0)
    page.unroute("**/preview")
    console.button("Start").dblclick()
    console.says("Method", console.report)
    labels = {decision["disposition"] for decision in console.api("/evaluations/replay/latest/decisions")["items"]}
    assert "benign" in labels and "false_positive" not in labels
    runs = console.api("/evaluations")["items"]
    assert [(run["agent"], run["data"]) for run in runs] == [("builtin:lookup", "second.csv")]
    assert not model.asked


def test_a_bad_file_after_a_good_one_takes_start_away_and_names_no_flag(desk, console):
    bad_files = [
        ("empty.csv", b"", "empty.csv is empty"),
        ("unlabelled.csv", b"id,closed_at\n1,2026-01-01\n", "No column is read as “The analyst's label”"),
        ("unknown.csv", b"id,closed_at,label\n1,2026-01-01,ja\n2,2026-01-02,nein\n", "usable label"),
        ("latin.csv", "id,closed_at,label\né,2026-01-01,benign\n".encode("cp1252"), "UTF-8"),
    ]
    console.go("Evaluate")
    for name, content, cause in bad_files:
        console.drop(history(desk.folder / "good.csv"))
        expect(console.button("Start")).to_be_visible()
        (desk.folder / name).write_bytes(content)
        console.drop(desk.folder / name)
        expect(console.page.get_by_role("alert")).to_contain_text(cause)
        expect(console.button("Start")).to_have_count(0)
        expect(console.page.locator("main")).not_to_contain_text("--")
    console.looks_right("evaluate-refused", "latin.csv")

    console.drop(desk.folder / "good.csv")
    console.field("Most calls").fill("1,000")
    console.says("Write a number in digits")
    expect(console.button("Start")).to_have_count(0)


def test_a_going_run_is_followed_and_cancelled(console):
    run = console.api("/evaluations/replay", {"connector_id": "example", "agent": "paid"})["id"]
    console.open(f"/runs/{run}")
    console.looks_right("run-going", "Asking, 0 of")
    console.press("Cancel the run")
    console.says("This run was cancelled")


def test_a_double_click_accepts_one_alert_and_a_choice_in_another_row_stays(console):
    page = console.page
    queue_approvals(console, [MARKUP, "Second", "Third", "Fourth", "Fifth", "Sixth"])
    console.open("/review?queue=approvals")
    console.looks_right("review-approvals", "The agent said")
    expect(page.get_by_role("heading", level=2)).to_have_text(MARKUP)
    console.button("Accept").dblclick(delay=100)
    expect(page.get_by_role("heading", level=2)).to_have_text("Second")

    console.field("Show").select_option("list")
    console.field("Label for Sixth").select_option("true_positive")
    console.button("Accept").first.dblclick(delay=100)
    console.looks_right("review-list", "Approvals (4)")
    expect(console.field("Label for Sixth")).to_have_value("true_positive")
    assert resolved(console, "accepted", 2) == ["L0", "L1"]

    console.field("Select all on this page").check()
    expect(console.button("Accept 4 selected")).to_be_disabled()
    console.press("Save")
    console.press("Accept 3 selected")
    console.looks_right("review-empty", "Nothing is waiting")
    assert resolved(console, "accepted", 5) == ["L0", "L1", "L2", "L3", "L4"]
    assert resolved(console, "rejected", 1) == ["L5"]


def test_a_slow_label_leaves_the_alert_that_was_opened_meanwhile(console):
    page, held = console.page, []
    queue_approvals(console, ["First", "Second", "Third"])
    console.open("/review?queue=approvals")
    page.route("**/review/labels", lambda route: held.append(route))
    console.press("Accept")
    page.get_by_role("button", name="Third").click()
    expect(page.get_by_role("heading", level=2)).to_have_text("Third")
    held.pop().continue_()
    console.says("Approvals (2)")
    expect(page.get_by_role("heading", level=2)).to_have_text("Third")

    console.go("Blind audit")
    page.reload()
    console.press("Undo")
    expect(page.get_by_role("heading", level=2)).to_have_text("First")
    expect(page.get_by_role("link", name="Approvals (3)")).to_have_attribute("aria-current", "true")


def test_the_next_alert_comes_into_sight_and_an_emptied_page_leads_back(console):
    page = console.page
    queue_approvals(console, ["First", "Second", "Third"])
    page.set_viewport_size({"width": 390, "height": 500})
    console.open("/review?queue=approvals&offset=1")
    console.field("A note with your label (optional)").fill("Seen")
    page.mouse.wheel(0, 2000)
    console.press("Accept")
    expect(page.get_by_role("heading", name="Third")).to_be_in_viewport()
    console.press("Accept")
    expect(page.get_by_role("heading", level=2)).to_have_text("First")


def test_two_reviewers_are_given_different_alerts(console):
    queue_approvals(console, ["First", "Second"])
    console.open("/review?queue=approvals")
    expect(console.button("Accept")).to_be_enabled()
    other = Console(console.page.context.new_page(), console.url, console.key)
    other.open("/review?queue=approvals")
    expect(other.page.get_by_role("heading", level=2)).to_have_text("Second")
    other.page.get_by_role("button", name="First").click()
    expect(other.page.get_by_role("alert")).to_be_visible()
    expect(other.button("Accept")).to_be_disabled()


def test_accepting_does_not_wait_for_a_webhook_that_hangs(desk):
    with socket.create_server(("127.0.0.1", 0)) as webhook:
        webhook.settimeout(60)
        desk.configure({"webhook": {"url": f"http://127.0.0.1:{webhook.getsockname()[1]}"}} | EXAMPLE_CONNECTOR)
        with signed_in(desk) as console:
            queue_approvals(console, ["First", "Second", "Third"])
            console.open("/review?queue=approvals&view=list")
            console.press("Accept")
            console.says("Approvals (2)")
            with webhook.accept()[0]:
                for left in [1, 0]:
                    console.press("Accept")
                    console.says(f"Approvals ({left})")
                assert resolved(console, "accepted", 3) == ["L0", "L1", "L2"]
                assert console.api("/evaluations/replay/latest/export?format=json")["agent"] == "builtin:constant"
            webhook.close()


def test_an_older_tab_still_writes_and_signs_out(console):
    def sign_in_again_elsewhere():
        headers = {"Authorization": f"Bearer {console.key}"}
        console.page.evaluate("headers => fetch('/console/session', {method: 'POST', headers}).then(() => 0)", headers)

    console.open("/settings/context")
    console.press("Add an entry")
    console.field("What is so").fill("From an older tab")
    sign_in_again_elsewhere()
    console.confirm("Add")
    sign_in_again_elsewhere()
    console.press("Sign out")
    console.says("Your API key")
    assert console.page.evaluate("fetch('/api/v1/context').then((reply) => reply.status)") == 401
    assert [entry["text"] for entry in console.api("/context")["items"]] == ["From an older tab"]


def test_an_older_tab_does_not_write_to_another_tenant(desk, console):
    console.open("/settings/context")
    console.press("Add an entry")
    console.field("What is so").fill("Ours alone")
    console.key = desk.key("theirs")
    headers = {"Authorization": f"Bearer {console.key}"}
    console.page.evaluate("headers => fetch('/console/session', {method: 'POST', headers}).then(() => 0)", headers)
    console.confirm("Add")
    console.says("Tenant theirs")
    assert console.api("/context")["items"] == []


def test_the_form_is_kept_through_an_ended_sign_in_and_a_server_that_is_down(desk, console):
    page = console.page
    console.go("Evaluate")
    console.drop(history(desk.folder / "ours.csv"))
    console.field("Hide host").check()
    console.field("A name for the run (optional)").fill("kept")
    page.route("**/api/v1/**", lambda route: route.abort("connectionrefused"))
    console.press("Start")
    console.says("The server cannot be reached")
    page.unroute("**/api/v1/**")
    page.context.clear_cookies()
    console.press("Start")
    console.looks_right("signed-out", "Your sign-in has ended")
    console.sign_in()
    expect(console.dialog).to_have_count(0)
    expect(console.field("Hide host")).to_be_checked()
    console.press("Start")
    expect(page.get_by_role("heading", level=1)).to_have_text("kept")
