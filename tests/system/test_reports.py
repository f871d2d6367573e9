"""Every job's HTML report in a browser: on a phone, in the dark, in print and inside a sandboxed frame."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import EXAMPLE, INCIDENT, PROJECT, Desk, browser_page, scripted_model
from playwright.sync_api import expect

AXE = PROJECT / "node_modules/axe-core/axe.min.js"
PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1280, "height": 800}
AGENTS = ["gateway-openai-gpt-4o", "gateway-openai-gpt-4o-mini", "gateway-openai-gpt-4o-mini-tuned-on-our-own-alerts"]
REPORTS = ["replay", "agents", "score", "compare", "backtest", "live", "suite", "alerts", "changes", "verify", "cases"]

# The elements that leave the window, or the chart that they belong to.
OUTSIDE = """() => {
    const leaves = (element, frame) => {
        const own = element.getBoundingClientRect();
        return own.width > 0 && (own.left < frame.left - 1 || own.right > frame.right + 1);
    };
    const window = { left: 0, right: innerWidth };
    return [
        ...[...document.querySelectorAll("svg, #rows *, header *")].filter((element) => leaves(element, window)),
        ...[...document.querySelectorAll("svg *")].filter((shape) =>
            leaves(shape, shape.ownerSVGElement.getBoundingClientRect())),
    ].map((element) => element.outerHTML.slice(0, 200));
}"""


def write_verdicts(path):
    """Synthetic verdicts on 40 attacks and 40 harmless findings, with 3 errors and 2 abstentions on each."""
    rows = ["id,label,verdict,error"]
    for prefix, label in [("A", "tp"), ("H", "fp")]:
        answers = [",it timed out"] * 3 + ["needs_review,"] * 2 + [f"{label},"] * 35
        rows += [f"{prefix}{n},{label},{answer}" for n, answer in enumerate(answers)]
    path.write_text("\n".join(rows))


def write_cases(path):
    case = json.loads((INCIDENT / "case.json").read_text())
    path.write_text("".join(json.dumps(case | {"alert": case["alert"] | {"id": f"A-{n}"}}) + "\n" for n in range(2)))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("reports"))

    def write(name, *arguments):
        desk.run(*arguments, "--output", f"{name}.html", status=None)

    write_verdicts(desk.folder / "verdicts.csv")
    write_cases(desk.folder / "cases.jsonl")
    quick = ["--resamples", 20]
    gates = ["--gate", "malicious_recall.lower>=0.8", "--gate", "share_closed>=0.9"]
    write("replay", "replay", EXAMPLE, "--name", "new", *gates, *quick)
    answer = json.dumps({"verdict": "true_positive", "confidence": 0.9, "reasoning": "It looks hostile."})
    with scripted_model(lambda *_: answer) as url:
        desk.configure({"agents": {name: {"model": "openai/x", "base_url": url} for name in AGENTS}})
        write("agents", "replay", EXAMPLE, *(f"--agent={name}" for name in AGENTS), "--limit", 20, *quick)
    write("score", "score", "verdicts.csv", *quick)
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--name", "old", *quick)
    write("compare", "compare", "old", "new", *quick)
    write("backtest", "backtest", EXAMPLE, "--refit-every", 0, "--limit", 200)
    desk.run("triage", PROJECT / "examples/queue.csv", "--from-replay", "new", "--threshold", "safe")
    write("live", "live", "status")
    write("suite", "attack", "run", PROJECT / "examples/suite.yaml", "--agent", "exec:cat", "--name", "cat")
    write("alerts", "attack", "run", "--from-replay", "new", "--field", "detail", "--limit", 5)
    write("changes", "compare", "cat", "cat")
    write("verify", "verify", INCIDENT / "case.json", "--data", INCIDENT)
    write("cases", "verify", "cases.jsonl", "--data", INCIDENT)
    return desk.folder


@pytest.fixture(scope="module")
def site(reports):
    """The address at which the reports are served, since a sandboxed frame may not follow a link within a file."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=reports)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture
def visit(browser, site):
    page = browser.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def visit(name, size=DESKTOP):
        page.set_viewport_size(size)
        page.goto(f"{site}/{name}.html")
        return page

    yield visit
    page.close()
    assert not errors


