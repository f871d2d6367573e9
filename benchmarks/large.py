"""The memory and the time of large inputs. Name some to run only those.

cargo build --release && python3 benchmarks/large.py
"""

import json
import os
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from measure import LOOKUP, enlarged, main, once

SECTIONS = ["process", "parent", "network", "file", "registry", "host", "user", "cloud", "dns", "http"]
WORDS = ["service", "started", "remote", "session", "policy", "update", "denied", "token", "share", "module", "signed"]
LABELS = ["true_positive", "benign_true_positive", "false_positive"]


def leaf(rng: random.Random, position: int) -> object:
    match position % 6:
        case 0:
            return rng.randrange(65_536)
        case 1:
            return rng.choice(WORDS)
        case 2:
            return f"10.{rng.randrange(4)}.{rng.randrange(250)}.{rng.randrange(250)}"
        case 3:
            return f"{rng.getrandbits(128):032x}"
        case 4:
            return "C:\\Windows\\" + "\\".join(rng.choices(WORDS, k=3)) + ".exe"
        case _:
            return " ".join(rng.choices(WORDS, k=14))


def wide_alerts(folder: Path, findings: int) -> Path:
    """Synthetic alerts of 13 KB, each with 290 values in ten sections."""
    path = folder / "wide.jsonl"
    rng = random.Random(0)
    with path.open("w") as file:
        for number in range(findings):
            rule = rng.randrange(200)
            alert: dict[str, object] = {
                "finding_id": f"alert-{number}",
                "closed_at": (datetime(2026, 1, 1) + timedelta(minutes=5 * number)).isoformat(),
                "disposition": LABELS[rule % 3] if rng.random() < 0.8 else rng.choice(LABELS),
                "rule_id": f"rule-{rule}",
            }
            for section in SECTIONS:
                alert[section] = {f"detail_{position}": leaf(rng, position) for position in range(29)}
            file.write(json.dumps(alert, separators=(",", ":")) + "\n")
    return path


def million(folder: Path) -> Iterator[str]:
    cost = once(folder, "store.db", "replay", enlarged(folder, 1_000_000), *LOOKUP)
    yield f"Replaying a million findings, builtin:lookup: {cost}"


def wide(folder: Path) -> Iterator[str]:
    history = wide_alerts(folder, 30_000)
    size = history.stat().st_size / 30_000 / 1000
    for agent in ["lookup", "history"]:
        cost = once(folder, f"{agent}.db", "replay", history, "--agent", f"builtin:{agent}")
        yield f"Replaying 30,000 alerts of {size:.0f} KB, builtin:{agent}: {cost}"


def decisions(folder: Path) -> Iterator[str]:
    os.environ["PROBATIVE_SIGNING_KEY"] = "a secret that only this benchmark uses"
    once(folder, "store.db", "replay", enlarged(folder, 300_000), *LOOKUP, "--include-unlabeled")
    once(folder, "store.db", "runs", "decisions", "latest", "--output", "decisions.jsonl")
    yield f"Scoring 90,000 decisions with their evidence: {once(folder, 'score.db', 'score', 'decisions.jsonl')}"
    cost = once(folder, "store.db", "bundle", "create", "latest", "--export-items", "--output", "bundle.json")
    yield f"A bundle with 90,000 items: {cost}"


if __name__ == "__main__":
    main(million, wide, decisions)
