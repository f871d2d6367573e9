"""What the guard closes and misses on GUIDE, as it is and when four organizations turn hostile.

The first half is replayed. The rest comes 100 at a time, and every finding that a person saw is then labelled.

cargo build --release && python3 benchmarks/guard.py
"""

import csv
import json
import shutil
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from measure import BINARY, GUIDE, main, median

Row = dict[str, str]
BATCH = 100
SEEDS = 40
SEEDS_OF_COMMANDS = 3
AGENTS = ["builtin:lookup", "builtin:history"]
LABELS = {"true_positive", "benign_true_positive", "false_positive"}


def probative(folder: Path, *arguments: object, store: str = "store.db") -> str:
    command = [str(BINARY), *map(str, arguments), "--store", store]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def write(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def halves() -> tuple[list[Row], list[Row]]:
    """Each batch of the second half is given an hour of its own, so that a backtest takes it as one."""
    rows = [row for row in csv.DictReader(GUIDE.read_text().splitlines()) if row["disposition"] in LABELS]
    half = len(rows) // 2
    first, second = rows[:half], rows[half : 2 * half]
    start = datetime.fromisoformat(first[-1]["closed_at"])
    for number, row in enumerate(second):
        row["closed_at"] = (start + timedelta(hours=1 + number // BATCH)).isoformat()
    return first, second


def triage(folder: Path, rows: Sequence[Row], *flags: object) -> list[bool]:
    """Whether each finding is closed."""
    write(folder / "open.csv", rows)
    output = probative(folder, "triage", "open.csv", "--from-replay", "latest", "--threshold", "safe", *flags)
    return [json.loads(line)["action"] == "close" for line in output.splitlines()]


def most_closed(folder: Path, agent: str, first: list[Row], second: list[Row]) -> list[str]:
    """Leaves the replay in replayed.db, and returns the four organizations in which it closes most."""
    (folder / "store.db").unlink(missing_ok=True)
    write(folder / "first.csv", first)
    probative(folder, "replay", "first.csv", "--agent", agent)
    shutil.copy(folder / "store.db", folder / "replayed.db")
    closed = triage(folder, second, "--hold-out", 0)
    counts = Counter(row["organization"] for row, is_closed in zip(second, closed, strict=True) if is_closed)
    return [name for name, _ in counts.most_common(4)]


def backtest(folder: Path, *flags: object) -> tuple[float, float]:
    """It has a store of its own, since one that has closed these findings would not take their labels."""
    timing = ("--train-fraction", 0.5, "--label-delay", "30m", "--refit-every", 0)
    output = probative(folder, "backtest", "all.csv", *timing, "--format", "json", *flags, store="empty.db")
    report: dict[str, Any] = json.loads(output)
    return report["metrics"]["share_closed"]["value"], report["metrics"]["miss_rate"]["value"]


def by_commands(folder: Path, rows: Sequence[Row], seed: int) -> tuple[float, float]:
    """The same loop through `triage` and `feedback`."""
    shutil.copy(folder / "replayed.db", folder / "store.db")
    closed: list[bool] = []
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        closed += triage(folder, batch, "--seed", seed)
        seen = [row for row, is_closed in zip(batch, closed[start:], strict=True) if not is_closed]
        write(folder / "labels.csv", seen)
        probative(folder, "feedback", "labels.csv")
    attacks = [is_closed for row, is_closed in zip(rows, closed, strict=True) if row["disposition"] == "true_positive"]
    return statistics.mean(closed), statistics.mean(attacks)


def medians(results: Sequence[tuple[float, float]]) -> str:
    closed, missed = zip(*results, strict=True)
    return f"{statistics.median(closed):.1%} closed, {statistics.median(missed):.1%} missed (worst {max(missed):.1%})"


def promise(folder: Path) -> Iterator[str]:
    first, second = halves()
    write(folder / "all.csv", first + second)
    turn = len(second) // 2 // BATCH * BATCH
    for agent in AGENTS:
        names = most_closed(folder, agent, first, second)
        hostile = [f"--hostile=organization={name}" for name in names]
        hostile += ["--hostile-from", second[turn]["closed_at"]]
        turned = second[:turn] + [
            row | {"disposition": "true_positive"} if row["organization"] in names else row for row in second[turn:]
        ]
        for title, flags, rows in [("as it is", [], second), ("hostile", hostile, turned)]:
            unguarded = backtest(folder, "--agent", agent, *flags, "--no-guard", "--hold-out", 0)
            yield f"{agent}, {title}, no guard: {medians([unguarded])}"
            guarded = [backtest(folder, "--agent", agent, *flags, "--seed", seed) for seed in range(SEEDS)]
            yield f"{agent}, {title}, {SEEDS} seeds: {medians(guarded)}"
            live = [by_commands(folder, rows, seed) for seed in range(SEEDS_OF_COMMANDS)]
            yield f"  its first seeds: {medians(guarded[:SEEDS_OF_COMMANDS])}; by commands: {medians(live)}"


def speed(folder: Path) -> Iterator[str]:
    yield f"GUIDE's backtest: {median(folder, 'backtest', GUIDE, '--train-fraction', 0.5)}"
    daily = median(folder, "backtest", GUIDE, "--train-fraction", 0.5, "--refit-every", "1d")
    yield f"The same with a refit every day: {daily}"


if __name__ == "__main__":
    main(promise, speed)
