"""The manual's walk-throughs run as they are written, and print what they show.

A walk-through is the fenced `console` blocks of one page. They run in order, in a fresh folder, after `probative init`.

- A line that begins with `$ ` is a command for the shell. It must exit 0, unless `$ echo $?` follows with its status.
- Each other line must be a whole line of that command's output, and they must come in order. Lines may be left out.
- `…` stands for any text, and a line that is indented by four spaces continues the one above it.
"""

import os
import re
import subprocess
from dataclasses import dataclass, field

import pytest
from conftest import BINARY, PROJECT

CONSOLE_BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CONTINUATION = re.compile(r"(?: \\)?\n {4}")
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
WALK_THROUGHS = [page for page in PAGES if CONSOLE_BLOCK.search(page.read_text())]


@dataclass
class Step:
    command: str
    status: int = 0
    shown: list[str] = field(default_factory=list)


def read_steps(text):
    steps = []
    for block in CONSOLE_BLOCK.findall(text):
        assert block.startswith("$ "), f"this block does not begin with a command:\n{block}"
        lines = iter(CONTINUATION.sub(" ", block).splitlines())
        for line in lines:
            if line == "$ echo $?":
                steps[-1].status = int(next(lines))
            elif line.startswith("$ "):
                steps.append(Step(line.removeprefix("$ ")))
            elif line.strip() not in ("", "…"):
                steps[-1].shown.append(line)
    return steps


def plain(line):
    """Drops the padding of tables, and the bullet that a summary's sentence has only in Markdown."""
    return " ".join(line.removeprefix("- ").split())


def is_shown_as(printed, shown):
    pattern = ".*".join(re.escape(part) for part in plain(shown).split("…"))
    return re.fullmatch(pattern, plain(printed)) is not None


def follow(text, desk):
    programs = desk.folder / "bin"
    programs.mkdir()
    (programs / "probative").symlink_to(BINARY.resolve())
    env = desk.env | {"PATH": f"{programs}{os.pathsep}{desk.env['PATH']}"}
    desk.run("init")

    for step in read_steps(text):
        shell = ["bash", "-o", "pipefail", "-c", step.command]
        ran = subprocess.run(
            shell, cwd=desk.folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
        )
        transcript = f"$ {step.command}\n{ran.stdout[:6000]}"
        assert ran.returncode == step.status, f"it exited {ran.returncode}, and not {step.status}:\n{transcript}"

        # Each search goes on from where the last one stopped, which checks the order.
        unread = iter(ran.stdout.splitlines())
        for shown in step.shown:
            assert any(is_shown_as(line, shown) for line in unread), f"it did not print {shown!r}:\n{transcript}"


@pytest.mark.parametrize("page", WALK_THROUGHS, ids=lambda page: page.name)
def test_a_walk_through_prints_what_it_shows(page, desk):
    follow(page.read_text(), desk)


def test_each_jobs_page_has_a_walk_through():
    jobs = {"replay", "attack", "verify", "triage", "deployments", "watch", "comparing", "bundles"}
    assert jobs <= {page.stem for page in WALK_THROUGHS}


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("$ probative inspect gone.csv", "it exited 2, and not 0"),
        ("$ probative inspect gone.csv | cat", "it exited 2, and not 0"),
        ("$ probative inspect examples/history.csv\n$ echo $?\n1", "it exited 0, and not 1"),
        ("$ probative inspect examples/history.csv\n1,501 closed findings, …", "it did not print '1,501"),
        ("$ probative inspect examples/history.csv\n500 closed findings, …", "it did not print '500"),
        ("$ probative inspect examples/history.csv\nLabels\nColumns", "it did not print 'Columns'"),
    ],
)
def test_a_wrong_walk_through_fails(block, complaint, desk):
    with pytest.raises(AssertionError, match=complaint):
        follow(f"```console\n{block}\n```\n", desk)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
