"""A model and a QRadar on loopback."""

import asyncio
import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OFFENSES = 100_000
VERDICT = json.dumps({"reasoning": "Seen before.", "verdict": "false_positive", "confidence": 0.9})
CHAT = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "instant",
    "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": VERDICT}}],
    "usage": {"prompt_tokens": 500, "completion_tokens": 20, "total_tokens": 520},
}
LISTS = {
    "offense_closing_reasons": [{"id": 2, "text": "False-Positive, Tuned"}, {"id": 3, "text": "Policy Violation"}],
    "offense_types": [{"id": 0, "name": "Source IP"}],
    "rules": [{"id": rule, "name": f"Rule {rule}"} for rule in range(200)],
}


def offense(number: int) -> dict[str, object]:
    closed = 1_767_225_600_000 + number * 60_000
    return {
        "id": number,
        "description": f"Synthetic offense of rule {number % 200}",
        "status": "CLOSED",
        "start_time": closed - 900_000,
        "close_time": closed,
        "closing_reason_id": 3 if number % 7 == 0 else 2,
        "closing_user": "analyst",
        "offense_type": 0,
        "offense_source": f"10.0.{number % 250}.{number % 199}",
        "rules": [{"id": number % 200, "type": "CRE_RULE"}],
        "log_sources": [{"id": 63, "name": "Firewall", "type_name": "Firewall"}],
        "categories": ["Access Denied", "ACL Deny"],
        "destination_networks": ["other"],
        **dict.fromkeys(["severity", "credibility", "magnitude", "relevance", "event_count", "flow_count"], number % 9),
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, body: object, content_range: str | None = None) -> None:
        self.send(json.dumps(body).encode(), content_range)

    def send(self, data: bytes, content_range: str | None = None) -> None:
        self.send_response_only(200)
        self.send_header("content-length", str(len(data)))
        if content_range:
            self.send_header("content-range", content_range)
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        if self.path.endswith("/help/versions"):
            return self.reply([{"version": "26.0", "removed": False}])
        first, last = map(int, self.headers["range"].removeprefix("items=").split("-"))
        rows = LISTS.get(self.path.split("?")[0].rsplit("/", 1)[1])
        total = OFFENSES if rows is None else len(rows)
        page = [offense(n) if rows is None else rows[n] for n in range(first, min(last + 1, total))]
        self.reply(page, f"items {first}-{first + len(page) - 1}/{total}")


@contextlib.contextmanager
def qradar() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Model:
    """Chat completions with a fixed latency. It is lean, so that it leaves the processor to what is measured."""

    def __init__(self, latency: float = 0) -> None:
        self.latency = latency
        self.arrivals: list[float] = []
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=1024))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        self.flags = ("--agent", "model:openai/x", "--base-url", self.url)
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        body = json.dumps(CHAT)
        reply = (
            f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
        )
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                self.arrivals.append(time.monotonic())
                await asyncio.sleep(self.latency)
                writer.write(reply)

    def calls_a_second(self) -> float:
        """From the first request to the last reply."""
        return len(self.arrivals) / (self.arrivals[-1] + self.latency - self.arrivals[0])
