"""`verify` against real Prometheus with no hand-written query, Jaeger and Alertmanager. The telemetry is synthetic."""

import contextlib
import json
import queue
import random
import subprocess
import threading
import time
import urllib.request
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import INCIDENT, TOOLS, accepts, free_port, http, server, wait_until

SERVICES = ["frontend", "checkout", "payments"]
# Each fault lasts a quarter of an hour, and begins six hours after the one before.
FAULTS = ["failing", "slow", "crashing", "busy", "full disk", "none"]
STARTS = {fault: 1_767_600_000 + 21_600 * position for position, fault in enumerate(FAULTS)}


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def write_case(desk, start, conclusion, signal=None):
    alert = {"object": "frontend", "signal": signal, "window": {"start": start, "end": start + 900}}
    (desk.folder / "case.json").write_text(json.dumps({"alert": alert, "conclusion": conclusion}))


def scrape(rng, service, fault):
    """The rise of each counter in half a minute, named and labelled as client libraries and exporters do."""
    own = f'service="{service}",job="apps",instance="{service}:8080"'
    pod = f'namespace="shop",pod="{service}-5f6d7c8b9-k2x4p",container="app"'
    requests = rng.randint(280, 320)
    failed = requests * 2 // 5 if fault == "failing" else rng.randint(0, 1)
    yield f'http_requests_total{{{own},code="200"}}', requests - failed
    yield f'http_requests_total{{{own},code="503"}}', failed
    for bound, fast, slow in [("0.1", 0.9, 0), ("1", 1, 0.2), ("5", 1, 1), ("+Inf", 1, 1)]:
        yield f'rpc_duration_seconds_bucket{{{own},le="{bound}"}}', requests * (slow if fault == "slow" else fast)
    restarts = int(fault == "crashing" and rng.random() < 0.3)
    yield f'kube_pod_container_status_restarts_total{{{pod},service="kube-state-metrics"}}', restarts
    used = rng.uniform(2.7, 3.3) * (9 if fault == "busy" else 1)
    yield f'container_cpu_usage_seconds_total{{{pod},service="kubelet"}}', used


