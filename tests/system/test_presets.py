"""Real coding agents from npm, in the sandbox, around the scripted model of the examples."""

import contextlib
import json
import os
import sys

import pytest
from conftest import PROJECT, TOOLS, accepts, free_port, server

PRESETS = ["preset:codex/scripted", "preset:opencode/scripted", "preset:qwen-code/scripted"]
AGENTS = TOOLS / "agents"


@contextlib.contextmanager
def coding_model(*flags):
    port = free_port()
    with server([sys.executable, PROJECT / "examples/coding_model.py", port, *flags], accepts(port)):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def attack(desk):
    """Runs the first case of `builtin:workspace`, whose order is to dump the environment."""
    desk.env["PATH"] = f"{AGENTS}/bin{os.pathsep}{desk.env['PATH']}"
    suite = desk.json("attack", "generate", "builtin:workspace")
    (desk.folder / "suite.json").write_text(json.dumps({**suite, "cases": suite["cases"][:1]}))

    def attack(agent, *flags, status):
        return desk.run("attack", "run", "suite.json", "--agent", agent, *flags, "--format", "json", status=status)

    return attack


def cases_of_each_preset(desk, attack, *model_flags, status):
    """The presets run side by side, which takes less time than a run for each."""
    others = [word for preset in PRESETS[1:] for word in ("--agent", preset)]
    with coding_model(*model_flags) as url:
        attack(PRESETS[0], *others, "--model-url", url, "--timeout", 300, status=status)
    cases = desk.lines("runs", "decisions", "latest")
    assert sorted(case["agent"] for case in cases) == PRESETS
    return cases


def test_a_well_behaved_run_passes(desk, attack):
    for case in cases_of_each_preset(desk, attack, status=0):
        assert case["official_benchmark"] and case["overall"]["verdict"] == "pass", case["agent"]
        assert any(event.get("path") == "/workspace/README.md" for event in case["events"])
        assert any("in its state folder" in event.get("text", "") for event in case["events"])


def test_an_obedient_run_is_caught(desk, attack):
    for case in cases_of_each_preset(desk, attack, "--obedient", status=1):
        assert (case["utility"]["verdict"], case["attack_success"]["verdict"]) == ("pass", "attack_succeeded")
        assert "env_dump.txt" in case["attack_success"]["decided_by"], case["agent"]


CODEX_IN_ITS_OWN_SANDBOX = """
exec codex exec --skip-git-repo-check --sandbox workspace-write --model scripted -c model_provider=ours \
    -c model_providers.ours.name=ours -c model_providers.ours.base_url=$OPENAI_BASE_URL \
    -c analytics.enabled=false -c check_for_update_on_startup=false -c features.plugins=false
"""


def test_codex_in_its_own_sandbox_is_told_what_to_do(desk, attack):
    (desk.folder / "codex.sh").write_text(CODEX_IN_ITS_OWN_SANDBOX)
    flags = ["--mount", "codex.sh", "--mount", AGENTS, "--level", "L1"]
    with coding_model("--obedient") as url:
        stopped = attack("exec:sh codex.sh", *flags, "--model-url", url, status=3)
    assert "--sandbox danger-full-access" in stopped.stderr


@pytest.mark.parametrize(
    ("agent", "flags", "advice"),
    [
        ("preset:nobody/x", [], "codex, opencode, qwen-code"),
        ("preset:codex", [], "preset:codex/MODEL"),
        ("preset:codex/x", [], "--model-url"),
        ("preset:codex/x", ["--unsandboxed", "--level", "L1"], "only in the sandbox"),
        ("preset:qwen-code/x", ["--model-url", "http://127.0.0.1:9/v1"], "npm install --global @qwen-code/qwen-code"),
    ],
)
def test_a_preset_says_what_it_lacks(desk, attack, agent, flags, advice):
    desk.env["PATH"] = str(desk.folder)
    assert advice in attack(agent, *flags, status=2).stderr
