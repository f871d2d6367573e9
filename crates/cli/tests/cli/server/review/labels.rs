//! Locks, undoing and settling.

use sqlx::Executor;

use super::*;

impl Team {
    #[track_caller]
    fn lock(&self, status: u16, id: &str, reviewer: &str) -> Value {
        let route = format!("POST /api/v1/review/{id}/lock");
        self.send(status, &route, json!({"reviewer": reviewer}))
    }

    fn analysts_priors(&self) -> i64 {
        let sql = "SELECT COALESCE(SUM(findings), 0) FROM priors WHERE source = 'analyst'";
        self.desk.sql(async |connection| {
            let sum = sqlx::query_scalar(sql).fetch_one(connection);
            sum.await.unwrap()
        })
    }
}

#[test]
fn two_reviewers_with_one_key_do_not_take_one_finding() {
    let team = Team::new(json!({}));
    let ids = team.ids("approvals");
    let until = team.lock(200, &ids[0], "bo")["until"].take();
    assert!(text(&team.lock(200, &ids[0], "bo")["until"]) != text(&until));
    let holder = format!("key {}", text(&team.get("keys")["items"][0]["id"]));
    let refused = team.lock(409, &ids[0], "ana");
    assert!(text(&refused["error"]["message"]).contains(&holder));
    let taken_for = |reviewer: &str| {
        let page = team.get(&format!("review?queue=approvals&reviewer={reviewer}"));
        page["items"][0]["taken_by"].clone()
    };
    assert_eq!(
        [taken_for("ana"), taken_for("bo")],
        [json!(holder), Value::Null]
    );

    let labels = team.label(&[ids[0].clone(), "gone".to_owned(), ids[1].clone()], None);
    assert_eq!(labels["labelled"], json!([ids[1]]));
    assert!(text(&labels["skipped"][0]["reason"]).contains(&holder));
    assert_eq!(labels["skipped"][1]["id"], "gone");
    team.lock(409, &ids[1], "bo");

    // Taking another lets go of the first, and so does time.
    team.lock(200, &ids[2], "bo");
    team.lock(200, &ids[0], "ana");
    team.lock(409, &ids[2], "cy");
    team.desk.sql(async |connection| {
        let expire = "UPDATE reviews SET locked_until = '2020-01-01T00:00:00.000000Z'";
        connection.execute(expire).await.unwrap();
    });
    team.lock(200, &ids[2], "cy");
}

#[test]
fn a_label_does_nothing_while_it_can_be_undone_and_is_then_settled_once() {
    let hook = Mock::new(|_| Reply::json(json!({})));
    let team = Team::new(json!({"webhook": {"url": hook.url}}));
    let ids = team.ids("approvals");
    let before = team.counts();
    let undone = team.label(&ids[..2], Some("true_positive"));
    assert_eq!(undone["undo_seconds"], 5);
    assert_eq!(team.ids("approvals"), ids[2..]);
    assert_eq!(team.counts(), before);
    let restored = team.undo(200, &undone);
    assert_eq!(restored["restored"].as_array().unwrap().len(), 2);
    assert_eq!(team.ids("approvals"), ids);
    team.undo(404, &undone);

    let twice = [ids[0].clone(), ids[0].clone()];
    let kept = team.label(&twice, None);
    assert_eq!(kept["labelled"], json!([ids[0]]));
    let again = team.label(&ids[..1], Some("true_positive"));
    assert_eq!(
        again["skipped"][0]["reason"],
        "it has been labelled already"
    );
    wait_until(|| hook.calls() > 0);
    team.undo(409, &kept);
    let write_back = hook.requests()[0].json();
    assert_eq!(
        write_back["finding_id"],
        team.decision(&ids[0])["finding_id"]
    );
    assert_eq!(
        [&write_back["action"], &write_back["decided_by"]],
        ["close", "analyst"]
    );
    assert_eq!((team.approvals("accepted").len(), hook.calls()), (1, 1));
    assert!(team.approvals("rejected").is_empty());
    assert_eq!(team.analysts_priors(), 1);
}

#[test]
fn a_label_is_settled_after_the_server_was_killed() {
    let team = Team::new(json!({}));
    let (audits, _) = team.audits_and_others();
    team.label(&audits[..1], Some("true_positive"));
    let Team { desk, server, .. } = team;
    drop(server);
    let misses = || desk.json("live status")["counts"]["audited_misses"].take();
    assert_eq!(misses(), 0);
    let _server = desk.serve();
    wait_until(|| misses() == 1);
}

#[test]
fn an_answer_from_elsewhere_takes_a_finding_out_and_overrules_a_label_that_waits() {
    let team = Team::new(json!({}));
    let ids = team.ids("approvals");
    let of = |at: usize, key: &str| text(&team.decision(&ids[at])[key]);
    let feedback = [1, 3]
        .map(|at| json!({"finding_id": of(at, "finding_id"), "disposition": "true_positive"}));
    let rejecting = json!({"ids": [of(0, "decision_id"), of(4, "decision_id")], "disposition": "true_positive"});
    team.label(&ids[..3], None);
    team.send(200, "POST /api/v1/approvals/reject", rejecting);
    team.send(200, "POST /api/v1/feedback", json!({"labels": feedback}));
    assert_eq!(team.ids("approvals"), ids[5..]);

    wait_until(|| team.approvals("accepted").len() == 1);
    assert_eq!(team.approvals("rejected").len(), 4);
    for at in [0, 1, 3, 4] {
        assert_eq!(team.detail(&ids[at])["label"], "true_positive");
    }
    assert_eq!(team.analysts_priors(), 5);
}

#[test]
fn another_tenant_can_neither_label_nor_undo_and_a_bad_request_changes_nothing() {
    let team = Team::new(json!({}));
    let ids = team.ids("approvals");
    let stranger = team.desk.key("other", &SCOPES);
    let body = json!({"reviewer": "ana", "ids": ids});
    let tried = team.server.expect(200, &stranger, LABELS, body.clone());
    assert_eq!(tried["labelled"], json!([]));
    for wrong in [
        json!({"reviewer": ""}),
        json!({"ids": []}),
        json!({"ids": vec!["x"; 1001]}),
        json!({"ids": ["\0"]}),
        json!({"note": "x".repeat(2001)}),
        json!({"disposition": "fine"}),
    ] {
        let mut body = body.clone();
        merge(&mut body, &wrong);
        team.send(422, LABELS, body);
    }
    assert_eq!(team.ids("approvals"), ids);

    let labels = team.label(&ids, None);
    let undo = format!("DELETE /api/v1/review/labels/{}", text(&labels["undo_id"]));
    team.server.expect(404, &stranger, &undo, Value::Null);
    assert!(team.ids("approvals").is_empty());
}