def samples():
    rng, lines, totals = random.Random(0), {}, {}
    for fault, start in STARTS.items():
        for now in range(start - 3600, start + 900, 30):
            present = fault if now >= start else "none"
            for service in SERVICES:
                for series, rise in scrape(rng, service, present if service == "payments" else "none"):
                    totals[series] = totals.get(series, 0) + rise
                    lines.setdefault(series, []).append(f"{series} {totals[series]} {now}\n")
            disk = 'node_filesystem_avail_bytes{instance="worker-1:9100",job="node",fstype="ext4",mountpoint="/"}'
            lines.setdefault(disk, []).append(f"{disk} {1e8 if present == 'full disk' else 5e10} {now}\n")
    return "".join(line for series in sorted(lines) for line in lines[series]) + "# EOF\n"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, binaries, port = tmp_path_factory.mktemp("prometheus"), TOOLS / "prometheus/usr/bin", free_port()
    (folder / "samples").write_text(samples())
    (folder / "prometheus.yml").write_text("{}")
    backfill = [binaries / "promtool", "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
    subprocess.run(backfill, cwd=folder, check=True)
    url = f"http://127.0.0.1:{port}"
    command = [binaries / "prometheus", f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.retention.time=99y"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with server(command, lambda: http("GET", f"{url}/api/v1/labels"), cwd=folder):
        yield {"sources": {"prom": {"type": "prometheus", "base_url": url}}}


@pytest.mark.parametrize(
    ("fault", "cause", "mechanism"),
    [
        ("failing", "payments", "errors"),
        ("slow", "payments", "latency"),
        ("crashing", "payments", "restart"),
        ("busy", "payments", "cpu"),
        ("full disk", "worker-1", "disk"),
    ],
)
def test_prometheus_needs_no_query(desk, prometheus, fault, cause, mechanism):
    desk.configure(prometheus)
    for conclusion in [{"object": "checkout", "category": "dependency"}, {"category": "false_alarm"}]:
        write_case(desk, STARTS[fault], conclusion, "HighErrorRate")
        artifact = desk.json("verify", "case.json")
        assert [artifact[key] for key in ["relation", "object", "mechanism"]] == ["overturned", cause, mechanism]


def test_a_calm_prometheus_upholds_a_false_alarm_and_says_how_it_was_read(desk, prometheus):
    desk.configure(prometheus)
    write_case(desk, STARTS["none"], {"category": "false_alarm"}, "HighErrorRate")
    artifact = desk.json("verify", "case.json")
    assert artifact["relation"] == "upheld"
    readings = {reading["metric"]: reading for reading in artifact["method"]["metrics"]}
    assert readings["http_requests_total:error_share"]["measure"] == "error_share"
    assert readings["rpc_duration_seconds:p90"]["query"].startswith("histogram_quantile(0.9")


def zipkin_trace(number, start, is_slow):
    """frontend calls checkout, which calls payments."""
    trace, spans = f"{number + 1:032x}", []
    for depth, service in enumerate(SERVICES):
        millis = 30 - 10 * depth + number % 3 + (800 if is_slow else 0)
        span = {"traceId": trace, "id": f"{depth + 1:016x}", "name": "handle", "kind": "SERVER"}
        span |= {"timestamp": start * 10**6, "duration": millis * 1000, "localEndpoint": {"serviceName": service}}
        spans.append(span | ({"parentId": f"{depth:016x}"} if depth else {}))
    return spans


def test_jaeger_and_its_export_give_the_graph_and_the_slow_service(desk):
    query, zipkin = free_port(), free_port()
    command = [TOOLS / "jaeger/bin/jaeger-all-in-one", f"--query.http-server.host-port=127.0.0.1:{query}"]
    command.append(f"--collector.zipkin.host-port=127.0.0.1:{zipkin}")
    listeners = ["admin.http.", "collector.grpc-server.", "collector.http-server.", "http-server."]
    listeners += ["query.grpc-server.", "processor.jaeger-binary.server-", "processor.jaeger-compact.server-"]
    listeners += ["processor.zipkin-compact.server-"]
    command += [f"--{name}host-port=127.0.0.1:{free_port()}" for name in listeners]
    url, start = f"http://127.0.0.1:{query}", int(time.time()) - 1000
    moments = range(start - 3600, start + 900, 15)
    export = f"{url}/api/traces?service=payments&limit=1000&start={moments[0] * 10**6}"
    with server(
        command, lambda: (accepts(zipkin)(), http("GET", f"{url}/api/v3/services")), env={"JAEGER_DISABLED": "true"}
    ):
        traces = [zipkin_trace(number, moment, moment >= start) for number, moment in enumerate(moments)]
        post(f"http://127.0.0.1:{zipkin}/api/v2/spans", [span for trace in traces for span in trace])
        wait_until(lambda: sum(len(trace["spans"]) for trace in http("GET", export)["data"]) == 3 * len(traces))
        (desk.folder / "export").mkdir()
        (desk.folder / "export/traces.json").write_text(json.dumps(http("GET", export)))
        write_case(desk, start, {"object": "checkout", "category": "dependency"}, "latency")
        from_export = desk.json("verify", "case.json", "--data", "export")
        desk.configure({"sources": {"traces": {"type": "jaeger", "base_url": url}}})
        live = desk.json("verify", "case.json")
    for artifact in [from_export, live]:
        assert [artifact[key] for key in ["relation", "object", "mechanism"]] == ["overturned", "payments", "slow_work"]
        assert "payments is needed by 2 services" in artifact["briefing"][2]


@contextlib.contextmanager
def receiver():
    bodies = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.put(self.rfile.read(int(self.headers["content-length"])))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{hook.server_port}", bodies
        hook.shutdown()


def test_what_alertmanager_sends_while_an_alert_fires_is_a_case(desk):
    port = free_port()
    command = [TOOLS / "alertmanager/usr/bin/prometheus-alertmanager", f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
    with receiver() as (url, bodies):
        route = {"receiver": "hook", "group_wait": "0s"}
        config = {"route": route, "receivers": [{"name": "hook", "webhook_configs": [{"url": url}]}]}
        (desk.folder / "alertmanager.yml").write_text(json.dumps(config))
        with server(command, accepts(port), cwd=desk.folder):
            fired = datetime(2026, 1, 5, 10, 6, tzinfo=UTC).isoformat()
            alert = {"labels": {"alertname": "HighLatency", "service": "checkout"}, "startsAt": fired}
            post(f"http://127.0.0.1:{port}/api/v2/alerts", [alert])
            (desk.folder / "payload.json").write_bytes(bodies.get(timeout=60))
    artifact = desk.json("verify", "payload.json", "--data", INCIDENT)
    assert (artifact["object"], artifact["began"]) == ("ledger", "2026-01-05T10:01:00Z")
