"""The server and the workers. It needs `wrk`, and for the workers `temporal` and an empty PostgreSQL database.

PROBATIVE_STORE=postgres://… python3 benchmarks/team.py
"""

import contextlib
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from measure import BINARY, GUIDE, enlarged, main, once
from mocks import Model

ADDRESS = "127.0.0.1:18470"
TEMPORAL = ("--temporal", "127.0.0.1:17233")
REPLAY = "/api/v1/evaluations/replay"
TENANTS = [f"tenant-{n}" for n in range(10)]


@contextlib.contextmanager
def running(folder: Path, *command: object, seconds_to_start: float = 1) -> Iterator[int]:
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(seconds_to_start)
            yield process.pid
        finally:
            process.terminate()


def peak(pid: int) -> str:
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return f"{int(kibibytes) * 1024 / 1e6:.0f} MB"


def call(key: str, path: str, body: object = None) -> Any:
    with contextlib.closing(HTTPConnection(ADDRESS)) as connection:
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, path, data, {"authorization": f"Bearer {key}"})
        return json.load(connection.getresponse())


@contextlib.contextmanager
def serving(folder: Path, model: Model) -> Iterator[tuple[int, dict[str, str]]]:
    """Each tenant has GUIDE as a connector, and the model as an agent, under its own name."""
    config = {
        "connectors": {name: {"type": "file", "path": str(GUIDE), "tenant": name} for name in TENANTS},
        "agents": {name: {"model": "openai/x", "base_url": model.url, "tenant": name} for name in TENANTS},
        "server": {"requests_per_second": 1_000_000},
    }
    (folder / "probative.yaml").write_text(json.dumps(config))
    create = [str(BINARY), "keys", "create", "-q", "--store", "store.db", "--scope", "reports:read,connectors:write"]
    keys = {
        name: subprocess.check_output([*create, "--tenant", name], cwd=folder, text=True).strip() for name in TENANTS
    }
    with running(folder, BINARY, "serve", "-q", "--store", "store.db", "--listen", ADDRESS) as pid:
        yield pid, keys


def reads(folder: Path) -> Iterator[str]:
    with serving(folder, Model(0.02)) as (_, keys):
        name, key = keys.popitem()
        run = f"{REPLAY}/{call(key, REPLAY, {'connector_id': name, 'agent': name, 'repeats': 5})['id']}"
        command = [
            "wrk",
            "-t1",
            "-c32",
            "-d20s",
            "--latency",
            "-H",
            f"Authorization: Bearer {key}",
            f"http://{ADDRESS}{run}",
        ]
        yield from re.findall(
            r"99%.*|Requests/sec.*|Non-2xx.*|Socket errors.*", subprocess.check_output(command, text=True)
        )
        yield "Then the replay was {status}, at {done} of {tasks}".format(**call(key, run))


def tenants(folder: Path) -> Iterator[str]:
    for agent in ["builtin:lookup", "builtin:history"]:
        with serving(folder, Model()) as (pid, keys), ThreadPoolExecutor(50) as pool:

            def run_to_the_end(name: str, agent: str = agent) -> str:
                run = call(keys[name], REPLAY, {"connector_id": name, "agent": agent})
                while run["status"] in ("queued", "running"):
                    time.sleep(0.5)
                    run = call(keys[name], f"{REPLAY}/{run['id']}")
                return str(run["status"])

            started, completed = time.monotonic(), list(pool.map(run_to_the_end, TENANTS * 5)).count("completed")
            seconds = time.monotonic() - started
            yield f"50 replays of GUIDE, {agent}: {completed} completed in {seconds:.0f} s, {peak(pid)}"


@contextlib.contextmanager
def cluster(folder: Path, count: int) -> Iterator[list[int]]:
    temporal = ["temporal", "server", "start-dev", "--headless", "--port", 17233, "--log-level", "never"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(running(folder, *temporal, seconds_to_start=5))
        yield [stack.enter_context(running(folder, BINARY, "worker", "-q", *TEMPORAL)) for _ in range(count)]


def workers(folder: Path) -> Iterator[str]:
    history = enlarged(folder, 36_000)
    for count in [1, 4]:
        with cluster(folder, count):
            model, options = Model(0.2), ("--limit", 10_240, "--concurrency", 32)
            cost = once(folder, os.environ["PROBATIVE_STORE"], "replay", history, *model.flags, *options, *TEMPORAL)
        yield f"{count} workers: {model.calls_a_second():.0f} calls a second; {cost.wall_seconds:.1f} s in all"


def million(folder: Path) -> Iterator[str]:
    store, history, model = os.environ["PROBATIVE_STORE"], enlarged(folder, 1_000_000), Model()
    with cluster(folder, 2) as pids:
        cost = once(folder, store, "replay", history, *model.flags, "--concurrency", 32, *TEMPORAL)
        yield f"A million findings, {len(model.arrivals):,} calls at {model.calls_a_second():.0f} a second: {cost}"
        yield f"The workers: {', '.join(map(peak, pids))}"
    size = subprocess.check_output(["psql", store, "-Atc", "SELECT pg_database_size(current_database())"])
    yield f"The database: {int(size) / 1e6:.0f} MB"


if __name__ == "__main__":
    main(reads, tenants, workers, million)
