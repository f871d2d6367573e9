"""Row-level security in a real PostgreSQL, with the roles that docs/operations.md sets up."""

import json
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

import psycopg
import pytest
from conftest import BINARY, EXAMPLE, INCIDENT, PROJECT, http, wait_until

TABLES = "SELECT relname, relrowsecurity AND relforcerowsecurity FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND relname <> 'probative_migrations'"  # noqa: E501


@pytest.fixture
def roles(postgres):
    """The addresses of the owner, the server and the superuser."""
    script = re.search(r"```sql\n(.*?)```", (PROJECT / "docs/operations.md").read_text(), re.S)[1]
    subprocess.run(
        [postgres.binaries / "psql", "-v", "ON_ERROR_STOP=1", postgres.url()], input=script.encode(), check=True
    )
    return [postgres.url(role, "probative") for role in ["probative_owner", "probative_server", "postgres"]]


def count_rows(connection, condition="true"):
    tables = [name for name, _ in connection.execute(TABLES)]
    return sum(connection.execute(f"SELECT count(*) FROM {table} WHERE {condition}").fetchone()[0] for table in tables)


def test_a_query_with_no_filter_sees_only_its_tenant_and_deletion_leaves_no_row(desk, roles):
    owner, server, superuser = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    with desk.serving() as url:
        for tenant in ["acme", "globex"]:
            desk.env["PROBATIVE_API_KEY"] = desk.key(tenant)
            desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--server", url)
            assert len(desk.json("runs", "list", "--server", url)) == 1
    for address in [server, owner]:
        with psycopg.connect(address, autocommit=True) as connection:
            assert all(is_forced for _, is_forced in connection.execute(TABLES))
            assert count_rows(connection) == 0
            connection.execute("SET probative.tenant = 'acme'")
            assert count_rows(connection) == count_rows(connection, "tenant = 'acme'") > 400
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute("INSERT INTO audit_log VALUES ('globex', 'x', '{}')")
    desk.run("store", "delete-tenant", "acme")
    with psycopg.connect(superuser) as connection:
        assert count_rows(connection, "tenant = 'acme'") == 0 < count_rows(connection, "tenant = 'globex'")


def test_a_role_that_bypasses_it_is_warned_of(desk, postgres):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--store", postgres.url()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        first_line = process.stderr.readline()
        process.terminate()
    assert "bypass row-level security" in first_line and process.returncode == 0


def test_a_sqlite_store_is_copied_whole(desk, roles):
    desk.run("replay", EXAMPLE, "--agent", "builtin:lookup", "--name", "kept")
    desk.run("verify", INCIDENT / "case.json", "--data", INCIDENT)
    desk.run("context", "add", "The scanner runs on Mondays")
    desk.run("triage", EXAMPLE, "--from-replay", "kept")
    desk.key("acme")
    desk.run("store", "copy", "--to", roles[0])
    lists = [[name, "list", "--format", "json"] for name in ["runs", "keys", "context", "approvals"]]
    for command in [*lists, ["runs", "export", "kept"], ["runs", "decisions", "kept"], ["runs", "export", "latest"]]:
        assert desk.run(*command, "--store", roles[1]).stdout == desk.run(*command).stdout
    assert "in use" in desk.run("store", "copy", "--to", roles[0], status=2).stderr


def test_a_watch_holds_its_lease_until_it_is_killed_and_its_deployment_is_refitted(desk, roles):
    owner, server, _ = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    desk.run("init")
    desk.run("replay", EXAMPLE)
    watch = ["watch", "--connector-id", "queue", "--from-replay", "latest", "--threshold", "safe", "--write", "close"]
    with subprocess.Popen([BINARY, *watch], cwd=desk.folder, env=desk.env, stdout=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: (desk.folder / "examples/queue.csv.writes.jsonl").exists())
            assert "another process is watching" in desk.run(*watch, "--once", status=3).stderr
        finally:
            first.kill()
    desk.run(*watch, "--once")
    closed = desk.lines("live", "decisions", "--only", "closed")
    assert desk.json("live", "status")["counts"]["closed"] == len(closed) > 10
    assert (desk.folder / "examples/queue.csv.writes.jsonl").read_text().count('"close"') == len(closed)
    (desk.folder / "labels.csv").write_text(f"finding_id,disposition\n{closed[0]['finding_id']},true_positive\n")
    desk.run("feedback", "labels.csv")
    assert desk.json("live", "status")["counts"]["known_misses"] == 1
    assert "The refit" in desk.run("live", "refit", status=None).stdout


