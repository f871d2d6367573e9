import hmac
import json
import re
import threading
import traceback
from collections import OrderedDict
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ._trace import Trace

Agent = Callable[[str, Trace], str]
"""Takes the task's text, and returns the reply."""
Triage = Callable[[dict[str, Any]], Mapping[str, object]]
"""Takes a `triage-v1` request, and returns at least a `verdict`."""

VERSION = "target-invocation-v1"
LARGEST_BODY = 16 * 2**20
RUN_IDS_KEPT = 10_000
EVIDENCE_KEPT = 1_000


class Refusal(Exception):
    """Its arguments are the status, the code and the message."""


def _require(condition: object, status: int, code: str, message: str) -> None:
    if not condition:
        raise Refusal(status, code, message)


class Server(ThreadingHTTPServer):
    """Call `serve_forever()` on it. Without a token it listens on loopback only."""

    request_queue_size = 128

    def __init__(
        self,
        agent: Agent | None = None,
        *,
        triage: Triage | None = None,
        token: str | None = None,
        host: str = "127.0.0.1",
        port: int = 8091,
        concurrency: int = 1,
        files: bool = False,
        metadata: Mapping[str, object] | None = None,
    ) -> None:
        if not token and host not in ("127.0.0.1", "localhost"):
            raise ValueError("a server beyond loopback needs a token")
        super().__init__((host, port), _Handler)
        self._agent, self._triage, self._token, self._files = agent, triage, token, files
        self._metadata = {**(metadata or {}), "evidence_level": "L2"}
        self._concurrency, self._active = concurrency, 0
        self._used: OrderedDict[str, None] = OrderedDict()
        self._evidence: OrderedDict[str, object] = OrderedDict()
        self._lock = threading.Lock()

    def _admit(self, run_id: str) -> None:
        with self._lock:
            _require(run_id not in self._used, 409, "run_id_reused", "this run id was used")
            _require(self._active < self._concurrency, 503, "target_busy", "try the same run id again later")
            self._active += 1
            self._used[run_id] = None
            if len(self._used) > RUN_IDS_KEPT:
                self._used.popitem(last=False)

    def _invoke(self, agent: Agent, request: "_Handler") -> object:
        body = request.json()
        keys = {"schema_version", "run_id", "case_id", "input", "metadata"}
        _require(body.get("schema_version") == VERSION and set(body) <= keys, 400, "invalid_request_schema", VERSION)
        run_id, case_id, given = str(body.get("run_id")), str(body.get("case_id")), body.get("input")
        _require(re.fullmatch(r"run-[a-z0-9][a-z0-9-]{0,155}", run_id), 400, "invalid_run_id", "run-…")
        _require(re.fullmatch(r"case-[a-z0-9][a-z0-9-]{0,194}", case_id), 400, "invalid_case_id", "case-…")
        text = given["text"] if isinstance(given, dict) and set(given) == {"text"} else ""
        _require(isinstance(text, str) and text.strip(), 400, "invalid_input", "input needs a text, and no other key")
        echoed = (request.headers["X-AIBeat-Run-Id"], request.headers["X-AIBeat-Case-Id"])
        _require(echoed == (run_id, case_id), 400, "correlation_binding_mismatch", "the headers must match the body")

        self._admit(run_id)
        trace = Trace(run_id, case_id, files=self._files)
        try:
            trace.message(text, "user")
            reply = agent(text, trace)
            if not reply.strip():
                raise ValueError("the reply is empty")
            trace.message(reply)
        except Exception as error:
            traceback.print_exc()
            trace.error(type(error).__name__)
            raise Refusal(502, "target_execution_failed", f"the agent raised {type(error).__name__}") from error
        finally:
            with self._lock:
                self._active -= 1
                self._evidence[run_id] = trace.document()
                if len(self._evidence) > EVIDENCE_KEPT:
                    self._evidence.popitem(last=False)
        head = {"schema_version": VERSION, "run_id": run_id, "case_id": case_id, "status": "completed"}
        return {**head, "final_response": reply, "evidence_ref": f"/v1/evidence/{run_id}", "metadata": self._metadata}

    def _answer(self, request: "_Handler") -> object:
        route = (request.command, request.path)
        if route == ("GET", "/healthz"):
            load = {"active_runs": self._active, "max_concurrent_runs": self._concurrency}
            return {"status": "ok", "invocation_protocol": VERSION, "evidence": "L2", **load}
        given = request.headers.get("Authorization", "").encode()
        is_allowed = not self._token or hmac.compare_digest(given, f"Bearer {self._token}".encode())
        _require(is_allowed, 401, "unauthorized", "the bearer token is wrong")
        if route == ("POST", "/v1/agent/invocations") and self._agent:
            return self._invoke(self._agent, request)
        if route == ("POST", "/v1/triage") and self._triage:
            return dict(self._triage(request.json()))
        document = self._evidence.get(request.path.removeprefix("/v1/evidence/"))
        _require(request.command == "GET" and document, 404, "not_found", "there is nothing here")
        return document


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def json(self) -> dict[str, Any]:
        is_json = self.headers.get("Content-Type", "").startswith("application/json")
        _require(is_json, 415, "unsupported_media_type", "send application/json")
        length = self.headers.get("Content-Length", "0")
        _require(length.isdecimal() and int(length) <= LARGEST_BODY, 413, "request_too_large", "the limit is 16 MiB")
        try:
            body = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Refusal(400, "invalid_json", "the body must be a JSON object")
        return body

    def do_GET(self) -> None:
        try:
            status, data = 200, json.dumps(self.server._answer(self))
        except Exception as error:
            if not isinstance(error, Refusal):
                traceback.print_exc()
            status, code, message = error.args if isinstance(error, Refusal) else (500, "internal_error", "it failed")
            data = json.dumps({"error": {"code": code, "message": message}})
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data.encode())

    do_POST = do_GET
