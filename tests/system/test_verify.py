"""`verify` against real Prometheus and git, on the example incident. OpenSearch and llama.cpp are in test_servers."""

import csv
import os
import shutil
import subprocess
from datetime import datetime

from conftest import INCIDENT, TOOLS, free_port, http, server


def test_prometheus_gives_what_the_snapshot_gives(desk):
    rows = csv.DictReader((INCIDENT / "metrics.csv").read_text().splitlines())
    rows = sorted(rows, key=lambda row: (row["metric"], row["service"]))
    samples = [
        f'{row["metric"]}{{job="{row["service"]}"}} {row["value"]} {datetime.fromisoformat(row["time"]).timestamp()}\n'
        for row in rows
    ]
    (desk.folder / "samples").write_text("".join(samples) + "# EOF\n")
    (desk.folder / "prometheus.yml").write_text("{}")
    (desk.folder / "graph").mkdir()
    shutil.copy(INCIDENT / "dependencies.csv", desk.folder / "graph")
    binaries, port = TOOLS / "prometheus/usr/bin", free_port()
    backfill = [binaries / "promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
    subprocess.run(backfill, cwd=desk.folder, check=True)
    url = f"http://127.0.0.1:{port}"
    command = [binaries / "prometheus", f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.retention.time=99y"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with server(command, lambda: http("GET", f"{url}/api/v1/labels"), cwd=desk.folder):
        for metrics in [{}, {"cpu": "max by (job) (cpu_percent)", "latency": "latency_ms / 1000"}]:
            desk.configure({"sources": {"prom": {"type": "prometheus", "base_url": url, "metrics": metrics}}})
            artifact = desk.json("verify", INCIDENT / "case.json", "--data", "graph")
            assert (artifact["object"], artifact["mechanism"]) == ("ledger", "cpu")
            assert artifact["evidence"][0]["source"] == "prom"
        desk.configure({"sources": {"prom": {"type": "prometheus", "base_url": url, "metrics": {"cpu": "max("}}}})
        assert "parse error" in desk.json("verify", INCIDENT / "case.json")["questions"][0]["missing"]


def commit_all(desk, message, time):
    env = {**os.environ, "GIT_COMMITTER_DATE": time}
    for words in [
        ["add", "ledger"],
        ["-c", "user.name=test", "-c", "user.email=t@example.com", "commit", "-m", message],
    ]:
        subprocess.run(["git", *words], cwd=desk.folder, env=env, check=True)


def test_git_gives_the_changes_and_the_code_of_that_time(desk):
    def commit(text, time):
        (desk.folder / "ledger/query.py").write_text(text)
        commit_all(desk, text, time)

    def probe(tool, service, *more):
        window = ["from=2026-01-05T10:00:00Z", "to=2026-01-05T10:15:00Z"]
        return desk.run("verify", "probe", tool, f"object={service}", *window, *more).stdout

    (desk.folder / "ledger").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=desk.folder, check=True)
    commit("--scan the whole table", "2026-01-05T09:50:00Z")
    commit("use the index", "2026-01-05T12:00:00Z")
    desk.configure({"sources": {"repo": {"type": "git", "path": "."}}})
    assert "whole table" in probe("changes", "ledger") and "index" not in probe("changes", "ledger")
    assert "no change" in probe("changes", "stock")
    assert "ledger/query.py:1:" in probe("code", "ledger", "detail=--scan the")
    assert "Missing" in probe("code", "ledger", "detail=use the index")


def test_a_frame_leads_to_its_function_and_to_the_commits_that_touched_it_before_the_onset(desk):
    def commit(charge, refund, message, time):
        code = f"def charge(order):\n    return {charge}\n\n\ndef refund(order):\n    return {refund}\n"
        (desk.folder / "ledger/book.py").write_text(code)
        commit_all(desk, message, time)

    (desk.folder / "ledger").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=desk.folder, check=True)
    commit("1", "1", "begin", "2026-01-01T09:00:00Z")
    commit("1 / order", "1", "divide the charge", "2026-01-05T09:40:00Z")
    commit("1 / order", "2", "double the refund", "2026-01-05T09:50:00Z")
    commit("0", "2", "mend the charge", "2026-01-05T10:05:00Z")
    desk.configure({"sources": {"repo": {"type": "git", "path": "."}}})
    window = ["from=2026-01-05T10:00:00Z", "to=2026-01-05T10:15:00Z"]
    found = desk.run("verify", "probe", "code", "object=ledger", "detail=lib/web.py:9 /app/book.py:2", *window).stdout
    assert found.startswith("ledger/book.py:2: return 1 / order (in charge); last changed at 2026-01-05 09:40:00 UTC")
    assert "divide the charge" in found and "refund" not in found and "mend" not in found