def test_two_servers_share_the_review_queues_and_settle_each_label_once(desk, roles):
    owner, server, _ = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    desk.run("init")
    desk.run("replay", EXAMPLE)
    desk.run("triage", "examples/queue.csv", "--from-replay", "latest", "--threshold", "safe")
    key = desk.key()

    def call(url, route, body=None):
        method, path = route.split()
        return http(method, f"{url}/api/v1/{path}", body, key=key)

    with desk.serving() as first, desk.serving() as second, ThreadPoolExecutor() as pool:
        audit = [entry["id"] for entry in call(first, "GET review")["items"]]
        approvals = [entry["id"] for entry in call(first, "GET review?queue=approvals&search=SYN-")["items"]]
        call(first, f"POST review/{audit[0]}/lock", {"reviewer": "ana"})
        with pytest.raises(HTTPError, match="409"):
            call(second, f"POST review/{audit[0]}/lock", {"reviewer": "bo"})
        undone = call(first, "POST review/labels", {"reviewer": "ana", "ids": audit + approvals})
        assert sorted(call(second, f"DELETE review/labels/{undone['undo_id']}")["restored"]) == sorted(approvals)

        body = {"reviewer": "ana", "ids": audit + approvals, "disposition": "benign"}
        answers = list(pool.map(lambda url: call(url, "POST review/labels", body), [first, second]))
        assert sorted(answers[0]["labelled"] + answers[1]["labelled"]) == sorted(audit + approvals)
        wait_until(lambda: all(call(second, f"GET review/{one}")["agent"] for one in audit))
        wait_until(lambda: not call(first, "GET approvals")["items"])
        assert call(first, f"GET review/{audit[0]}")["similar"]
        figures = call(second, "GET deployments")["items"][0]["figures"]
    counts = desk.json("live", "status")["counts"]
    assert [figure["value"] for figure in figures[:3]] == [counts["findings"], counts["closed"], counts["audits"]]
    desk.run("store", "prune", "--older-than", "0s")
    with psycopg.connect(roles[2]) as connection:
        assert connection.execute("SELECT count(*) FROM reviews").fetchone() == (0,)


def test_runs_are_searched_and_renamed_and_profiles_saved(desk, roles):
    owner, server, _ = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    key = desk.key()
    with desk.serving() as url:

        def call(route, body=None):
            method, path = route.split()
            return http(method, f"{url}/api/v1/{path}", body, key=key)

        records = [
            {"finding_id": f"F{day}", "closed_at": f"2026-01-{day:02}T00:00:00Z", "disposition": "benign", "src": "a"}
            for day in range(1, 21)
        ]
        upload = call("POST uploads?name=March.json", records)["id"]
        call("PUT profiles/ours", {"upload_id": upload, "hide": ["src"]})
        body = {"upload_id": upload, "agent": "builtin:lookup"}
        assert call("POST evaluations/replay/preview", body)["first_question"]["finding"]["fields"] == {}
        run = call("POST evaluations/replay", body)["id"]
        wait_until(lambda: call("GET evaluations?status=completed")["items"])
        call(f"PUT runs/{run}/name", {"name": "first"})
        call(f"DELETE uploads/{upload}")
        [listed] = call("GET evaluations?search=march")["items"]
        assert (listed["name"], listed["data"]) == ("first", "March.json") and listed["figures"]


def test_ids_that_postgres_cannot_index_stop_no_other_finding_and_priors_count_once(desk, roles):
    owner, server, superuser = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    # A random text cannot be compressed to fit an index.
    ids = ["a\0b", secrets.token_hex(3000), secrets.token_hex(1000), "plain"]
    odd = "x\0" + secrets.token_hex(3000)
    findings = [{"finding_id": one, "rule_id": odd, "title": odd, "severity": odd, "host": odd + one} for one in ids]
    (desk.folder / "open.jsonl").write_text("".join(json.dumps(finding) + "\n" for finding in findings))
    (desk.folder / "agent.sh").write_text("""cat > /dev/null; echo '{"verdict": "fp", "confidence": 0.5}'""")
    for threshold in [0.8, 0.9]:
        flags = ["--agent", "exec:sh agent.sh", "--cache-for", "0", "--threshold", threshold]
        decisions = desk.lines("triage", "open.jsonl", *flags)
        assert [one["finding_id"] for one in decisions] == ids
        assert [one["action"] for one in decisions] == ["escalate"] * 2 + ["queue_for_approval"] * 2
    with psycopg.connect(superuser) as connection:
        assert connection.execute("SELECT findings FROM priors").fetchall() == [(2,)]
    labels = [{"finding_id": one, "disposition": "true_positive"} for one in ids]
    (desk.folder / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels))
    desk.run("feedback", "labels.jsonl")
    assert desk.json("approvals", "list") == []
    desk.run("doctor")


def test_a_run_is_refused_to_a_second_command_and_is_failed_once_its_own_is_killed(desk, roles):
    owner, server, _ = roles
    desk.run("store", "migrate", "--store", owner)
    desk.env["PROBATIVE_STORE"] = server
    replay = [BINARY, "replay", EXAMPLE, "--agent", "exec:sleep 20", "--concurrency", "1"]
    with subprocess.Popen(replay, cwd=desk.folder, env=desk.env) as first:
        try:
            wait_until(lambda: desk.json("runs", "list"))
            assert "another process" in desk.run("replay", "--resume", "latest", status=3).stderr
            assert desk.json("runs", "list")[0]["status"] == "running"
        finally:
            first.kill()
    wait_until(lambda: desk.json("runs", "list")[0]["status"] == "failed")
