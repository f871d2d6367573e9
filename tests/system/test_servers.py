"""Real servers: a model, OpenSearch, PostgreSQL, and TLS under a private CA."""

import csv
import json
import shutil
import ssl
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

from conftest import EXAMPLE, INCIDENT, TOOLS, UNPRIVILEGED, free_port, http, server


def test_a_real_model_server_answers_twenty_findings(desk):
    port = free_port()
    command = [TOOLS / "llama.cpp/bin/llama-server", "-m", TOOLS / "model.gguf", "--host", "127.0.0.1", "--port", port]
    # Its threads wait for each other by spinning, which takes minutes when other tests have a core.
    options = ["-c", 4096, "-np", 1, "--threads", 1, "--jinja", "--offline"]
    with server([*command, *options], lambda: http("GET", f"http://127.0.0.1:{port}/health")):
        agent = ["--agent", "model:openai/small", "--base-url", f"http://127.0.0.1:{port}/v1", "--temperature", 0]
        report = desk.json("replay", EXAMPLE, "--limit", 20, *agent, "--max-tokens", 160, "--concurrency", 1)
        planner = ["--planner", *agent[1:4], "--max-tokens", 40, "--concurrency", 1]
        artifact = desk.json("verify", INCIDENT / "case.json", "--data", INCIDENT, *planner)
    assert (artifact["relation"], artifact["object"]) == ("overturned", "ledger")
    assert artifact["method"]["model_calls"] > sum("test" not in question for question in artifact["questions"])
    # So small a model may ramble past the limit, or give a confidence that is no probability. That checks those guards.
    assert all("cut off" in error or "confidence" in error for error, _ in report["errors"]), report["errors"]
    assert report["counts"]["labelled"] == 20 and report["counts"]["errored"] <= 10
    assert report["cost"]["input_tokens"] > 20 * 200 and report["method"]["egress"] == "local"


def test_opensearch_gives_all_of_10500_alerts_closed_in_one_second(desk, open_folder):
    port, home = free_port(), TOOLS / "opensearch/libexec/opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    shutil.copytree(home / "config", open_folder / "config")
    (open_folder / "config/jvm.options").write_text("-Xms512m\n-Xmx512m\n" + agent_options(home))
    subprocess.run(["chmod", "-R", "a+rwX", open_folder], check=True)
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": open_folder / "data",
        "path.logs": open_folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    env = {
        "PATH": "/usr/bin:/bin",
        "OPENSEARCH_JAVA_HOME": str(TOOLS / "opensearch/lib/jvm"),
        "OPENSEARCH_PATH_CONF": str(open_folder / "config"),
    }
    url, index = f"http://127.0.0.1:{port}", ".alerts-security.alerts-default"
    command = [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
    with server(command, lambda: http("GET", f"{url}/_cluster/health?wait_for_status=yellow"), env=env, **UNPRIVILEGED):
        keywords = [{"text": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]
        http(
            "PUT", f"{url}/{index}", {"settings": {"number_of_shards": 3}, "mappings": {"dynamic_templates": keywords}}
        )
        alerts = [alert(number, "closed", "2026-03-01T12:00:00Z") for number in range(10_500)]
        alerts += [alert("open", "open", "2026-03-01T12:00:00Z"), alert("late", "closed", "2026-09-01T00:00:00Z")]
        alerts += [alert("untimed", "closed", None)]
        bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(one)}\n' for one in alerts).encode()
        assert not http("POST", f"{url}/{index}/_bulk?refresh=true", bulk, "application/x-ndjson")["errors"]

        desk.env["ELASTIC_KEY"] = "unchecked-by-this-server"
        entry = {"type": "elastic", "base_url": url, "api_key_env": "ELASTIC_KEY"}
        desk.configure({"connectors": {"real": entry, "unmatched": {**entry, "index": "nothing-*"}}})
        window = ["--since", "2026-02-01", "--until", "2026-04-01"]
        desk.run("connectors", "pull", "real", *window, "--output", "pulled.jsonl")
        desk.run("connectors", "test", "unmatched", *window, status=3)
        assert not http("GET", f"{url}/_search/point_in_time/_all")["pits"]
        watch_polls(desk, url, index)
        verify_reads_logs(desk, url)
    pulled = [json.loads(line) for line in (desk.folder / "pulled.jsonl").read_text().splitlines()]
    assert sorted(finding["finding_id"] for finding in pulled) == sorted([*map(str, range(10_500)), "untimed"])


def watch_polls(desk, url, index):
    """Kibana is stood in for by the update by query that it would send on, so the real server judges our queries."""

    class Kibana(BaseHTTPRequestHandler):
        def reply(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_PATCH(self):
            self.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(set_status(asked["query"], asked["status"], asked.get("reason")))

    def set_status(query, status, reason):
        source = "ctx._source['kibana.alert.workflow_status'] = params.status; "
        source += "ctx._source['kibana.alert.workflow_reason'] = params.reason; "
        source += "ctx._source['kibana.alert.workflow_status_updated_at'] = params.now"
        script = {
            "source": source,
            "params": {"status": status, "reason": reason, "now": f"{datetime.now(UTC):%FT%TZ}"},
        }
        return http("POST", f"{url}/{index}/_update_by_query?refresh=true", {"query": query, "script": script})

    def count(status):
        query = {"query": {"term": {"kibana.alert.workflow_status": status}}}
        return http("POST", f"{url}/{index}/_count", query)["count"]

    alerts = [alert(f"new-{number}", "open", None) for number in range(1200)]
    alerts[0]["kibana.alert.workflow_assignee_ids"] = ["ana"]
    bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(one)}\n' for one in alerts).encode()
    assert not http("POST", f"{url}/{index}/_bulk?refresh=true", bulk, "application/x-ndjson")["errors"]
    kibana = HTTPServer(("127.0.0.1", 0), Kibana)
    threading.Thread(target=kibana.serve_forever, daemon=True).start()
    entry = {"type": "elastic", "base_url": url, "api_key_env": "ELASTIC_KEY"}
    desk.configure({"connectors": {"real": {**entry, "kibana_url": f"http://127.0.0.1:{kibana.server_port}"}}})
    rows = [f"{number},2026-01-{number + 1:02},false_positive,Synthetic rule\n" for number in range(10)]
    (desk.folder / "past.csv").write_text("finding_id,closed_at,disposition,rule_name\n" + "".join(rows))
    desk.run("replay", "past.csv", "--agent", "builtin:lookup")

    watch = ["watch", "--connector-id", "real", "--from-replay", "latest", "--once", "--since", "2026-02-01"]
    watch += ["--threshold", 0.5, "--hold-out", 0, "--write", "close", "--max-closures-per-hour", 5]
    assert len(desk.lines(*watch)) == 1201
    assert count("open") == 1196
    set_status({"term": {"kibana.alert.uuid": "new-0"}}, "closed", "true_positive")
    assert desk.lines(*watch) == []
    assert [record["finding_id"] for record in desk.lines("live", "decisions", "--only", "missed")] == ["new-0"]
    desk.run("live", "undo", "--connector-id", "real", "--since", "2026-01-01")
    assert count("open") == 1200
    kibana.shutdown()


def verify_reads_logs(desk, url):
    with (INCIDENT / "logs.csv").open() as file:
        lines = list(csv.DictReader(file))
    lines += [{**line, "service": "payments-legacy"} for line in lines]
    bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(line)}\n' for line in lines).encode()
    assert not http("POST", f"{url}/app-logs/_bulk?refresh=true", bulk, "application/x-ndjson")["errors"]
    desk.configure({"sources": {"logs": {"type": "opensearch", "base_url": url, "index": "app-*"}}})
    window = ["from=2026-01-05T10:00:00Z", "to=2026-01-05T10:15:00Z"]
    assert "logged this 14 times" in desk.run("verify", "probe", "errors", "object=payments", *window).stdout
    assert "Missing: log lines" in desk.run("verify", "probe", "errors", 'object=*" OR pay*', *window).stdout


