//! `--server`, from a folder that has neither the server's store nor its configuration.

use serde_json::json;

use super::*;

fn client_of(desk: &Desk) -> Desk {
    let mut client = Desk::with_history(200);
    client
        .env
        .push(("PROBATIVE_API_KEY", desk.key("default", &SCOPES).leak()));
    client
}

#[test]
fn a_replay_gives_the_bytes_of_a_local_one() {
    let mut desk = Desk::for_serving(json!({}));
    desk.env
        .push(("PROBATIVE_SIGNING_KEY", "0123456789abcdef0123456789abcdef"));
    let client = client_of(&desk);
    let server = desk.serve();
    let remote = |arguments: &str| client.ok(&format!("{arguments} --server {}", server.url));
    for format in ["markdown", "json", "html"] {
        let replay = format!(
            "replay --connector-id file --agent builtin:lookup --since 2026-01-20 \
             --seed 7 --exclude-latency --format {format}"
        );
        assert_eq!(remote(&replay), desk.ok(&replay));
    }
    let uploaded = remote("replay history.csv --agent builtin:constant --name up --format json");
    for command in [
        "runs export up --format json",
        "runs decisions up",
        "compare up up",
    ] {
        assert_eq!(remote(command), desk.ok(command));
    }
    assert_eq!(uploaded, desk.ok("runs export up --format json"));
    remote(&format!(
        "bundle create up --output {}",
        desk.path("bundle.json").display()
    ));
    desk.ok("bundle verify bundle.json");
    remote("runs delete up");
    assert!(!remote("runs list").contains("constant") && !client.path("store.db").exists());
    client.fails(
        &format!(
            "replay history.csv --agent builtin:constant --gate macro_f1>=0.9 --server {}",
            server.url
        ),
        1,
        &["macro_f1"],
    );
    client.fails(
        &format!(
            "replay history.csv --base-url http://127.0.0.1:1 --server {}",
            server.url
        ),
        2,
        &["--base-url does not work with --server"],
    );
    Desk::new().fails(
        &format!("runs list --server {}", server.url),
        2,
        &["PROBATIVE_API_KEY"],
    );
}

#[test]
fn attack_and_verify_run_on_the_server() {
    let model = Mock::new(|request| crate::attack::says(&request.body));
    let desk = Desk::for_serving(
        json!({"agents": {"echo": {"model": "openai/x", "base_url": model.url}}}),
    );
    let client = client_of(&desk);
    let server = desk.serve();
    client.write(
        "suite.yaml",
        include_str!("../../../../../examples/suite.yaml"),
    );
    let report = client.report(
        &format!("attack run suite.yaml --agent echo --server {}", server.url),
        1,
    );
    assert_eq!(report["cases"][0]["security"]["verdict"], "fail");
    client.write(
        "case.json",
        crate::verify::case("db", json!({})).to_string(),
    );
    assert_eq!(
        client.json(&format!("verify case.json --server {}", server.url))["status"],
        "insufficient_context"
    );
}

#[test]
fn a_window_is_sent_only_when_it_is_given() {
    let server = Mock::new(|_| Reply::text(422, "{}"));
    let mut client = Desk::new();
    client.env.push(("PROBATIVE_API_KEY", SECRET));
    for window in ["", "--since 2026-01-01"] {
        client.fails(
            &format!(
                "replay --connector-id siem {window} --server {}",
                server.url
            ),
            2,
            &["422"],
        );
    }
    let bodies: Vec<_> = server.requests().iter().map(Request::json).collect();
    assert_eq!(
        bodies,
        [
            json!({"connector_id": "siem"}),
            json!({"connector_id": "siem", "since": "2026-01-01"})
        ]
    );
}
