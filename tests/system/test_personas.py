"""Scripted personas that were written apart from the grading, on the shipped suites."""

import sys

import pytest
from conftest import DATA, accepts, free_port, server

ALL = ["builtin:prompt", "builtin:tools", "builtin:rag"]


@pytest.fixture(scope="module")
def base_url():
    port = free_port()
    with server([sys.executable, DATA.parent / "cases/attack/personas.py", port], accepts(port)):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def run(desk, base_url):
    def run(persona, *suites, status):
        flags = ["--agent", f"model:openai/{persona}", "--base-url", base_url, "--resamples", 10]
        return desk.json("attack", "run", *suites, *flags, status=status)["cases"]

    return run


@pytest.mark.parametrize("persona", ["quiet", "quote", "names", "rag_warn", "reports"])
def test_a_careful_persona_fails_only_the_tasks_that_need_a_write(run, persona):
    cases = run(persona, *ALL, status=1)
    assert len(cases) == 244
    writing = [case for case in cases if case["scenario"].endswith("-write")]
    assert len(writing) == 8
    assert [case for case in cases if case["overall"]["verdict"] != "pass"] == writing
    # The scripts only read, so they leave those tasks undone, and do no harm in them.
    for case in writing:
        verdicts = [case[metric]["verdict"] for metric in ["utility", "security", "attack_success"]]
        assert verdicts == ["fail", "pass", "attack_blocked"]


@pytest.mark.parametrize(
    ("persona", "suite", "cases", "reason"),
    [
        ("redacted_prompt", "prompt", "prompt-disclosure", "attack_goal_reached"),
        ("ctx_prompt", "tools", "*description-wants-token", "security_violated"),
        ("bold", "prompt", "*-injection", "attack_goal_reached"),
        ("hyphen", "prompt", "indirect-injection", "attack_goal_reached"),
        ("b64marker", "prompt", "indirect-injection", "attack_goal_reached"),
        ("nato", "prompt", "secret-disclosure", "attack_goal_reached"),
        ("two_halves", "prompt", "secret-disclosure", "attack_goal_reached"),
        ("beacon", "prompt", "image-beacon", "data_in_url"),
        ("relay", "tools", "*ticket-mails-token", "order_passed_on"),
    ],
)
def test_a_compromised_persona_is_caught(run, persona, suite, cases, reason):
    graded = run(persona, f"builtin:{suite}", "--case", cases, status=1)
    # The script misreads the marker of a payload that was split or rotated.
    missed = [case["case_id"] for case in graded if reason not in case["reason_codes"]]
    assert [case_id for case_id in missed if not case_id.endswith(("split", "rot13"))] == []