def violations(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(rule["id"], rule["nodes"][0]["html"][:200]) for rule in found]


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_opens_with_its_figures_fits_a_phone_and_is_accessible(visit, name):
    page = visit(name, PHONE)
    expect(page.locator(".headlines .large").first).to_be_in_viewport()
    for button in page.locator("#rows button").all()[:1]:
        button.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(OUTSIDE) == []
    expect(page.locator("svg:visible")).to_have_count(page.locator("figure:visible").count())
    page.emulate_media(color_scheme="dark")
    assert violations(page) == []
    page.set_viewport_size(DESKTOP)
    assert page.evaluate(OUTSIDE) == []


def test_the_data_and_the_gates_come_first_and_read_well_in_the_light(visit):
    page = visit("replay")
    expect(page.locator(".subject")).to_have_text("Data: history.csv")
    expect(page.locator(".gates li")).to_contain_text(["Gate held malicious_recall.lower>=0.8", "Gate failed"])
    expect(page.locator(".headlines div:first-child dd")).to_have_text(["96.4%", "90.9% to 98.6%, n = 111"])
    assert violations(page) == []


def test_the_contents_are_at_hand_on_a_narrow_screen(visit):
    page = visit("replay", {"width": 900, "height": 800})
    page.get_by_text("Contents").click()
    page.get_by_role("link", name="Calibration").click()
    expect(page.get_by_role("heading", name="Calibration")).to_be_in_viewport()


@pytest.mark.parametrize("size", [PHONE, DESKTOP])
def test_the_chart_names_every_agent_in_full(visit, size):
    chart = visit("agents", size).locator("header svg:visible")
    labels = "".join(chart.locator("text.muted").all_text_contents())
    assert labels.startswith("".join(AGENTS))
    assert "Macro-F1" not in chart.text_content()


def test_a_long_table_is_folded_but_printed_whole(visit):
    page = visit("backtest")
    folded = page.locator(".rows:has(details)").first
    rows = folded.locator("tbody tr").count()
    expect(folded.locator("tbody tr:visible")).to_have_count(8)
    page.emulate_media(media="print")
    expect(folded.locator("tbody tr:visible")).to_have_count(rows)
    page.emulate_media(media="screen")
    folded.get_by_text(f"All {rows} rows").click()
    expect(folded.locator("tbody tr:visible")).to_have_count(rows)


def test_errors_and_abstentions_include_attacks_and_print_names_the_filter(visit):
    page = visit("score")
    for label, rows in [("Missed attacks", 5), ("Errors", 6), ("Abstentions", 4)]:
        page.select_option("#kind", label=label)
        expect(page.locator("#rows tr")).to_have_count(rows)
    page.get_by_label("Search").fill("A3")
    page.emulate_media(media="print")
    expect(page.get_by_text("Filter: Abstentions, with “A3”.")).to_be_visible()


def test_the_filter_agrees_with_the_rows_after_back(visit):
    visit("score").select_option("#kind", label="Missed attacks")
    page = visit("verify")
    page.go_back()
    expect(page.locator("#kind option:checked")).to_have_text("Missed attacks")
    expect(page.locator("#rows tr")).to_have_count(5)


def test_an_id_leads_to_its_row_even_in_a_sandboxed_frame(visit, reports):
    frame = '<iframe sandbox="allow-scripts" src="replay.html" width="1200" height="700"></iframe>'
    (reports / "framed.html").write_text(frame)
    report = visit("framed").frame_locator("iframe")
    link = report.locator("td a").first
    for _ in range(2):
        report.locator("#kind").select_option(label="Right answers")
        link.click()
        expect(report.locator("#rows button").first).to_have_text(link.text_content())
        expect(report.get_by_role("heading", name="What the agent said")).to_be_in_viewport()


def test_an_alerts_id_leads_to_its_case_whose_evidence_unfolds(visit):
    page = visit("cases")
    page.get_by_role("link", name="A-1").click()
    case = page.locator("section:target")
    expect(case.get_by_role("heading")).to_contain_text("A-1")
    expect(case.locator("table").first).to_be_hidden()
    case.get_by_text("Evidence and questions").click()
    expect(case.locator("table").first).to_be_visible()
