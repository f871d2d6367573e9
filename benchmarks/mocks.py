"""An instant model and a QRadar on loopback."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OFFENSES = 100_000
VERDICT = json.dumps({"reasoning": "Seen before.", "verdict": "false_positive", "confidence": 0.9})
CHAT = {
    "model": "instant",
    "choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": VERDICT}}],
    "usage": {"prompt_tokens": 500, "completion_tokens": 20},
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
        data = json.dumps(body).encode()
        self.send_response_only(200)
        self.send_header("content-length", str(len(data)))
        if content_range:
            self.send_header("content-range", content_range)
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.reply(CHAT)

    def do_GET(self) -> None:
        first, last = map(int, self.headers["range"].removeprefix("items=").split("-"))
        rows = LISTS.get(self.path.split("?")[0].rsplit("/", 1)[1])
        total = OFFENSES if rows is None else len(rows)
        page = [offense(n) if rows is None else rows[n] for n in range(first, min(last + 1, total))]
        self.reply(page, f"items {first}-{first + len(page) - 1}/{total}")


@contextlib.contextmanager
def serving() -> Iterator[str]:
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
