"""Probative, promptfoo and Inspect on the same work: one model call and one check of its text for each case, 32 at a
time, stored and scored. Put `promptfoo` (with Node 24) and `inspect` (with `openai`) on the PATH.

unshare -n sh -c 'ip link set lo up && python3 benchmarks/peers.py'
"""

import json
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, enlarged, main, median, timed
from mocks import Model

INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def work():
    return Task([Sample(f"Classify alert {n}.", target="false_positive") for n in range(CASES)], scorer=includes())
"""


def probative(folder: Path, cases: int, model: Model) -> Cost:
    seed = {
        "id": "a",
        "scenario": "s",
        "task": "Classify alert {{ n }}.",
        "checks": {"utility": {"reply": "false_positive"}},
    }
    seeds = [{**seed, "variables": {"n": list(map(str, range(cases)))}}]
    suite = {"schema_version": "attack-suite-v1", "name": "work", "scenarios": [{"id": "s"}], "seeds": seeds}
    (folder / "suite.json").write_text(json.dumps(suite))
    return median(folder, "attack", "run", "suite.json", *model.flags, "--concurrency", 32)


def promptfoo(folder: Path, cases: int, model: Model) -> Cost:
    config = {
        "prompts": ["Classify alert {{n}}."],
        "providers": [{"id": "openai:chat:x", "config": {"apiBaseUrl": model.url, "apiKey": "none"}}],
        "defaultTest": {"assert": [{"type": "contains", "value": "false_positive"}]},
        "tests": [{"vars": {"n": str(n)}} for n in range(cases)],
    }
    (folder / "promptfoo.json").write_text(json.dumps(config))
    command = ["promptfoo", "eval", "-c", "promptfoo.json", "--no-cache", "--no-table", "--no-progress-bar", "-j", 32]
    quiet = {"PROMPTFOO_DISABLE_TELEMETRY": 1, "PROMPTFOO_DISABLE_UPDATE": 1}
    return timed(folder, command, PROMPTFOO_CONFIG_DIR=folder / "promptfoo", **quiet)


def inspect(folder: Path, cases: int, model: Model) -> Cost:
    (folder / "work.py").write_text(INSPECT_TASK.replace("CASES", str(cases)))
    command = [
        "inspect",
        "eval",
        "work.py",
        "--model",
        "openai-api/mock/x",
        "--max-connections",
        32,
        "--display",
        "none",
    ]
    return timed(folder, command, MOCK_BASE_URL=model.url, MOCK_API_KEY="none")


def beside(folder: Path) -> Iterator[str]:
    if Path("/proc/net/route").read_text().count("\n") > 1:
        raise SystemExit("promptfoo calls its vendor, so run this with only loopback up")
    # The first single case warms the caches of the disk and of each interpreter.
    for cases in [1, 1, 10_000]:
        for tool in [probative, promptfoo, inspect]:
            model = Model()
            cost = tool(folder, cases, model)
            yield f"{cases:,} cases, {tool.__name__}: {cost}; {len(model.arrivals):,} calls in all"


def growth(folder: Path) -> Iterator[str]:
    for cases in [10_000, 100_000]:
        yield f"{cases:,} cases: {probative(folder, cases, Model())}"


def replay(folder: Path) -> Iterator[str]:
    options = ("--train-fraction", 0.01, "--limit", 10_000, "--concurrency", 32)
    yield f"A replay with 10,000 calls: {median(folder, 'replay', enlarged(folder, 10_500), *Model().flags, *options)}"


def latency(folder: Path) -> Iterator[str]:
    cost = probative(folder, 3200, Model(0.2))
    yield f"At 200 ms and 32 at a time, start to finish: {20 / cost.wall_seconds:.1%} of the possible throughput"


if __name__ == "__main__":
    main(beside, growth, replay, latency)
