"""Workers against a real Temporal and PostgreSQL. PROBATIVE_UNITS=10000 is the full form of the test of faults."""

import json
import os
import signal
import subprocess
import time
import zlib

import psycopg
import pytest
from conftest import BINARY, INCIDENT, TOOLS, free_port, scripted_model, wait_until

UNITS = int(os.environ.get("PROBATIVE_UNITS", 900))
LABELS = ["true_positive", "false_positive", "benign_true_positive"]


class Cluster:
    def __init__(self, desk):
        self.desk, self.port, self.processes, self.calls = desk, free_port(), [], []
        self.flags = ["--temporal", f"127.0.0.1:{self.port}"]

    def spawn(self, *command, **options):
        self.processes.append(
            subprocess.Popen(list(map(str, command)), cwd=self.desk.folder, env=self.desk.env, **options)
        )
        return self.processes[-1]

    def start_temporal(self):
        command = [TOOLS / "temporalio-cli/bin/temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        options = ["--port", self.port, "--db-filename", "temporal.db", "--namespace", "soc", "--log-level", "never"]
        self.temporal = self.spawn(*command, *options)
        wait_until(lambda: self.ask("operator", "namespace", "describe").returncode == 0)

    def ask(self, *words):
        command = [TOOLS / "temporalio-cli/bin/temporal", *words, "--address", self.flags[1], "--namespace", "soc"]
        return subprocess.run(command, capture_output=True, text=True)

    def start_workers(self, count):
        return [self.spawn(BINARY, "worker", *self.flags) for _ in range(count)]

    good_replies = float("inf")

    def answer(self, request, _):
        self.calls.append(time.monotonic())
        if len(self.calls) > self.good_replies:
            return 500
        time.sleep(0.2)
        number = zlib.crc32(json.dumps(request["messages"]).encode())
        return json.dumps({"verdict": LABELS[number % 3], "confidence": 0.5 + number % 50 / 100})

    def write_history(self, units):
        rows = [f"F{n},{1_767_225_600 + 3600 * n},{LABELS[n % 3]},R{n % 7},host-{n}\n" for n in range(2 * units)]
        (self.desk.folder / "h.csv").write_text("finding_id,closed_at,disposition,rule_id,host\n" + "".join(rows))
        return ["replay", "h.csv", "--train-fraction", 0.5, "--agent", "model", "--exclude-latency", "--format", "json"]


@pytest.fixture
def cluster(desk, postgres):
    cluster = Cluster(desk)
    desk.env["PROBATIVE_STORE"] = postgres.url()
    with scripted_model(cluster.answer) as model:
        agents = {"model": {"model": "openai/x", "base_url": model}}
        desk.configure({"agents": agents, "temporal": {"namespace": "soc", "task_queue": "alerts"}})
        try:
            cluster.start_temporal()
            yield cluster
        finally:
            for process in cluster.processes:
                process.kill()
                process.wait()


def test_through_every_fault_the_report_is_that_of_a_local_run(desk, postgres, cluster):
    replay = cluster.write_history(UNITS)
    local = desk.run(*replay, "--concurrency", 64, "--store", "local.db").stdout
    cluster.calls.clear()
    killed, frozen, _ = cluster.start_workers(3)
    pace = ["--concurrency", 8 if UNITS < 5000 else 32]
    client = cluster.spawn(BINARY, *replay, *pace, *cluster.flags, "--name", "spread")

    def reach(share):
        wait_until(lambda: len(cluster.calls) >= share * UNITS or client.poll() is not None)
        assert client.poll() is None

    reach(0.1)
    killed.kill()
    reach(0.2)
    frozen.send_signal(signal.SIGSTOP)
    time.sleep(13)
    frozen.send_signal(signal.SIGCONT)
    cluster.temporal.kill()
    cluster.temporal.wait()
    cluster.start_temporal()
    reach(0.75)
    postgres.control("restart")
    reach(0.85)
    client.kill()

    assert (
        desk.run("replay", "--resume", "spread", "--exclude-latency", "--format", "json", *cluster.flags).stdout
        == local
    )
    with psycopg.connect(postgres.url()) as connection:
        assert connection.execute("SELECT count(*), count(DISTINCT unit) FROM results").fetchone() == (UNITS, UNITS)
    print(f"{len(cluster.calls) - UNITS} calls were repeated")
    workflow = f"probative-{desk.json('runs', 'list')[0]['id']}"
    history = cluster.ask("workflow", "show", "--workflow-id", workflow, "--detailed").stdout
    assert "shard_size" in history and "host-" not in history and "true_positive" not in history


def test_a_budget_a_rate_and_cancelling_hold_across_workers(desk, cluster):
    cluster.start_workers(3)
    replay = [*cluster.write_history(300), "--concurrency", 4, *cluster.flags]
    assert "--resume" in desk.run(*replay, "--max-calls", 50, "--rate", 10, status=3).stderr
    assert len(cluster.calls) == 50 and cluster.calls[-1] - cluster.calls[0] > 3.5

    client = cluster.spawn(BINARY, *replay)
    wait_until(lambda: len(cluster.calls) > 70)
    client.send_signal(signal.SIGINT)
    assert client.wait() == 130
    wait_until(lambda: "Running" not in cluster.ask("workflow", "list").stdout)
    assert len(cluster.calls) < 300 and desk.json("runs", "list")[0]["status"] == "cancelled"
    assert desk.json("replay", "--resume", "latest", *cluster.flags)["counts"]["answered"] == 300


def test_an_outage_in_a_later_shard_stops_the_workers_and_is_asked_again(desk, cluster):
    cluster.start_workers(1)
    cluster.good_replies = 100
    stopped = desk.run(*cluster.write_history(600), "--retries", 0, *cluster.flags, status=3)
    assert "all failed" in stopped.stderr and "--resume" in stopped.stderr and len(cluster.calls) < 400
    cluster.good_replies = float("inf")
    assert desk.json("replay", "--resume", "latest", *cluster.flags)["counts"]["answered"] == 600


def test_attack_verify_and_the_server_use_the_workers_too(desk, cluster):
    cluster.start_workers(1)
    attack = desk.json("attack", "run", "builtin:prompt", "--count", 10, "--agent", "model", *cluster.flags, status=1)
    assert {case["utility"]["verdict"] for case in attack["cases"]} == {"fail"}
    assert desk.json("verify", INCIDENT / "case.json", "--data", INCIDENT, *cluster.flags)["object"] == "ledger"
    desk.env["PROBATIVE_API_KEY"] = desk.key("acme")
    with desk.serving(*cluster.flags) as url:
        cluster.write_history(100)
        assert desk.json("replay", "h.csv", "--server", url)["counts"]["answered"] == 60
    wait_until(lambda: cluster.ask("workflow", "list").stdout.count("Completed") == 3)
