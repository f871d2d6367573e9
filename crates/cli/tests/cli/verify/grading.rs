//! Cases that carry their true cause.

use super::*;

/// The data blames db. The last two cases' truths say otherwise, so one is broken and one wrongly upheld.
fn desk_with_cases() -> Desk {
    let desk = Desk::with_system(&SICK_DB);
    let with_truth = |(blamed, truth): (&str, Value)| {
        let mut case = case(blamed, json!({}));
        case["truth"] = truth;
        format!("{case}\n")
    };
    let cases = [
        ("db-0", json!("db")),
        ("api", json!({"object": "shop/db"})),
        ("search", json!("db")),
        ("web", Value::Null),
        ("search", json!("search")),
        ("db", json!("search")),
    ];
    desk.write("cases.jsonl", cases.map(with_truth).concat());
    desk
}

#[test]
fn the_report_counts_what_was_mended_broken_and_wrongly_upheld() {
    let report = desk_with_cases().json("verify cases.jsonl --data .");
    assert_eq!(report["counts"]["graded"], 5);
    for (name, hits, cases) in [
        ("right_at_start", 2, 5),
        ("right_at_end", 3, 5),
        ("mended", 2, 3),
        ("broken", 1, 2),
        ("wrongly_upheld", 1, 3),
        ("overturns_right", 2, 3),
    ] {
        let figure = &report["metrics"][name];
        assert_eq!(
            (value(figure), &figure["n"]),
            (f64::from(hits) / f64::from(cases), &json!(cases)),
            "{name}"
        );
        assert!(figure["interval"].is_array());
    }
    assert_eq!(report["by_confidence"][1]["right"]["n"], 5);
    assert!(report["metrics"]["faults_dismissed"]["reason"].is_string());
}

#[test]
fn a_gate_sets_the_exit_status_and_fails_without_a_truth() {
    let desk = desk_with_cases();
    desk.ok("verify cases.jsonl --data . --gate 'right_at_end>=0.6'");
    desk.fails(
        "verify cases.jsonl --data . --gate 'broken<=0.05'",
        1,
        &["FAILED"],
    );
    desk.fails(
        "verify cases.jsonl --data . --gate 'recall>=0.5'",
        2,
        &["wrongly_upheld"],
    );
    desk.write("case.json", case("db", json!({})).to_string());
    desk.fails(
        "verify case.json --data . --gate 'broken<=0.05'",
        1,
        &["carries its truth"],
    );
}

#[test]
fn the_truth_reaches_no_probe_and_no_model() {
    let desk = Desk::with_system(&SICK_DB);
    let model = Mock::new(|_| Reply::text(400, "no"));
    let mut case = case("api", json!({}));
    let without = desk.verified(&case, "");
    case["truth"] = "the-hidden-cause".into();
    assert_eq!(desk.verified(&case, ""), without);
    desk.run(&format!(
        "verify case.json --data . --planner model:openai/x --base-url {} --retries 0",
        model.url
    ));
    assert!(model.calls() > 0);
    assert!(
        model
            .requests()
            .iter()
            .all(|request| !request.body.contains("the-hidden-cause"))
    );
}

#[test]
fn each_of_many_cases_gets_its_questions_and_charts() {
    let page = desk_with_cases().ok("verify cases.jsonl --data . --format html");
    assert_eq!(page.matches("The onset in db fits").count(), 6);
    assert!(page.matches("<svg").count() >= 12);
}

#[test]
fn a_truth_that_names_no_service_of_a_fault_is_refused() {
    let desk = Desk::new();
    for truth in [
        json!(""),
        json!({}),
        json!({"category": "dependency"}),
        json!({"objekt": "db"}),
    ] {
        let mut case = case("db", json!({}));
        case["truth"] = truth;
        desk.write("case.json", case.to_string());
        desk.fails("verify case.json", 2, &["truth must be"]);
    }
}
