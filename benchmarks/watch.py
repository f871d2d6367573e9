"""A watch on a synthetic backlog in a mock of Microsoft Graph, and what it costs when nothing is new.

cargo build --release && python3 benchmarks/watch.py
"""

import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from measure import BINARY, LOOKUP, main, once

PAGE = 1000
HISTORY = 2000
IDLE_POLLS = 50
WATCH = ("watch", "--connector-id", "xdr", "--from-replay", "latest", "--threshold", "safe", "--write", "close")
RAISED = f"{datetime.now(UTC) - timedelta(days=1):%FT%TZ}"


def alert(number: int) -> dict[str, Any]:
    return {
        "id": str(number),
        "providerAlertId": str(number),
        "title": f"Rule {number % 4}",
        "status": "new",
        "lastUpdateDateTime": RAISED,
        "evidence": [{"deviceDnsName": f"host-{number}"}],
    }


def resolved(number: int) -> dict[str, Any]:
    closed_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=6 * number)
    label = "falsePositive" if number % 2 else "truePositive"
    return alert(number) | {"status": "resolved", "resolvedDateTime": f"{closed_at:%FT%TZ}", "classification": label}


class Graph(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    backlog = range(0)
    changes: dict[int, dict[str, Any]] = {}  # noqa: RUF012
    lists = 0

    def log_message(self, format: str, *args: object) -> None:
        pass

    def reply(self, body: object) -> None:
        encoded = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def listed(self, query: dict[str, list[str]]) -> dict[str, Any]:
        Graph.lists += 1
        wanted, skip = query["$filter"][0], int(query.get("$skip", ["0"])[0])
        numbers = self.backlog if "'new'" in wanted and wanted.split()[-1] <= RAISED else range(0)
        page: dict[str, Any] = {"value": [alert(number) for number in numbers[skip : skip + PAGE]]}
        if skip + PAGE <= len(numbers):
            page["@odata.nextLink"] = f"{self.path.split('&$skip')[0]}&$skip={skip + PAGE}"
        return page

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.query:
            return self.reply(self.listed(parse_qs(url.query)))
        number = int(url.path.split("/")[4])
        return self.reply(alert(number) | self.changes.get(number, {}))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply({})

    def do_PATCH(self) -> None:
        self.changes[int(self.path.split("/")[4])] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply({})


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def idle_poll(folder: Path, store: str) -> float:
    """The CPU seconds of one poll of a running watch. Each poll asks for two lists."""
    variables = os.environ | {"PROBATIVE_STORE": store, "TOKEN": "a-token"}
    with subprocess.Popen([BINARY, *WATCH, "--every", "0.01s", "-q"], cwd=folder, env=variables) as process:
        readings = []
        for polls in [2, IDLE_POLLS]:
            Graph.lists = 0
            while Graph.lists < 2 * polls:
                time.sleep(0.001)
            readings.append(cpu_seconds(process))
        process.terminate()
    return (readings[1] - readings[0]) / IDLE_POLLS


def backlog(folder: Path) -> Iterator[str]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Graph)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    entry = {"type": "defender", "base_url": f"http://127.0.0.1:{server.server_port}", "token_env": "TOKEN"}
    (folder / "probative.yaml").write_text(json.dumps({"connectors": {"xdr": entry}}))
    (folder / "history.json").write_text(json.dumps({"value": [resolved(number) for number in range(HISTORY)]}))
    for alerts in [10_000, 100_000]:
        Graph.backlog, store = range(HISTORY, HISTORY + alerts), f"{alerts}.db"
        Graph.changes.clear()
        once(folder, store, "replay", "history.json", *LOOKUP)
        cost = once(folder, store, *WATCH, "--once", "--max-closures-per-hour", alerts)
        yield f"{alerts:,} open alerts, commented on, with {len(Graph.changes):,} closed: {cost}"
        yield f"  An idle poll of a running watch: {idle_poll(folder, store) * 1000:.1f} CPU ms"
        yield f"  An idle `--once`, with its start: {once(folder, store, *WATCH, '--once')}"


if __name__ == "__main__":
    main(backlog)
