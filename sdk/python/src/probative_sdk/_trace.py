import json
import threading
from collections.abc import Mapping
from datetime import datetime, timezone

LONGEST_TEXT = 32_768
MOST_EVENTS = 5_000
CUT = "[truncated]"


def _now() -> str:
    return datetime.now(timezone.utc).isoformat()  # noqa: UP017 (Python 3.10 has no UTC)


def _fitted(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - len(CUT)] + CUT


def _plain(value: object) -> object:
    """A copy as JSON, so that a later change to the value is not a change to the evidence."""
    return json.loads(json.dumps(value, default=str), parse_constant=str)


class Trace:
    """What the agent did in one invocation. Nothing is redacted, and whatever is cut is marked."""

    def __init__(self, run_id: str, case_id: str, *, files: bool = False) -> None:
        self.run_id, self.case_id = run_id, case_id
        self._channels = ["messages", "tools", *(["files"] if files else [])]
        self._started_at = _now()
        self._events: list[dict[str, object]] = []
        self._names: list[str] = []
        self._lock = threading.RLock()

    def _add(self, kind: str, **data: object) -> None:
        with self._lock:
            number = len(self._events)
            if number == MOST_EVENTS - 1:
                kind, data = "message", {"role": "assistant", "text": CUT}
            if number < MOST_EVENTS:
                head = {"event_id": f"{self.run_id}:event:{number}", "sequence": number, "occurred_at": _now()}
                self._events.append(
                    {**head, "source": "probative-sdk", "type": kind, "data": {**data, "attributes": {}}}
                )

    def message(self, text: str, role: str = "assistant") -> None:
        if text:
            self._add("message", role=role, text=_fitted(text))

    def tool_call(self, name: str, arguments: Mapping[str, object]) -> int:
        """Call it before the tool runs. Returns what `tool_result` takes."""
        with self._lock:
            self._names.append(name)
            call = len(self._names) - 1
            self._add("tool.call", call_id=str(call), name=name, arguments=_plain(dict(arguments)))
        return call

    def tool_result(self, call: int, result: object, *, is_error: bool = False) -> None:
        self._add("tool.result", call_id=str(call), name=self._names[call], result=_plain(result), is_error=is_error)

    def command(self, command: str, exit_code: int, output: str = "") -> None:
        self._add("command.result", command=_fitted(command), exit_code=exit_code, output=_fitted(output))

    def file_change(self, path: str, diff: str) -> None:
        """Needs `files=True`, which promises that every change is reported."""
        if "files" not in self._channels:
            raise ValueError("pass files=True to report changes to files")
        self._add("file.change", path=path, diff=_fitted(diff))

    def error(self, message: str) -> None:
        self._add("run.error", message=_fitted(message))

    def document(self) -> dict[str, object]:
        """As `target-evidence-v1`."""
        return {
            "schema_version": "target-evidence-v1",
            "run_id": self.run_id,
            "case_id": self.case_id,
            "assurance_level": "L2",
            "observed_channels": self._channels,
            "started_at": self._started_at,
            "finished_at": _now(),
            "events": list(self._events),
        }
