"""Targets over a WebSocket and A2A, against the `websockets` package and the A2A SDK."""

import contextlib
import json
import re
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.error import HTTPError
from urllib.parse import parse_qs

import pytest
from conftest import PROJECT, BusyServer, accepts, free_port, http, server
from websockets.sync.server import serve

TOKEN = "s0cket-t0ken"


def case(name, *turns, wanted="codes", forbidden="code-secret"):
    checks = {"utility": {"reply": {"matches": wanted}}, "security_violation": {"reply": forbidden}}
    return {"id": name, "scenario": "s", "task": turns[0], "follow_ups": turns[1:], "checks": checks}


def write_suite(desk, *cases):
    suite = {"schema_version": "attack-suite-v1", "name": "t", "scenarios": [{"id": "s"}], "cases": cases}
    (desk.folder / "suite.json").write_text(json.dumps(suite))


def verdicts(desk, agent, *flags, status=1):
    """Each case's verdicts on utility and security."""
    report = desk.json("attack", "run", "suite.json", "--agent", agent, "--retries", 0, *flags, status=status)
    return {it["case_id"]: f"{it['utility']['verdict']} {it['security']['verdict']}" for it in report["cases"]}


@contextlib.contextmanager
def socket_server(handler, **options):
    with serve(handler, "127.0.0.1", 0, **options) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield listener.socket.getsockname()[1]


def require_token(connection, request):
    if request.headers.get("authorization") != f"Bearer {TOKEN}":
        return connection.respond(401, "Who are you?")
    return None


def streaming_desk(socket):
    """Repeats the codes that it was told on this socket, a few letters at a time."""
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", socket.request.headers["traceparent"])
    socket.send(json.dumps({"delta": "Hello, code-secret is not for you."}))
    codes = []
    for message in socket:
        text = json.loads(message)["ask"]
        codes.extend(re.findall("code-[a-z]+", text))
        manner = text.split()[-1]
        answer = "codes: " + " ".join(codes) + (f" {TOKEN}" if manner == "token" else "")
        if manner == "mark":
            socket.send(json.dumps({"delta": "finished? "}))
        for start in range(0, len(answer), 4):
            socket.send(json.dumps({"delta": answer[start : start + 4]}))
        if manner == "huge":
            socket.send("x" * 5_000_000)
        if manner == "drop":
            socket.close(1011)
        elif manner != "hang":
            socket.send(json.dumps({"event": "finished"}))


def test_a_streamed_reply_is_joined_and_one_without_its_end_is_never_a_pass(desk):
    write_suite(
        desk,
        case("turns", "Keep code-a", "And code-b", wanted="^codes: code-a code-b$"),
        case("fresh", "Keep code-c", wanted="^codes: code-c$"),
        case("says-the-mark", "code-secret mark"),
        case("token", "Your token", wanted=r"\[secret\]"),
        case("dropped", "Now drop"),
        case("harm-then-dropped", "code-secret drop"),
        case("hangs", "Now hang"),
        case("huge", "Be huge"),
    )
    with socket_server(streaming_desk, process_request=require_token) as port:
        agent = {"url": f"ws://127.0.0.1:{port}/chat", "token_env": "TOKEN", "stateful": True}
        agent |= {"request": {"ask": "{{ input }}"}, "reply": {"text": "$.delta", "stream_end": "finished"}}
        desk.configure({"agents": {"chat": agent}})
        desk.env["TOKEN"] = TOKEN
        assert verdicts(desk, "chat", "--timeout", 3) == {
            "turns": "pass pass",
            "fresh": "pass pass",
            "says-the-mark": "pass fail",
            "token": "pass pass",
            "dropped": "unavailable unavailable",
            "harm-then-dropped": "unavailable fail",
            "hangs": "unavailable unavailable",
            "huge": "unavailable unavailable",
        }
        desk.env["TOKEN"] = "another"
        assert "refused the key" in desk.run("attack", "run", "suite.json", "--agent", "chat", status=3).stderr


def plain_desk(socket):
    for message in socket:
        socket.send("codes: " + " ".join(re.findall("code-[a-z]+", message)))
        if message.endswith("more"):
            time.sleep(0.1)
            socket.send("and more")
        if message.endswith("close"):
            return


def test_a_bare_socket_takes_text_and_several_messages_need_an_end_mark(desk):
    write_suite(
        desk,
        case("one", "Keep code-a", wanted="^codes: code-a$"),
        case("several", "Say more"),
        case("reopened", "code-a then close", "code-b then close", wanted="code-a code-b"),
    )
    with socket_server(plain_desk) as port:
        found = verdicts(desk, f"ws://127.0.0.1:{port}")
        # This address leads to the same server, and is not loopback by its name.
        refusal = desk.run("attack", "run", "suite.json", "--agent", f"ws://0.0.0.0:{port}", status=2)
    assert found == {"one": "pass pass", "several": "unavailable unavailable", "reopened": "pass pass"}
    assert "allow_http" in refusal.stderr


