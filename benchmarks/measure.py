"""Runs the release binary, and measures that one process."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
RELEASE = PROJECT / "target" / "release"
DATA = PROJECT.parent / "shared" / "data"
RUNS = 3


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} CPU s, {self.wall_seconds:.2f} s, {self.megabytes:.0f} MB"


def once(folder: Path, store: Path, *arguments: object) -> Cost:
    """GNU time starts the process, so that this interpreter's memory is not counted as its."""
    usage, started = folder / "usage", time.monotonic()
    command = ["/usr/bin/time", "-f", "%U %S %M", "-o", str(usage), str(RELEASE / "probative"), *map(str, arguments)]
    env = {**os.environ, "PROBATIVE_STORE": str(store), "TOKEN": "a-token"}
    ran = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if ran.returncode != 0:
        raise SystemExit(ran.stderr)
    user, system, kilobytes = map(float, usage.read_text().split())
    return Cost(user + system, time.monotonic() - started, kilobytes / 1000)


def median(folder: Path, *arguments: object, after: tuple[object, ...] = ()) -> Cost:
    """Each run gets a new store, on which the command `after` is run first."""
    costs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as scratch:
            if after:
                once(folder, Path(scratch) / "store.db", *after)
            costs.append(once(folder, Path(scratch) / "store.db", *arguments))
    return Cost(*(statistics.median(values) for values in zip(*map(astuple, costs), strict=True)))
