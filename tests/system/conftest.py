"""Runs the debug binary that `cargo test` built. `.ci/install` provides the servers."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
DATA = PROJECT.parent / "shared" / "data"
TOOLS = Path(os.environ.get("PROBATIVE_TOOLS", Path(tempfile.gettempdir()) / "probative-tools"))
BINARY = Path(os.environ.get("PROBATIVE_BINARY", PROJECT / "target" / "debug" / "probative"))
EXAMPLE = PROJECT / "examples" / "history.csv"
UNPRIVILEGED = {"user": "nobody"} if os.getuid() == 0 else {}


class Desk:
    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "PROBATIVE_STORE": str(folder / "store.db")}

    def run(self, *arguments, status=0):
        ran = subprocess.run(
            [BINARY, *map(str, arguments)], cwd=self.folder, env=self.env, capture_output=True, text=True
        )
        assert ran.returncode == status, ran.stderr
        return ran

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--format", "json", status=status).stdout)

    def lines(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments).stdout.splitlines()]

    def configure(self, config):
        (self.folder / "probative.yaml").write_text(json.dumps(config))


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def http(method, url, body=None, content_type="application/json"):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": content_type}, method=method)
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
