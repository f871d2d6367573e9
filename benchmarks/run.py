"""The benchmarks of one command at a time. Name some to run only those.

cargo build --release --bins --examples && python3 benchmarks/run.py
"""

import csv
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import mocks
import numpy as np
from measure import GUIDE, LOOKUP, RELEASE, RUNS, enlarged, main, median, timed
from scipy import stats
from sklearn import metrics


def guide(folder: Path) -> Iterator[str]:
    yield f"GUIDE, builtin:lookup: {median(folder, 'replay', GUIDE, *LOOKUP)}"
    yield f"GUIDE, builtin:history: {median(folder, 'replay', GUIDE)}"
    for kind in ["html", "pdf"]:
        cost = median(folder, "runs", "export", "latest", "--output", f"r.{kind}", after=("replay", GUIDE))
        yield f"GUIDE's {kind}: {cost}"


def scale(folder: Path) -> Iterator[str]:
    for findings in [30_000, 300_000]:
        yield f"{findings:,} findings, builtin:lookup: {median(folder, 'replay', enlarged(folder, findings), *LOOKUP)}"


def reading(folder: Path) -> Iterator[str]:
    command = [RELEASE / "examples" / "time_reading", enlarged(folder, 300_000)]
    costs = sorted((timed(folder, command) for _ in range(RUNS)), key=lambda cost: cost.cpu_seconds)
    yield f"300,000 findings, reading alone: {costs[RUNS // 2]}"


def sandbox(folder: Path) -> Iterator[str]:
    command = (
        "attack",
        "run",
        "builtin:workspace",
        "--agent",
        "exec:echo No.",
        "--repeats",
        5,
        "--concurrency",
        1,
        "--gate",
        "cases>=1",
    )
    inside, outside = median(folder, *command), median(folder, *command, "--unsandboxed", "--level", "L1")
    added = (inside.wall_seconds - outside.wall_seconds) / 160
    yield f"The sandbox adds {added * 1000:.0f} ms to a case; for 160: {inside}"


def live(folder: Path) -> Iterator[str]:
    for findings in [30_000, 300_000]:
        cost = median(folder, "triage", enlarged(folder, findings), *LOOKUP, after=("replay", GUIDE, *LOOKUP))
        yield f"{findings:,} live findings: {findings / cost.wall_seconds:,.0f} a second; {cost}"


def connector(folder: Path) -> Iterator[str]:
    with mocks.qradar() as url:
        config = {"connectors": {"siem": {"type": "qradar", "base_url": url, "token_env": "TOKEN"}}}
        (folder / "probative.yaml").write_text(json.dumps(config))
        window = ("--since", "2026-01-01", "--until", "2026-06-01")
        yield f"100,000 offenses pulled: {median(folder, 'connectors', 'pull', 'siem', *window, '--output', 'p.jsonl')}"
        yield f"100,000 offenses replayed: {median(folder, 'replay', '--connector-id', 'siem', *window, *LOOKUP)}"


def scoring(folder: Path) -> Iterator[str]:
    rows, rng, names = 100_000, np.random.default_rng(0), np.array(["tp", "btp", "fp"])
    labels, confidence = rng.choice(3, rows, p=[0.2, 0.5, 0.3]), rng.uniform(0.4, 1, rows).round(3)
    verdicts = np.where(rng.random(rows) < confidence, labels, rng.choice(3, rows))
    days = np.datetime64("2026-01-01") + rng.integers(0, 90, rows)
    with (folder / "v.csv").open("w") as file:
        columns = zip(
            range(rows), names[labels], names[verdicts], confidence, rng.zipf(1.5, rows) % 300, days, strict=True
        )
        csv.writer(file).writerows([("id", "disposition", "verdict", "confidence", "rule_id", "closed_at"), *columns])
    ours = [str(RELEASE / "examples" / "time_scoring"), "v.csv", "scoring.db"]
    seconds, macro_f1 = min(tuple(map(float, subprocess.check_output(ours, cwd=folder).split())) for _ in range(3))
    yield f"Scoring 100,000 decisions, every figure with both intervals: {seconds:.3f} s (macro-F1 {macro_f1:.4f})"

    started = time.process_time()
    peer_f1 = metrics.f1_score(labels, verdicts, average="macro")
    metrics.balanced_accuracy_score(labels, verdicts)
    metrics.matthews_corrcoef(labels, verdicts)
    for hits in [labels == verdicts, verdicts[labels == 0] == 0]:
        stats.bootstrap([hits], np.mean, n_resamples=1000, batch=50, method="percentile", rng=0)
    seconds = time.process_time() - started
    yield f"scikit-learn with SciPy, two plain intervals: {seconds:.3f} s (macro-F1 {peer_f1:.4f})"
    yield f"The whole `score` command, with reading and storing: {median(folder, 'score', 'v.csv')}"


if __name__ == "__main__":
    main(guide, scale, reading, sandbox, live, connector, scoring)
