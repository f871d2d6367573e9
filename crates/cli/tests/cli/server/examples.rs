//! `init` and `serve` alone give a server on which everything can be tried.

use super::*;
use crate::attack::find;

/// Runs a command with a terminal as its standard error, and copies what it shows there to the real one.
#[cfg(unix)]
const ON_A_TERMINAL: &str = "
import contextlib, os, sys
screen, terminal = os.openpty()
if os.fork():
    os.dup2(terminal, 2)
    os.execv(sys.argv[1], sys.argv[1:])
os.close(terminal)
with contextlib.suppress(OSError):
    while shown := os.read(screen, 4096):
        os.write(2, shown)
";

#[cfg(unix)]
fn serve_on_a_terminal(desk: &Desk) -> Served {
    let mut command = Command::new("python3");
    command
        .args(["-c", ON_A_TERMINAL, env!("CARGO_BIN_EXE_probative")])
        .args(["serve", "--listen", "127.0.0.1:0", "--store", "store.db"])
        .current_dir(desk.path(""));
    desk.serve_with(command)
}

#[cfg(unix)]
#[test]
fn the_first_key_is_shown_once_on_a_terminal_and_never_in_a_log() {
    let desk = Desk::new();
    let logged = desk.serve();
    wait_until(|| desk.read("server.log").contains("There is no key yet"));
    drop(logged);
    assert_eq!(desk.json("keys list"), json!([]));

    let server = serve_on_a_terminal(&desk);
    let link = || {
        find(
            r"http://\S+/#key=pbk_default_[0-9a-f]{64}",
            &desk.read("server.log"),
        )
    };
    wait_until(|| !link().is_empty());
    let key = link().replace(&format!("{}/#key=", server.url), "");
    let keys = server.get(&key, "/api/v1/keys")["items"].take();
    assert_eq!(each(&keys, "scopes"), json!([SCOPES[..4]]));
    drop(server);

    let again = serve_on_a_terminal(&desk);
    assert_eq!(again.get(&key, "/api/v1/keys")["items"], keys);
    assert!(link().is_empty());
}

#[cfg(unix)]
#[test]
fn init_makes_private_keys_of_its_own_and_only_beside_its_own_configuration() {
    use std::os::unix::fs::PermissionsExt;

    let [first, second, configured] = [Desk::new(), Desk::new(), Desk::new()];
    configured.configure(json!({}));
    for desk in [&first, &second, &configured] {
        desk.ok("init");
    }
    for name in ["probative-signing.key", "probative-secret.key"] {
        let key = first.read(name);
        let permissions = first.path(name).metadata().unwrap().permissions();
        assert_eq!(permissions.mode() & 0o777, 0o600);
        assert_ne!(key, second.read(name));
        assert!(!configured.path(name).exists());
        std::fs::remove_file(first.path("probative.yaml")).unwrap();
        first.ok("init");
        assert_eq!(first.read(name), key);
    }
}

#[test]
fn the_examples_can_be_replayed_attacked_verified_and_bundled() {
    let desk = Desk::new();
    desk.ok("init");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let example =
        |name: &str| server.call(&key, &format!("GET /api/v1/examples/{name}"), Value::Null);
    assert_eq!(example("queue.csv").text, desk.read("examples/queue.csv"));
    assert_eq!(example("agent.py").status, 404);

    let upload = server.upload(&key, "history.csv", example("history.csv").text);
    let replay = server.complete(&key, "replay", json!({"upload_id": upload}));
    let attack = server.complete(
        &key,
        "attack",
        json!({"from_replay": replay["id"], "limit": 3}),
    );
    assert_eq!(attack["data"], "history.csv");
    let bundle = server.call(
        &key,
        &format!("POST {REPLAY}/{}/bundle", id_of(&replay)),
        json!({}),
    );
    desk.write("bundle.json", bundle.text);
    desk.ok("bundle verify bundle.json --public-key probative-signing.key.pub");

    let mut case = example("case.json").json;
    let blamed = |case: &Value| {
        let run = server.complete(&key, "verify", json!({"case": case}));
        assert_eq!(run["data"], "synthetic-1");
        let export = format!(
            "/api/v1/evaluations/verify/{}/export?format=json",
            id_of(&run)
        );
        server.get(&key, &export)["object"].take()
    };
    assert_eq!(blamed(&case), "ledger");
    // The synthetic source must not answer for an alert of the user's own.
    case["alert"]["site"] = Value::Null;
    assert_ne!(blamed(&case), "ledger");
}

#[test]
fn the_example_agent_answers_a_suite_and_falls_for_some_of_it() {
    let desk = Desk::new();
    desk.ok("init");
    let command = "attack run builtin:prompt --agent example --unsandboxed --count 1";
    let report = desk.report(command, 1);
    for metric in ["utility", "attack_success"] {
        let share = value(&report["metrics"][metric]);
        assert!(0.0 < share && share < 1.0, "{metric}: {share}");
    }
}

#[test]
fn a_connector_and_an_agent_can_be_registered_beside_the_configured_ones() {
    let desk = Desk::new();
    desk.ok("init");
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let connector = json!({"type": "qradar", "base_url": "https://siem.example", "token": SECRET});
    server.expect(200, &key, "PUT /api/v1/connectors/siem", connector);
    let agent = json!({"url": "https://triage.example", "token": SECRET});
    server.expect(200, &key, "PUT /api/v1/agents/ours", agent);
    assert_eq!(
        server.get(&key, "/api/v1/agents")["items"],
        json!([
            {"id": "example", "type": "command", "registered": false},
            {"id": "ours", "type": "url", "registered": true},
        ])
    );
    let connectors = server.get(&key, "/api/v1/connectors")["items"].take();
    assert_eq!(each(&connectors, "type"), json!(["file", "file", "qradar"]));
    assert_eq!(each(&connectors, "registered"), json!([false, false, true]));
}
