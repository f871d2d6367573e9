"""Writes examples/incident/: a synthetic outage in which the service that logs the errors is only a victim."""

import csv
import json
import random
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "examples" / "incident"
CALLS = [("checkout", "payments"), ("checkout", "stock"), ("payments", "ledger")]
MINUTES = range(-40, 25)
USUAL_LATENCY = {"checkout": 180, "payments": 90, "stock": 40, "ledger": 25}
rng = random.Random(7)


def at(minute: float) -> str:
    return f"{datetime(2026, 1, 5, 10) + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%SZ}"


def write(name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


metrics: list[Sequence[object]] = []
logs: list[Sequence[object]] = []
for minute in MINUTES:
    is_faulty = 1 <= minute <= 14
    for service, usual in USUAL_LATENCY.items():
        added = 1400 * (is_faulty and service != "stock")
        metrics.append((at(minute), service, "latency_ms", round((usual + added) * rng.uniform(0.9, 1.1))))
        cpu = 93 if is_faulty and service == "ledger" else 20
        metrics.append((at(minute), service, "cpu_percent", round(cpu + rng.uniform(-4, 4))))
    host = f"payments-{minute % 2}"
    logs.append((at(minute + 0.2), "payments", host, "INFO", f"charged order {rng.randrange(10**5)}"))
    logs += [(at(minute + 0.5), "payments", host, "ERROR", "call to ledger timed out after 1000 ms")] * is_faulty

FOLDER.mkdir(exist_ok=True)
write("metrics.csv", "time service metric value", metrics)
write("logs.csv", "time service host level message", logs)
write("changes.csv", "time service kind description", [(at(-6), "ledger", "deploy", "version 4.2, with a new query")])
write("dependencies.csv", "caller callee", CALLS)
alert = {"id": "synthetic-1", "text": "Checkout is slow", "object": "checkout", "signal": "latency_ms"}
conclusion = {"summary": "Probably the payment service.", "object": "payments", "category": "dependency"}
case = {
    "alert": {**alert, "site": "synthetic", "window": {"start": at(0), "end": at(15)}},
    "conclusion": {**conclusion, "confidence": 0.5, "assertions": [{"text": "payments logs errors", "evidence": []}]},
}
(FOLDER / "case.json").write_text(json.dumps(case, indent=2) + "\n")
