"""Reports in a real browser and a real PDF reader, schemas in a validator, and bundles without Probative."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
from conftest import EXAMPLE, PROJECT, browser_page
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    with browser_page() as page:
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.endswith(".html") or problems.append(request.url))
        yield page
        assert not problems


def test_the_page_is_searched_and_opened_by_keyboard_and_markup_stays_text(desk, page):
    (desk.folder / "h.csv").write_text(EXAMPLE.read_text().replace("Port scan", MARKUP))
    counts = desk.json("replay", "h.csv", "--agent", "builtin:lookup")["counts"]
    desk.run("runs", "export", "latest", "--output", "r.html")
    page.goto((desk.folder / "r.html").as_uri())
    expect(page.get_by_role("status")).to_have_text(f"Showing 50 of {counts['labelled']}.")
    expect(page.get_by_role("img")).to_have_count(4)

    page.get_by_label("Show", exact=False).first.focus()
    page.select_option("#kind", label="Missed attacks")
    page.keyboard.press("Tab")
    page.keyboard.type("onerror")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#rows tr").first).to_contain_text(MARKUP)
    expect(page.locator("#rows tr").first).to_contain_text("true_positivebenign_true_positive")
    expect(page.locator("#rows pre").nth(1)).to_contain_text('"finding_id"')
    expect(page.locator("img")).to_have_count(0)

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.emulate_media(media="print")
    assert page.evaluate(background) == light
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_comparison_has_a_page_too(desk, page):
    desk.run("replay", EXAMPLE, "--agent", "builtin:constant", "--name", "old")
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--name", "new")
    desk.run("compare", "old", "new", "--output", "c.html")
    page.goto((desk.folder / "c.html").as_uri())
    expect(page.locator(".summary")).to_contain_text("new is right more often than old")
    expect(page.locator("#rows tr")).to_have_count(50)


def pdf_text(desk):
    return subprocess.run(
        ["pdftotext", "-layout", desk.folder / "r.pdf", "-"], capture_output=True, text=True, check=True
    ).stdout


def test_the_pdf_has_page_numbers_repeated_headers_and_a_supplied_font(desk):
    rows = "".join(f"{n},{'tp' if n % 2 else 'fp'},fp,端口扫描\nu{n},word {n},fp,x\n" for n in range(50))
    (desk.folder / "v.csv").write_text(f"id,label,verdict,rule\n{rows}")
    assert "cannot show 4 characters" in desk.run("score", "v.csv", "--output", "r.pdf").stderr
    pages = pdf_text(desk).split("\f")[:-1]
    assert [re.findall(r"Page (\d+) of (\d+)", text) for text in pages] == [
        [(str(n + 1), str(len(pages)))] for n in range(len(pages))
    ]
    with_labels = [text for text in pages if "=DISPOSITION" in text]
    assert len(with_labels) > 1 and all("Label that was not understood" in text for text in with_labels)
    assert "word 49" in "".join(pages)

    font = "/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf"
    assert "warning" not in desk.run("runs", "export", "latest", "--output", "r.pdf", "--font", font).stderr
    assert "端口扫描" in pdf_text(desk)


def check(name, document):
    jsonschema.validate(document, json.loads((PROJECT / f"docs/schemas/{name}.json").read_text()))


def test_every_document_fits_its_schema(desk):
    agents = ["--agent", "builtin:lookup", "--agent", "builtin:constant"]
    check("replay-report-v1", desk.json("replay", EXAMPLE, *agents, "--repeats", 2, "--sample", 80))
    check("replay-decision-v1", desk.lines("runs", "decisions", "latest")[0])
    check("compare-report-v1", desk.json("compare", "latest", "latest"))
    check("triage-decision-v1", desk.lines("triage", EXAMPLE, "--from-replay", "latest")[0])
    check("inspection-v1", desk.json("inspect", EXAMPLE))
    check("approval-v1", desk.json("approvals", "list")[0])
    check("triage-v1-request", json.loads(desk.run("replay", EXAMPLE, "--dry-run").stdout.splitlines()[-1]))


def test_attack_and_verify_documents_fit_their_schemas(desk):
    desk.run("init")
    check("attack-report-v1", desk.json("attack", "run", "builtin:tools", "--agent", "exec:cat", status=1))
    check("attack-case-v1", desk.lines("runs", "decisions", "latest")[0])
    check("attack-compare-report-v1", desk.json("compare", "latest", "latest"))
    check("verify-artifact-v1", desk.json("verify", "examples/incident/case.json", "--data", "examples/incident"))


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(PROJECT.glob("tests/fixtures/*.json*")) if path.stem != "history-v1"],
    ids=lambda path: path.name,
)
def test_documents_of_released_versions_still_fit(path):
    text = path.read_text()
    check(path.stem, json.loads(text.splitlines()[0] if path.suffix == ".jsonl" else text))


@pytest.mark.parametrize("key", [["key.pub"], []])
def test_a_bundle_verifies_without_probative(desk, key):
    desk.env["PROBATIVE_SIGNING_KEY"] = "a shared secret"
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup")
    desk.run("bundle", "keygen", "--output", "key")
    desk.run("bundle", "create", "latest", "--export-items", "--output", "b.json", *(["--key", "key"] if key else []))
    bundle = desk.folder / "b.json"
    check("bundle-v1", json.loads(bundle.read_text()))
    verify = [sys.executable, PROJECT / "examples/verify_bundle.py", bundle, *key]
    assert subprocess.run(verify, cwd=desk.folder, env=desk.env).returncode == 0
    bundle.write_text(bundle.read_text().replace('"errored": 0', '"errored": 1'))
    assert subprocess.run(verify, cwd=desk.folder, env=desk.env).returncode == 1
