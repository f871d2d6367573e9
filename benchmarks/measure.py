"""Runs the release binary, and measures that one process."""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
RELEASE = PROJECT / "target" / "release"
DATA = PROJECT.parent / "shared" / "data"
BINARY = Path(os.environ.get("PROBATIVE_BINARY", RELEASE / "probative"))
GUIDE = DATA / "guide" / "incidents.csv"
LOOKUP = ("--agent", "builtin:lookup")
RUNS = 3


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s, {self.wall_seconds:.3f} s, {self.megabytes:.0f} MB"


def timed(folder: Path, command: Sequence[object], **env: object) -> Cost:
    """GNU time starts the process, so that this interpreter's memory is not counted as its."""
    usage, started = folder / "usage", time.monotonic()
    words = ["/usr/bin/time", "-f", "%U %S %M", "-o", str(usage), *map(str, command)]
    variables = os.environ | {name: str(value) for name, value in env.items()}
    ran = subprocess.run(words, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if ran.returncode != 0:
        raise SystemExit(ran.stderr)
    user, system, kilobytes = map(float, usage.read_text().split())
    return Cost(user + system, time.monotonic() - started, kilobytes * 1024 / 1e6)


def once(folder: Path, store: object, *arguments: object) -> Cost:
    return timed(folder, [BINARY, *arguments], PROBATIVE_STORE=store, TOKEN="a-token")


def median(folder: Path, *arguments: object, after: tuple[object, ...] = ()) -> Cost:
    """Each run gets a new store, on which the command `after` is run first."""
    costs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as scratch:
            if after:
                once(folder, Path(scratch) / "store.db", *after)
            costs.append(once(folder, Path(scratch) / "store.db", *arguments))
    return Cost(*(statistics.median(values) for values in zip(*map(astuple, costs), strict=True)))


def enlarged(folder: Path, findings: int) -> Path:
    """GUIDE's rows over and over, each with an id, a time and a device of its own, so that none is a duplicate."""
    path, rows = folder / f"{findings}.csv", list(csv.DictReader(GUIDE.read_text().splitlines()))
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for n in range(findings):
            closed = datetime(2026, 1, 1) + timedelta(seconds=30 * n)
            writer.writerow({**rows[n % len(rows)], "finding_id": n, "closed_at": closed.isoformat(), "deviceid": n})
    return path


def main(*benchmarks: Callable[[Path], Iterator[str]]) -> None:
    """Runs those that the command line names, or all, each in a folder of its own."""
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                for line in benchmark(Path(scratch)):
                    print(line, flush=True)