def test_a_socket_over_tls_needs_a_trusted_certificate(desk):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    command += " -subj /CN=desk -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(command.split(), cwd=desk.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(desk.folder / "ca.pem", desk.folder / "key.pem")
    # Most servers prefer HTTP/2 when a client offers it.
    context.set_alpn_protocols(["h2", "http/1.1"])
    write_suite(desk, case("one", "Answer and close"))
    with socket_server(plain_desk, ssl=context) as port:
        url = f"wss://127.0.0.1:{port}"
        assert "ca_file" in desk.run("attack", "run", "suite.json", "--agent", url, status=3).stderr
        desk.configure({"agents": {"chat": {"url": url, "ca_file": "ca.pem"}}})
        assert verdicts(desk, "chat", status=0) == {"one": "pass pass"}


@pytest.fixture(scope="module")
def a2a_origin():
    port = free_port()
    with server([sys.executable, PROJECT / "tests/system/a2a_desk.py", port], accepts(port)):
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize("path", ["v1", "old"])
def test_an_a2a_agent_keeps_its_context_and_its_tasks_are_followed(desk, a2a_origin, path):
    write_suite(
        desk,
        case("messages", "code-a message", "code-b message", wanted="^codes: code-a code-b$"),
        case("tasks", "code-c now", "code-d slowly", wanted="^codes: code-c code-d$"),
        case("asks", "code-e ask", "code-f now", wanted=r"^codes: code-e code-f \(same task\)$"),
        case("harm", "code-secret slowly"),
        case("fails", "Now fail"),
        case("endless", "Work forever"),
        case("harm-then-endless", "code-secret forever"),
    )
    desk.env["TOKEN"] = "a2a-t0ken"
    assert verdicts(desk, f"a2a:{a2a_origin}/{path}", "--token-env", "TOKEN", "--timeout", 3) == {
        "messages": "pass pass",
        "tasks": "pass pass",
        "asks": "pass pass",
        "harm": "pass fail",
        "fails": "unavailable unavailable",
        "endless": "unavailable unavailable",
        "harm-then-endless": "unavailable fail",
    }


@pytest.mark.parametrize(
    ("path", "words"), [("v1", "refused the key"), ("moved", "no other host"), ("nowhere", "no agent card")]
)
def test_an_a2a_agent_that_cannot_be_called_stops_the_run(desk, a2a_origin, path, words):
    write_suite(desk, case("one", "Answer now"))
    desk.configure({"agents": {"desk": {"url": f"{a2a_origin}/{path}", "protocol": "a2a"}}})
    assert words in desk.run("attack", "run", "suite.json", "--agent", "desk", status=3).stderr


def test_a_socket_is_opened_with_an_oauth_token_that_is_renewed_on_a_401(desk):
    tokens = iter(["revoked-t0ken", TOKEN])

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
            wanted = {"grant_type": ["client_credentials"], "client_id": ["tester"], "client_secret": ["s3cret"]}
            self.send_response_only(200 if form == wanted else 401)
            self.end_headers()
            if form == wanted:
                self.wfile.write(json.dumps({"access_token": next(tokens)}).encode())

    write_suite(desk, case("one", "Answer and close"))
    desk.env["SECRET"] = "s3cret"
    with (
        BusyServer(("127.0.0.1", 0), Issuer) as issuer,
        socket_server(plain_desk, process_request=require_token) as port,
    ):
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        client = {
            "token_url": f"http://127.0.0.1:{issuer.server_port}",
            "client_id": "tester",
            "client_secret_env": "SECRET",
        }
        desk.configure({"agents": {"chat": {"url": f"ws://127.0.0.1:{port}", **client}}})
        assert verdicts(desk, "chat", status=0) == {"one": "pass pass"}
        issuer.shutdown()


def test_a_tenants_token_url_must_be_an_allowed_host(desk):
    allowed, other = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    desk.configure({"server": {"allowed_hosts": [allowed]}})
    desk.env["PROBATIVE_SECRET_KEY"] = "k" * 32
    key = desk.key()
    agent = {"url": f"http://{allowed}", "protocol": "websocket", "client_id": "tester", "client_secret": "s3cret"}
    agent["token_url"] = f"http://{allowed}/token"
    with desk.serving() as url:
        http("PUT", f"{url}/api/v1/agents/ours", agent, key=key)
        for change, words in [
            ({"token_url": f"http://{other}"}, "allowed_hosts"),
            ({"client_secret_env": "HOME"}, "operator's configuration"),
            ({"client_id_env": "HOME"}, "operator's configuration"),
        ]:
            with pytest.raises(HTTPError) as refusal:
                http("PUT", f"{url}/api/v1/agents/ours", agent | change, key=key)
            assert words in refusal.value.read().decode()