def agent_options(home):
    """The stock options, without those that write logs into the installation."""
    lines = (home / "config/jvm.options").read_text().splitlines()
    return "\n".join(line for line in lines if not any(word in line for word in ["logs/", "-Xms", "-Xmx", "HeapDump"]))


def alert(name, status, closed_at):
    return {
        "@timestamp": "2026-03-01T11:00:00Z",
        "kibana.alert.uuid": str(name),
        "kibana.alert.rule.name": "Synthetic rule",
        "kibana.alert.workflow_status": status,
        "kibana.alert.workflow_reason": "false_positive",
        "kibana.alert.workflow_status_updated_at": closed_at,
    }


def test_postgresql_gives_what_sqlite_gives(desk, postgres):
    def work():
        desk.run("context", "add", "A statement", "--since", "2026-01-01")
        report = desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--exclude-latency", "--name", "one").stdout
        assert desk.run("runs", "export", "one", "--exclude-latency").stdout == report
        live = [(one["tier"], one["action"]) for one in desk.lines("triage", EXAMPLE, "--from-replay", "one")]
        desk.run("approvals", "accept", desk.json("approvals", "list")[0]["id"])
        decisions = len(desk.lines("runs", "decisions", "one"))
        desk.run("runs", "delete", "one")
        return report, live, decisions, desk.json("runs", "list")

    on_sqlite = work()
    desk.env["PROBATIVE_STORE"] = postgres.url()
    assert work() == on_sqlite


class EmptyList(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"[]")


def test_a_private_ca_is_trusted_only_when_it_is_named(desk):
    new = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-days", "2"]
    leaf = [
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
    ]
    subprocess.run([*new, "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.pem"], cwd=desk.folder, check=True)
    subprocess.run(
        [*new, "-subj", "/CN=siem", "-keyout", "siem.key", "-out", "siem.pem", *leaf], cwd=desk.folder, check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(desk.folder / "siem.pem", desk.folder / "siem.key")
    with HTTPServer(("127.0.0.1", 0), EmptyList) as siem:
        siem.socket = context.wrap_socket(siem.socket, server_side=True)
        threading.Thread(target=siem.serve_forever, daemon=True).start()
        desk.env["TOKEN"] = "a-token"
        entry = {"type": "qradar", "base_url": f"https://127.0.0.1:{siem.server_port}", "token_env": "TOKEN"}
        desk.configure({"connectors": {"unknown": entry, "named": {**entry, "ca_file": "ca.pem"}}})
        assert "ca_file" in desk.run("connectors", "test", "unknown", status=3).stderr
        assert "answered" in desk.run("connectors", "test", "named").stdout
        siem.shutdown()
