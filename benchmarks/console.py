"""The requests behind the console's pages, on a store of 100,000 synthetic decisions and 10,000 pending approvals.

cargo build --release && python3 benchmarks/console.py
"""

import contextlib
import csv
import json
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from measure import BINARY, LOOKUP, main

HISTORY = 4_000
DECISIONS = 100_000
# The first findings come during a pause, so that their harmless verdicts wait beside the audits.
DURING_PAUSE = 10_400
RULES = 40
REPEATS = 5
SAFE = ("--from-replay", "latest", "--threshold", "safe")


def probative(folder: Path, *arguments: object) -> str:
    command = [str(BINARY), *map(str, arguments), "--store", "store.db"]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def synthetic(number: int, is_closed: bool) -> dict[str, str]:
    """The even rules find attacks, and the odd ones do not."""
    raised = datetime(2026, 1, 1) + timedelta(hours=number)
    finding = {
        "finding_id": f"SYN-{number}",
        "created_at": raised.isoformat(),
        "rule_id": f"R{number % RULES}",
        "rule_name": f"Synthetic rule {number % RULES}",
        "severity": ["low", "medium", "high"][number % 3],
        "host": f"host-{number}",
        "user": f"user{number % 499}",
    }
    if is_closed:
        finding["closed_at"] = (raised + timedelta(minutes=30)).isoformat()
        finding["disposition"] = "false_positive" if number % 2 else "true_positive"
    return finding


def written(folder: Path, numbers: range, is_closed: bool = False) -> Path:
    path = folder / "findings.csv"
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(synthetic(0, is_closed)))
        writer.writeheader()
        writer.writerows(synthetic(number, is_closed) for number in numbers)
    return path


def fill(folder: Path) -> None:
    probative(folder, "replay", written(folder, range(HISTORY), is_closed=True), *LOOKUP)
    numbers = range(HISTORY, HISTORY + DECISIONS)
    probative(folder, "triage", written(folder, numbers[:1]), *SAFE)
    probative(folder, "live", "pause")
    probative(folder, "triage", written(folder, numbers[1:DURING_PAUSE]), *SAFE)
    probative(folder, "live", "resume")
    probative(folder, "triage", written(folder, numbers[DURING_PAUSE:]), *SAFE, "--hold-out", 0.11)


@dataclass(frozen=True)
class Client:
    address: str
    key: str

    def call(self, method: str, path: str, body: object = None) -> tuple[Any, float]:
        """The answer, and the seconds that it took."""
        started = time.monotonic()
        with contextlib.closing(HTTPConnection(self.address)) as connection:
            data = None if body is None else json.dumps(body)
            connection.request(method, f"/api/v1/{path}", data, {"authorization": f"Bearer {self.key}"})
            reply = connection.getresponse()
            answer = reply.read()
        seconds = time.monotonic() - started
        if reply.status != 200:
            raise SystemExit(f"{method} {path}: {answer.decode()}")
        return json.loads(answer), seconds

    def timed(self, method: str, path: str, body: object = None) -> str:
        first, *later = (self.call(method, path, body)[1] for _ in range(1 + REPEATS))
        return f"{method} {path}: {first:.3f} s at first, then {statistics.median(later):.3f} s"

    def ids(self, queue: str, limit: int) -> list[str]:
        page, _ = self.call("GET", f"review?queue={queue}&limit={limit}")
        return [entry["id"] for entry in page["items"]]


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Client]:
    key = probative(folder, "keys", "create", "--scope", "reports:read,triage:write", "--tenant", "default").strip()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    client = Client(f"127.0.0.1:{port}", key)
    command = [str(BINARY), "serve", "-q", "--store", "store.db", "--listen", client.address]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(ConnectionRefusedError):
                    client.call("GET", "watches")
                    break
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()


def reading(client: Client) -> Iterator[str]:
    for path in [
        "deployments",
        "review?queue=audit",
        "review?queue=approvals",
        "review?queue=audit&offset=9000",
        "review?queue=audit&search=host-99",
        "approvals",
        "approvals?audits=true",
        "evaluations",
        "context",
    ]:
        yield client.timed("GET", path)
    yield client.timed("GET", f"review/{client.ids('audit', 1)[0]}")


def labelling(client: Client) -> Iterator[str]:
    ids = client.ids("approvals", 1000)
    yield client.timed("POST", f"review/{ids[0]}/lock", {"reviewer": "benchmark"})
    for some in [ids[:1], ids]:
        labels, seconds = client.call("POST", "review/labels", {"reviewer": "benchmark", "ids": some})
        _, seconds_to_undo = client.call("DELETE", f"review/labels/{labels['undo_id']}")
        yield f"Labelling {len(labels['labelled']):,}: {seconds:.3f} s, and undoing it {seconds_to_undo:.3f} s"


def after_feedback(folder: Path, client: Client) -> str:
    """The overview reads every label, so it is timed again once all that was escalated has one."""
    escalated = range(HISTORY, HISTORY + DECISIONS, 2)
    probative(folder, "feedback", written(folder, escalated, is_closed=True))
    return f"With {len(escalated):,} labels, {client.timed('GET', 'deployments')}"


def pages(folder: Path) -> Iterator[str]:
    started = time.monotonic()
    fill(folder)
    yield f"Filling the store: {time.monotonic() - started:.0f} s"
    with serving(folder) as client:
        yield from reading(client)
        yield from labelling(client)
        waiting = client.call("GET", "review")[0]["waiting"]
        yield after_feedback(folder, client)
    counts = json.loads(probative(folder, "live", "status", "--format", "json"))["counts"]
    yield f"{counts['findings']:,} decisions and {counts['waiting']:,} pending approvals; in the queues: {waiting}"


if __name__ == "__main__":
    main(pages)
