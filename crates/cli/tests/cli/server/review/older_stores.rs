//! The queues of stores that earlier releases wrote.

use sqlx::Executor;

use super::*;

#[test]
fn approvals_from_before_the_queues_enter_them_with_their_audits_hidden() {
    let mut team = Team::new(json!({}));
    let stopped = team.get("deployments")["items"][0]["stopped"].take();
    let approvals = team.ids("approvals").len();
    drop(team.server);
    team.desk.sql(async |connection| {
        let as_migrated = "DELETE FROM reviews; UPDATE ledger SET stopped_by = 'in_body'";
        connection.execute(as_migrated).await.unwrap();
    });
    team.server = team.desk.serve();
    let (audits, others) = team.audits_and_others();
    assert_eq!(team.counts()["audits"], audits.len());
    assert!((audits.len() / 2..audits.len() * 2).contains(&others.len()));
    assert_eq!(team.ids("approvals").len(), approvals);
    assert_eq!(team.get("deployments")["items"][0]["stopped"], stopped);
}

#[test]
fn a_store_of_version_5_opens_with_its_queues_and_settles_the_label_that_waited() {
    let desk = Desk::new();
    std::fs::copy(project("tests/fixtures/store-v5.db"), desk.path("store.db")).unwrap();
    let misses = || desk.json("live status")["counts"]["audited_misses"].take();
    assert_eq!(misses(), 0);
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    wait_until(|| misses() == 1);
    let page = server.get(&key, "/api/v1/review?queue=approvals");
    assert_eq!(page["waiting"]["approvals"], 2);
    assert!(page["waiting"]["audit"].as_u64() > Some(1));
    let entry = &page["items"][0];
    let detail = server.get(&key, &format!("/api/v1/review/{}", text(&entry["id"])));
    assert_eq!(detail["entry"], *entry);
    assert_eq!(detail["agent"]["verdict"], "false_positive");
}

#[test]
fn a_store_of_version_6_opens_and_knows_which_findings_it_has_counted() {
    let desk = Desk::new();
    std::fs::copy(project("tests/fixtures/store-v6.db"), desk.path("store.db")).unwrap();
    // The store has counted F1 as harmless, and F2 as an attack.
    let agent = Mock::new(|_| Reply::json(json!({"verdict": "true_positive"})));
    let triage = format!("triage - --agent {}", agent.url);
    desk.feed(
        &triage,
        r#"{"finding_id": "F1", "rule_id": "R1", "host": "new"}"#,
    );
    desk.feed(
        &triage,
        r#"{"finding_id": "F3", "rule_id": "R1", "host": "other"}"#,
    );
    let priors = agent.requests()[1].json()["context"]["priors"].take();
    assert_eq!(priors[0]["counts"], json!({"true_positive": 2}));
}
