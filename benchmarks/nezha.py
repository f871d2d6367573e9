"""Turns Nezha's 45 faults into snapshots and cases, and scores `verify` on them. It sees no ground truth.

python3 benchmarks/nezha.py [BINARY [WORK_FOLDER]]
"""

import csv
import json
import math
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from measure import BINARY, DATA

ENTRY = "ts-gateway-service"
MINUTES = 3
Row = dict[str, str]
Series = dict[tuple[str, str], list[tuple[float, float]]]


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


def deviations(series: Series, start: float) -> dict[str, float]:
    """Each service's largest z-score, which is all that the baseline knows."""
    largest: dict[str, float] = defaultdict(float)
    for (service, _), points in series.items():
        before = [value for time, value in points if start - 3600 <= time < start]
        during = [value for time, value in points if start <= time <= start + MINUTES * 60]
        if len(before) > 1 and during and (spread := statistics.pstdev(before)):
            largest[service] = max(largest[service], *(abs(v - statistics.fmean(before)) / spread for v in during))
    return largest


@dataclass
class Fault:
    folder: Path
    kind: str
    start: datetime
    # By the kind of case, and under "baseline" the service with the largest deviation.
    blamed: dict[str, str]


def prepare(source: Path, work: Path) -> Iterator[Fault]:
    rng, days = random.Random(0), sorted((source / "rca_data").iterdir())
    calls = sorted(set().union(*(calls_in(read([path])) for path in source.glob("*/*/trace/*.csv"))))
    for day in days:
        series: Series = defaultdict(list)
        for row in read(day.glob("metric/ts-*.csv")):
            for metric in list(row)[3:]:
                if math.isfinite(value := float(row[metric] or "nan")):
                    series[service_of(row["PodName"]), metric].append((float(row["TimeStamp"]), value))
        for fault in (one for hour in json.loads(next(day.glob("*.json")).read_text()).values() for one in hour):
            start = datetime.fromisoformat(fault["inject_time"]).replace(tzinfo=UTC)
            folder, time, truth = work / f"{start:%d-%H%M}", start.timestamp(), service_of(fault["inject_pod"])
            names = [f"{start + timedelta(minutes=minute):%H_%M}" for minute in range(MINUTES)]
            if not folder.exists():
                folder.mkdir()
                for kind, name, header, convert in [
                    ("log", "logs.csv", "time service host level message", log_row),
                    ("trace", "spans.csv", "time service trace_id span_id parent_id operation duration_ms", span_row),
                ]:
                    files = [path for name in names for path in day.glob(f"{kind}/{name}_*")]
                    files += (source / "construct_data" / day.name / kind).iterdir()
                    write(folder / name, header, map(convert, read(files)))
                near = ((t, *key, v) for key, points in series.items() for t, v in points if -3600 <= t - time < 600)
                write(folder / "metrics.csv", "time service metric value", near)
                write(folder / "dependencies.csv", "caller callee", calls)
            scores = deviations(series, time)
            neighbours = sorted({a if b == truth else b for a, b in calls if truth in (a, b)})
            victims = {truth}
            for _ in calls:
                victims |= {caller for caller, callee in calls if callee in victims}
            victim = max(sorted(victims - {truth}), key=lambda service: scores[service])
            blamed = {"right": truth, "neighbour": rng.choice(neighbours), "victim": victim}
            yield Fault(
                folder, fault["inject_type"], start, {**blamed, "baseline": max(scores, key=scores.__getitem__)}
            )


def verify(binary: Path, fault: Fault, kind: str, data: Path) -> dict[str, Any]:
    window = {"start": fault.start.isoformat(), "end": (fault.start + timedelta(minutes=MINUTES)).isoformat()}
    blamed = fault.blamed[kind]
    conclusion = {"summary": f"Probably {blamed}.", "object": blamed, "category": "dependency", "confidence": 0.5}
    case = {"alert": {"id": "a", "text": "Requests fail", "object": ENTRY, "window": window}, "conclusion": conclusion}
    command = [str(binary), "verify", "-", "-q", "--data", str(data), "--format", "json"]
    env = {**os.environ, "PROBATIVE_STORE": str(fault.folder.parent / "store.db")}
    artifact: dict[str, Any] = json.loads(subprocess.check_output(command, input=json.dumps(case).encode(), env=env))
    is_right = artifact["object"] == fault.blamed["right"]
    return {**artifact, "is_right": is_right, "kind": kind, "fault": fault.kind, "day": f"{fault.start:%F}"}


def share(artifacts: Iterable[dict[str, Any]]) -> str:
    hits = [artifact["is_right"] for artifact in artifacts]
    return f"{sum(hits)}/{len(hits)}"


def report(binary: Path, faults: list[Fault], files: Sequence[str]) -> Iterator[str]:
    artifacts, before = [], resource.getrusage(resource.RUSAGE_CHILDREN)
    for fault in faults:
        with tempfile.TemporaryDirectory() as data:
            for name in files:
                (Path(data) / f"{name}.csv").symlink_to(fault.folder / f"{name}.csv")
            artifacts += [verify(binary, fault, kind, Path(data)) for kind in ["right", "neighbour", "victim"]]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    main = [artifact for artifact in artifacts if artifact["kind"] != "victim"]
    seconds = (sum(after[:2]) - sum(before[:2])) / len(artifacts)
    yield f"With {', '.join(files)}: {share(main)} right; {seconds:.2f} CPU s a case"
    right = [artifact for artifact in main if artifact["kind"] == "right"]
    for key, group in [("kind", artifacts), ("day", main), ("day", right), ("fault", main), ("status", main)]:
        yield "  " + ", ".join(f"{v} {share(a for a in group if a[key] == v)}" for v in sorted({a[key] for a in group}))
    bands = [(0, 0.4), (0.4, 0.55), (0.55, 0.7), (0.7, 1)]
    yield "  " + ", ".join(
        f"from {low}: {share(a for a in main if low <= a['confidence'] < high)}" for low, high in bands
    )


def measure(binary: Path, work: Path) -> Iterator[str]:
    if not (work / "source").exists():
        with tarfile.open(DATA / "nezha" / "nezha-trainticket.tar.xz") as archive:
            archive.extractall(work / "source", filter="data")
    faults = list(prepare(work / "source", work))
    yield f"The largest deviation: {sum(fault.blamed['baseline'] == fault.blamed['right'] for fault in faults)}/45"
    for files in [["metrics", "logs", "spans"], ["metrics", "logs"], ["metrics"]]:
        yield from report(binary, faults, [*files, "dependencies"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(sys.argv[1]) if sys.argv[1:] else BINARY
        for line in measure(program, Path(sys.argv[2] if sys.argv[2:] else scratch)):
            print(line, flush=True)
