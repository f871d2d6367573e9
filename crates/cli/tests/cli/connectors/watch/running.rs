//! A watch that keeps going, on the command line or in a server, and the synthetic queue.

use super::*;
use crate::server::SCOPES;

#[cfg(unix)]
#[test]
fn a_second_watcher_does_no_work_and_the_first_stops_cleanly() {
    let watched = Watched::new("defender", 100..102);
    let first = watched
        .desk()
        .command(&format!("{WATCH} {CLOSE} --every 0.05s"))
        .spawn()
        .unwrap();
    wait_until(|| watched.ticket(101).is_closed());
    watched.desk().fails(
        &format!("{WATCH} --once {CLOSE}"),
        3,
        &["another process is watching"],
    );
    watched.add(103..104);
    wait_until(|| watched.ticket(103).is_closed());
    std::process::Command::new("kill")
        .arg(first.id().to_string())
        .status()
        .unwrap();
    let ran = Ran::from(first.wait_with_output().unwrap());
    assert_eq!(
        (ran.status, ids(&json_lines(&ran.out))),
        (0, vec![100, 101, 103])
    );
    watched.poll(CLOSE);
}

#[test]
fn a_server_runs_its_watches_and_lets_their_tenant_pause_them() {
    let watched = Watched::new("thehive", 100..102);
    let desk = watched.desk();
    let entry = json!({"connector_id": "siem", "from_replay": "latest", "threshold": 0.8, "hold_out": 0, "write": "close", "every": 0.05});
    desk.configure(json!({"connectors": {"siem": watched.site.entry}, "watches": [entry]}));
    let (own, other) = (desk.key("default", &SCOPES), desk.key("other", &SCOPES));
    let server = desk.serve();
    let status = || {
        server
            .call(&own, "GET /api/v1/watches/siem", Value::Null)
            .json
    };
    let metrics = || server.call(&own, "GET /metrics", Value::Null).text;
    wait_until(|| status()["alerts"]["closed"] == 1 && status()["last_good_poll"].is_string());
    assert!(metrics().contains("\nprobative_watch_last_good_poll_age_seconds "));
    server.expect(404, &other, "POST /api/v1/watches/siem/pause", Value::Null);

    watched.hook(|_, _, reply| *reply = Reply::text(403, "no longer a member"));
    wait_until(|| metrics().contains("probative_watches_failing 1"));
    server.expect(200, &own, "POST /api/v1/watches/siem/pause", Value::Null);
    drop(server);
    watched.hook(|_, _, _| {});
    watched.add(103..104);
    let calls = watched.mock.calls();
    desk.fails(
        &format!("{WATCH} --once {CLOSE}"),
        0,
        &["the watch is paused, by key"],
    );
    assert_eq!(watched.mock.calls(), calls);

    let server = desk.serve();
    server.expect(200, &own, "POST /api/v1/watches/siem/resume", Value::Null);
    wait_until(|| watched.ticket(103).is_closed());
}

#[test]
fn a_newcomer_can_go_round_the_loop_offline() {
    let desk = Desk::new();
    desk.ok("init");
    desk.ok("replay examples/history.csv --resamples 10");
    let watch =
        "watch --connector-id queue --from-replay latest --threshold safe --write close --once";
    let queue = desk.read("examples/queue.csv");
    let decisions = desk.lines(watch);
    assert_eq!(decisions.len(), 120);
    let closed = decisions
        .iter()
        .filter(|decision| decision["action"] == "close")
        .count();
    assert!(closed > 10 && desk.json("live status")["counts"]["closed"] == closed);
    assert_eq!(desk.read("examples/queue.csv"), queue);

    let audit = decisions
        .iter()
        .find(|decision| decision["held_out"] == true)
        .unwrap()["finding_id"]
        .as_str()
        .unwrap();
    let row = queue.lines().find(|row| row.starts_with(audit)).unwrap();
    let judged = row.replacen(",,", ",2026-08-01T00:00:00Z,", 1);
    desk.write(
        "examples/queue.csv",
        queue.replace(
            row,
            &format!("{}true_positive,", &judged[..judged.len() - 1]),
        ),
    );
    assert!(desk.lines(watch).is_empty());
    assert_eq!(desk.json("live status")["counts"]["audited_misses"], 1);
    assert_eq!(
        desk.ok("live undo --connector-id queue --since 2026-01-01")
            .matches("reopened")
            .count(),
        closed
    );
}
