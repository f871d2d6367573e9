"""Turns the 45 faults of Nezha's Train-Ticket into snapshots, in the layout that `faults.py` reads."""

import csv
import json
import math
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from measure import DATA

ENTRY = "ts-gateway-service"
MINUTES = 3
Row = dict[str, str]
Series = dict[tuple[str, str], list[tuple[int, float]]]


def service_of(pod: str) -> str:
    return pod.rsplit("-", 2)[0]


def read(paths: Iterable[Path]) -> Iterator[Row]:
    for path in paths:
        with path.open() as file:
            yield from csv.DictReader(file)


def write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w") as file:
        csv.writer(file).writerows([header.split(), *rows])


def log_row(row: Row) -> Sequence[object]:
    is_wrapped = row["Log"].startswith('{"log"')
    message = json.JSONDecoder().raw_decode(row["Log"])[0]["log"].strip() if is_wrapped else row["Log"]
    level = re.search(r"\b(INFO|WARN|ERROR)\b", message)
    return row["Timestamp"], service_of(row["PodName"]), row["PodName"], level[0] if level else "", message


def span_row(row: Row) -> Sequence[object]:
    ids = row["TraceID"], row["SpanID"], row["ParentID"]
    time = int(row["StartTimeUnixNano"]) // 10**6
    return time, service_of(row["PodName"]), *ids, row["OperationName"], int(row["Duration"]) / 1000


def calls_in(spans: Iterable[Row]) -> set[tuple[str, str]]:
    by_id = {span["SpanID"]: (service_of(span["PodName"]), span["ParentID"]) for span in spans}
    return {(by_id[parent][0], own) for own, parent in by_id.values() if parent in by_id and by_id[parent][0] != own}


def series_of(day: Path) -> Series:
    series: Series = defaultdict(list)
    for row in read(day.glob("metric/ts-*.csv")):
        for metric in list(row)[3:]:
            value = float(row[metric] or "nan")
            if math.isfinite(value):
                series[service_of(row["PodName"]), metric].append((int(row["TimeStamp"]), value))
    return series


def write_requests(source: Path, day: Path, start: datetime, folder: Path) -> None:
    """The logs and spans of the fault's minutes, and of the day's one minute without a fault."""
    minutes = [f"{start + timedelta(minutes=minute):%H_%M}" for minute in range(MINUTES)]
    for kind, name, header, convert in [
        ("log", "logs.csv", "time service host level message", log_row),
        ("trace", "spans.csv", "time service trace_id span_id parent_id operation duration_ms", span_row),
    ]:
        files = [path for minute in minutes for path in day.glob(f"{kind}/{minute}_*")]
        files += (source / "construct_data" / day.name / kind).iterdir()
        write(folder / name, header, map(convert, read(files)))


def write_metrics(series: Series, start: datetime, folder: Path) -> None:
    rows = ((time, *key, value) for key, points in series.items() for time, value in points)
    near = (row for row in rows if -3600 <= row[0] - start.timestamp() < 600)
    write(folder / "metrics.csv", "time service metric value", near)


def convert(target: Path) -> None:
    """Writes `snapshots/ID/` and `truth.json` under `target`."""
    source = target / "source"
    with tarfile.open(DATA / "nezha" / "nezha-trainticket.tar.xz") as archive:
        archive.extractall(source, filter="data")
    calls = sorted(set().union(*(calls_in(read([path])) for path in source.glob("*/*/trace/*.csv"))))
    truth: list[dict[str, Any]] = []
    for day in sorted((source / "rca_data").iterdir()):
        series = series_of(day)
        by_hour = json.loads(next(day.glob("*.json")).read_text())
        for fault in (fault for faults in by_hour.values() for fault in faults):
            start = datetime.fromisoformat(fault["inject_time"]).replace(tzinfo=UTC)
            folder = target / "snapshots" / f"{start:%d-%H%M}"
            folder.mkdir(parents=True)
            write_requests(source, day, start, folder)
            write_metrics(series, start, folder)
            write(folder / "dependencies.csv", "caller callee", calls)
            window = {"start": start.isoformat(), "end": (start + timedelta(minutes=MINUTES)).isoformat()}
            alert = {"text": "Requests fail", "object": ENTRY, "window": window}
            truth.append({"id": folder.name, "service": service_of(fault["inject_pod"]), "alert": alert})
    (target / "truth.json").write_text(json.dumps(truth))
