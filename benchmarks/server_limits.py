"""The server's cases of `limits.py`. Each loads a server of its own, while another tenant keeps asking for its runs."""

import contextlib
import io
import json
import os
import re
import resource
import socket
import subprocess
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any

from measure import BINARY
from mocks import CHAT, Handler
from team import peak

MIB = 2**20
EVALUATIONS = "/api/v1/evaluations"
MOST_MEGABYTES = 600
DESCRIPTORS = 1024
CASES = 120
FINDINGS = 30_000
SCOPES = "reports:read,connectors:write,triage:write"
SPREADSHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def shared_text_workbook() -> bytes:
    """Its 3,000 rows share one text of 1 MB."""

    def row(*texts: object, last: str = "") -> str:
        return "<row>" + "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts) + last + "</row>"

    def relation(kind: str, target: str) -> str:
        return f'<Relationships><Relationship Id="r" Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>'

    rows = [row("id", "closed_at", "label", "text")]
    rows += [row(n, "2026-01-01", "tp", last='<c t="s"><v>0</v></c>') for n in range(3000)]
    sheets = '<sheets><sheet name="s" sheetId="1" r:id="r"/></sheets>'
    parts = {
        "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook {SPREADSHEET} xmlns:r="{RELATIONS}">{sheets}</workbook>',
        "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
        "xl/sharedStrings.xml": f"<sst {SPREADSHEET}><si><t>{'x' * 10**6}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {SPREADSHEET}><sheetData>{''.join(rows)}</sheetData></worksheet>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        for name, text in parts.items():
            book.writestr(name, text)
    return file.getvalue()


def history(findings: int, text_bytes: int) -> bytes:
    labels = ["tp", "fp", "fp"]
    rows = (
        f"{n},2026-01-{n % 28 + 1:02},{labels[n % 3]},rule {n % 50},host{n},{n}{'x' * text_bytes}\n"
        for n in range(findings)
    )
    return ("id,closed_at,label,rule_name,host,text\n" + "".join(rows)).encode()


class LongWinded(Handler):
    """A model whose every reply has 0.9 MB."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        message = {"role": "assistant", "content": "a reply. " * 100_000}
        self.reply(CHAT | {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})


@dataclass(frozen=True)
class Client:
    port: int
    key: str

    def send(self, route: str, body: bytes | None = None, seconds: float = 600) -> tuple[int, bytes]:
        """A connection that fails has the status 0."""
        method, path = route.split()
        headers = {
            "authorization": f"Bearer {self.key}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
        }
        try:
            with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=seconds)) as connection:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                return reply.status, reply.read()
        except OSError:
            return 0, b"{}"

    def at_once(self, times: int, route: str, body: object = None) -> list[str]:
        data = body if isinstance(body, bytes) or body is None else json.dumps(body).encode()
        with ThreadPoolExecutor(times) as pool:
            return list(pool.map(lambda _: str(self.send(route, data)[0]), range(times)))

    def upload(self, name: str, file: bytes) -> str:
        return str(json.loads(self.send(f"POST /api/v1/uploads?name={name}", file)[1])["id"])

    def run(self, job: str, request: dict[str, object]) -> Any:
        """Returns the run once it has ended."""
        run = json.loads(self.send(f"POST {EVALUATIONS}/{job}", json.dumps(request).encode())[1])
        while run["status"] in ("queued", "running"):
            time.sleep(0.2)
            run = json.loads(self.send(f"GET /api/v1/runs/{run['id']}")[1])
        return run


@dataclass(frozen=True)
class Served:
    pid: int
    writer: Client
    reader: Client
    other_tenant: Client
    uploads: dict[str, str]


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (2048 * MIB, 2048 * MIB))
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


@contextlib.contextmanager
def serving(folder: Path, uploads: dict[str, str]) -> Iterator[Served]:
    env = os.environ | {"PROBATIVE_STORE": "store.db", "PROBATIVE_SIGNING_KEY": "s" * 32}

    def key(tenant: str, scopes: str) -> str:
        create = [str(BINARY), "keys", "create", "-q", "--tenant", tenant, "--scope", scopes]
        return subprocess.check_output(create, cwd=folder, env=env, text=True).strip()

    keys = [key("default", SCOPES), key("default", "reports:read"), key("other", SCOPES)]
    log, serve = folder / "server.log", [str(BINARY), "serve", "--listen", "127.0.0.1:0"]
    with log.open("w") as file, subprocess.Popen(serve, cwd=folder, env=env, stderr=file, preexec_fn=cap) as process:
        try:
            while not (port := re.search(r"http://127.0.0.1:(\d+)", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.1)
            writer, reader, other_tenant = (Client(int(port[1]), key) for key in keys)
            yield Served(process.pid, writer, reader, other_tenant, uploads)
        finally:
            process.terminate()


def store_runs(folder: Path) -> dict[str, str]:
    """Stores an attack with large replies and a replay of many findings. Returns the ids of uploads to read."""
    seed = {"id": "a", "scenario": "s", "task": "{{ n }}", "checks": {"utility": {"reply": "x"}}}
    seeds = [seed | {"variables": {"n": list(map(str, range(CASES)))}}]
    suite = {"schema_version": "attack-suite-v1", "name": "large", "scenarios": [{"id": "s"}], "seeds": seeds}
    with ThreadingHTTPServer(("127.0.0.1", 0), LongWinded) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        agent = {"model": "openai/x", "base_url": f"http://127.0.0.1:{model.server_port}/v1"}
        (folder / "probative.yaml").write_text(json.dumps({"agents": {"long": agent}}))
        with serving(folder, {}) as server:
            files = {"book.xlsx": shared_text_workbook(), "long.csv": history(10_000, 2000)}
            uploads = {name: server.writer.upload(name, file) for name, file in files.items()}
            upload = server.writer.upload("many.csv", history(FINDINGS, 100))
            requests: dict[str, dict[str, object]] = {
                "attack": {"suite": suite, "agent": "long"},
                "replay": {"upload_id": upload, "agent": "builtin:lookup"},
            }
            for job, request in requests.items():
                run = server.writer.run(job, {"name": job, **request})
                if run["status"] != "completed":
                    raise SystemExit(run["reason"])
        model.shutdown()
    return uploads


def workbook(server: Served) -> list[str]:
    request: dict[str, object] = {"upload_id": server.uploads["book.xlsx"]}
    previews = server.writer.at_once(8, f"POST {EVALUATIONS}/replay/preview", request)
    return [*previews, server.writer.run("replay", request)["status"]]


def tiny_objects(server: Served, count: int = 1_000_000) -> list[str]:
    objects = b"[" + b",".join([b'{"a":1}'] * count) + b"]"
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_status","arguments":{"id":%s}}}'
    return [
        *server.writer.at_once(8, f"POST {EVALUATIONS}/verify", b'{"cases":%s}' % objects),
        *server.reader.at_once(8, f"POST {EVALUATIONS}/replay/replay/bundle", b'{"hosted":%s}' % objects),
        *server.reader.at_once(8, "POST /mcp", call % objects),
    ]


def tiny_objects_within_the_limit(server: Served) -> list[str]:
    return tiny_objects(server, 200_000)


def pages(server: Served) -> list[str]:
    return server.reader.at_once(8, f"GET {EVALUATIONS}/attack/attack/decisions?limit=1000")


def bundles(server: Served) -> list[str]:
    body = {"export_items": True, "hosted": True}
    return [
        *server.reader.at_once(4, f"POST {EVALUATIONS}/attack/attack/bundle", body),
        *server.reader.at_once(4, f"POST {EVALUATIONS}/replay/replay/bundle", body),
    ]


def previews(server: Served) -> list[str]:
    request = {"upload_id": server.uploads["long.csv"], "agent": "builtin:lookup"}
    return server.writer.at_once(8, f"POST {EVALUATIONS}/replay/preview", request)


def unfinished_headers(server: Served) -> list[str]:
    with contextlib.ExitStack() as connections:
        for _ in range(1100):
            connection = connections.enter_context(socket.create_connection(("127.0.0.1", server.reader.port)))
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost")
        time.sleep(5)
        return server.reader.at_once(4, "GET /readyz")


def largest_uploads(server: Served) -> list[str]:
    return server.writer.at_once(2, "POST /api/v1/uploads", b"x" * 128 * MIB)


Load = Callable[[Served], list[str]]

# Each load, and what may come of its requests. Work that waited too long for memory is told so with 429.
MIXED: list[tuple[Load, set[str]]] = [
    (workbook, {"422", "429", "failed"}),
    (tiny_objects, {"413"}),
    (tiny_objects_within_the_limit, {"200", "422", "429"}),
    (pages, {"200", "429"}),
    (bundles, {"200", "429"}),
    (previews, {"200", "429"}),
    (unfinished_headers, {"200"}),
]


def under_load(folder: Path, uploads: dict[str, str], name: str, loads: list[tuple[Load, set[str]]]) -> str:
    with serving(folder, uploads) as server, ThreadPoolExecutor(len(loads)) as pool:
        started = time.monotonic()
        going = [(pool.submit(load, server), allowed) for load, allowed in loads]
        waits: list[float] = []
        unanswered = 0
        while not waits or not all(load.done() for load, _ in going):
            for route in ["GET /healthz", f"GET {EVALUATIONS}"]:
                asked = time.monotonic()
                unanswered += server.other_tenant.send(route, seconds=10)[0] != 200
                waits.append(time.monotonic() - asked)
            time.sleep(0.1)
        outcomes = Counter(outcome for load, _ in going for outcome in load.result())
        is_expected = all(set(load.result()) <= allowed for load, allowed in going)
        memory = peak(server.pid)
        held = is_expected and not unanswered and int(memory.split()[0]) < MOST_MEGABYTES
        return (
            f"{name}: {'held' if held else 'FAILED'} at {memory} in {time.monotonic() - started:.0f} s, "
            f"with {dict(outcomes)}; another tenant had {len(waits) - unanswered} of {len(waits)} answers, "
            f"the slowest in {max(waits):.2f} s"
        )


def server(folder: Path) -> Iterator[str]:
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * DESCRIPTORS, most_descriptors))
    uploads = store_runs(folder)
    for load, allowed in [*MIXED, (largest_uploads, {"201"})]:
        yield under_load(folder, uploads, load.__name__.replace("_", " "), [(load, allowed)])
    yield under_load(folder, uploads, "all but the uploads at once", MIXED)
