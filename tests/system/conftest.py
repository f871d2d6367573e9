"""Runs the debug binary that `cargo test` built. `.ci/install` provides the servers."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

PROJECT = Path(__file__).resolve().parents[2]
DATA = PROJECT.parent / "shared" / "data"
TOOLS = Path(os.environ.get("PROBATIVE_TOOLS", Path(tempfile.gettempdir()) / "probative-tools"))
BINARY = Path(os.environ.get("PROBATIVE_BINARY", PROJECT / "target" / "debug" / "probative"))
EXAMPLE = PROJECT / "examples" / "history.csv"
INCIDENT = PROJECT / "examples" / "incident"
UNPRIVILEGED = {"user": "nobody"} if os.getuid() == 0 else {}


class Desk:
    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "PROBATIVE_STORE": str(folder / "store.db")}

    def run(self, *arguments, status=0):
        ran = subprocess.run(
            [BINARY, *map(str, arguments)], cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert ran.returncode == status or (status is None and ran.returncode < 2), ran.stderr
        return ran

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--format", "json", status=status).stdout)

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).stdout.splitlines()]

    def configure(self, config):
        (self.folder / "probative.yaml").write_text(json.dumps(config))

    def key(self, tenant="default", scopes="reports:read,connectors:write,triage:write,admin,metrics:read"):
        return self.run("keys", "create", "--tenant", tenant, "--scope", scopes).stdout.strip()

    @contextlib.contextmanager
    def serving(self, *arguments):
        address = f"127.0.0.1:{free_port()}"
        command = [BINARY, "serve", "--listen", address, *arguments]
        with server(command, lambda: http("GET", f"http://{address}/readyz"), cwd=self.folder, env=self.env):
            yield f"http://{address}"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def http(method, url, body=None, content_type="application/json", key=None):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content-type": content_type} | ({"authorization": f"Bearer {key}"} if key else {})
    request = urllib.request.Request(url, data, headers, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
        return json.load(reply)


@contextlib.contextmanager
def server(command, is_ready, **options):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        try:
            deadline = time.monotonic() + 300
            while True:
                with contextlib.suppress(OSError):
                    is_ready()
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    pytest.fail(log.read().decode()[-4000:])
                time.sleep(0.3)
            yield
        finally:
            process.terminate()
            process.wait()


def accepts(port):
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


@pytest.fixture
def open_folder():
    """A folder that an unprivileged server can use."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


class Postgres:
    def __init__(self, folder):
        self.port, self.binaries, self.folder = free_port(), TOOLS / "postgresql/bin", folder
        self.run("initdb", "-U", "postgres", "-E", "UTF8", "--no-sync")

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **UNPRIVILEGED)

    def control(self, action):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self.run("pg_ctl", action, "-m", "immediate", "-o", options, "-l", self.folder / "log")

    def url(self, user="postgres", database="postgres"):
        return f"postgres://{user}@127.0.0.1:{self.port}/{database}"


@pytest.fixture
def postgres(open_folder):
    database = Postgres(open_folder)
    database.control("start")
    yield database
    database.control("stop")


class BusyServer(ThreadingHTTPServer):
    # With the usual backlog of 5 it drops connections, and the retries show in a report.
    request_queue_size = 256


@contextlib.contextmanager
def scripted_model(answer, usage=None):
    """`answer` takes the request and its headers, and returns a text, a (tool, arguments) pair or an error's status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            said = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))), self.headers)
            if isinstance(said, int):
                self.send_response_only(said)
                self.end_headers()
                return
            message, reason = {"role": "assistant", "content": said}, "stop"
            if isinstance(said, tuple):
                call = {"id": "1", "type": "function", "function": {"name": said[0], "arguments": json.dumps(said[1])}}
                message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
            choice = {"index": 0, "finish_reason": reason, "message": message}
            self.send_response_only(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            reply = {"id": "1", "object": "chat.completion", "model": "x", "choices": [choice]}
            self.wfile.write(json.dumps(reply | ({"usage": usage} if usage else {})).encode())

    with BusyServer(("127.0.0.1", 0), Handler) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{model.server_port}/v1"
        model.shutdown()


@contextlib.contextmanager
def browser_page():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()


def wait_until(is_so):
    deadline = time.monotonic() + 300
    while not is_so():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
