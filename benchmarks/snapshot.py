"""The cost of verifying 100 cases on a synthetic snapshot of 60 MB, whichever table fills it.

python3 benchmarks/snapshot.py [mixed] [metrics] [logs] [spans]
"""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import main, median

START = 1_767_600_000
SERVICES = [f"service-{number}" for number in range(40)]
METRICS = ["cpu_percent", "memory_bytes", "latency_ms", "requests", "errors", *(f"gauge_{n}" for n in range(15))]
SICK = SERVICES[7]
CASES = 100
Rows = Callable[[random.Random, float], Iterator[str]]


def caller_of(number: int) -> int:
    return (number - 1) // 3


def metric_rows(rng: random.Random, time: float) -> Iterator[str]:
    for service in SERVICES:
        for metric in METRICS:
            factor = 8 if service == SICK and metric == "cpu_percent" and time >= START else 1
            yield f"{time:.0f},{service},{metric},{factor * rng.gauss(10, 0.5):.4f}\n"


def log_rows(rng: random.Random, time: float) -> Iterator[str]:
    for service in SERVICES:
        is_error = rng.random() < (0.5 if service == SICK and time >= START else 0.01)
        text = "ERROR,could not store order" if is_error else f"INFO,finished step {rng.choice('abcdef')}x of order"
        yield f"{time:.3f},{service},{service}-0,{text} {rng.getrandbits(64)} for trace {rng.getrandbits(128):x}\n"


def span_rows(rng: random.Random, time: float) -> Iterator[str]:
    trace = f"{rng.getrandbits(64):x}"
    for number, service in enumerate(SERVICES):
        parent = caller_of(number) if number else ""
        millis = rng.gauss(10, 1) * (30 if service == SICK and time >= START else 1)
        yield f"{time:.3f},{service},{trace},{number},{parent},GET /{rng.randrange(5)},{millis:.3f}\n"


TABLES: dict[str, tuple[str, Rows]] = {
    "metrics": ("time,service,metric,value", metric_rows),
    "logs": ("time,service,host,level,message", log_rows),
    "spans": ("time,service,trace_id,span_id,parent_id,operation,duration_ms", span_rows),
}


def write_table(folder: Path, name: str, megabytes: int) -> None:
    """Spreads the rows over the three hours before the fault and the half hour after."""
    header, rows = TABLES[name]
    rng = random.Random(0)
    rounds = megabytes * 10**6 // len("".join(rows(rng, START)))
    with (folder / f"{name}.csv").open("w") as file:
        file.write(header + "\n")
        for position in range(rounds):
            file.writelines(rows(rng, START - 10_800 + 12_600 * position / rounds))


def cost(folder: Path, megabytes: dict[str, int]) -> str:
    data = folder / "data"
    data.mkdir()
    for name, size in megabytes.items():
        write_table(data, name, size)
    calls = "".join(f"{SERVICES[caller_of(n)]},{SERVICES[n]}\n" for n in range(1, len(SERVICES)))
    (data / "dependencies.csv").write_text("caller,callee\n" + calls)
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(CASES):
            # No two windows are alike, so no case can reuse the work of another.
            window = {"start": START + number, "end": START + 900 + number}
            conclusion = {"object": SERVICES[number % len(SERVICES)], "category": "dependency"}
            print(json.dumps({"alert": {"object": SERVICES[0], "window": window}, "conclusion": conclusion}), file=file)
    return f"{CASES} cases on {megabytes} MB: {median(folder, 'verify', 'cases.jsonl', '--data', 'data')}"


def mixed(folder: Path) -> Iterator[str]:
    yield cost(folder, dict.fromkeys(TABLES, 20))


def metrics(folder: Path) -> Iterator[str]:
    yield cost(folder, {"metrics": 60})


def logs(folder: Path) -> Iterator[str]:
    yield cost(folder, {"logs": 60})


def spans(folder: Path) -> Iterator[str]:
    yield cost(folder, {"spans": 60})


if __name__ == "__main__":
    main(mixed, metrics, logs, spans)
