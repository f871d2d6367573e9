//! The tests that a cause must pass, each on the smallest system that shows it.

use super::*;

/// A series with a point each minute, which goes from `usual` to `then` at a minute of the window or before it.
fn series(service: &str, metric: &str, usual: f64, then: f64, from_minute: i64) -> String {
    let point = |minute: i64| {
        let level = if minute >= from_minute { then } else { usual };
        let wobble = 1.0 + (minute.rem_euclid(3) - 1) as f64 / 50.0;
        format!(
            "{},{service},{metric},{}\n",
            iso(START + 60 * minute),
            level * wobble
        )
    };
    (-90..10).map(point).collect()
}

fn steady(service: &str, metric: &str, level: f64) -> String {
    series(service, metric, level, level, 0)
}

fn system(series: &[String]) -> Desk {
    let desk = Desk::with_system(&[]);
    desk.write(
        "metrics.csv",
        "time,service,metric,value\n".to_owned() + &series.concat(),
    );
    desk
}

fn blaming(desk: &Desk, service: &str) -> Value {
    desk.verified(&case(service, json!({})), "")
}

#[test]
fn what_was_already_so_takes_no_blame_and_a_late_alert_is_dated_back() {
    let desk = system(&[
        series("web", "latency", 100.0, 500.0, -8),
        series("api", "latency", 50.0, 450.0, -8),
        steady("db", "latency", 10.0),
        series("search", "latency", 20.0, 5000.0, -25),
    ]);
    let artifact = blaming(&desk, "search");
    assert_eq!(outcome(&artifact), "overturned api dependency");
    assert_eq!(state_of(&artifact, "onset", "search"), "refuted");
    assert_eq!(artifact["began"], iso(START - 480));
}

#[test]
fn a_service_with_two_requests_cannot_account_for_the_added_time() {
    let desk = system(&[
        series("web", "latency", 100.0, 200.0, 0),
        steady("web", "requests", 1000.0),
        series("api", "latency", 50.0, 150.0, 0),
        steady("api", "requests", 1000.0),
        series("search", "latency", 20.0, 4000.0, 0),
        steady("search", "requests", 2.0),
    ]);
    let artifact = blaming(&desk, "search");
    assert_eq!(outcome(&artifact), "overturned api dependency");
    assert_eq!(state_of(&artifact, "size_and_kind", "search"), "refuted");
}

#[test]
fn a_few_failures_and_a_latency_that_fell_explain_no_slowness() {
    let desk = system(&[
        series("web", "latency", 100.0, 500.0, 0),
        series("search", "error_ratio", 0.0, 0.03, 0),
        series("db", "latency", 100.0, 5.0, 0),
    ]);
    assert_eq!(outcome(&blaming(&desk, "api")), "- api dependency");
    assert_eq!(
        state_of(&blaming(&desk, "search"), "size_and_kind", "search"),
        "refuted"
    );
}

#[test]
fn with_nothing_but_cpu_a_clear_case_is_decided_and_less_surely() {
    let mut all = vec![
        steady("web", "cpu", 1.0),
        steady("api", "cpu", 1.0),
        series("db", "cpu", 1.0, 100.0, 0),
        series("search", "cpu", 0.5, 2.6, 0),
    ];
    let bare = blaming(&system(&all), "search");
    assert_eq!(outcome(&bare), "overturned db dependency");
    assert_eq!(state_of(&bare, "size_and_kind", "db"), "unknown");
    assert_eq!(state_of(&bare, "stands_apart", "search"), "refuted");
    all.extend(["web", "db"].map(|service| series(service, "latency", 10.0, 500.0, 0)));
    let full = blaming(&system(&all), "search");
    assert!(full["confidence"].as_f64() > bare["confidence"].as_f64());
}

#[test]
fn memory_that_runs_out_is_a_cause_and_memory_that_is_freed_is_none() {
    for (left, expected) in [
        (2e8, "overturned db dependency"),
        (8e10, "- api dependency"),
    ] {
        let desk = system(&[
            steady("api", "cpu", 1.0),
            series("db", "mem_avail_bytes", 8e9, left, 0),
        ]);
        assert_eq!(outcome(&blaming(&desk, "api")), expected);
    }
}

#[test]
fn errors_with_no_earlier_line_clear_nobody_wherever_in_a_minute_they_begin() {
    for offset in [10, 40] {
        let desk = Desk::with_system(&[]);
        let start = START + offset;
        let error = |second| {
            format!(
                "{},api,ERROR,dial tcp 10.0.0.7:7070: connection refused\n",
                start + second
            )
        };
        let errors: String = (1..=60).map(error).collect();
        desk.write(
            "logs.csv",
            format!(
                "time,service,level,message\n{errors}{},db,INFO,listening\n",
                start + 2
            ),
        );
        let mut case = case("db", json!({}));
        case["alert"]["window"] = json!({"start": start, "end": start + 90});
        let artifact = desk.verified(&case, "");
        assert_eq!(outcome(&artifact), "- db dependency");
        assert_eq!(artifact["candidates"][0]["service"], "db");
        assert!(!artifact.to_string().contains("against 0"));
    }
}

#[test]
fn a_rollout_is_evidence_only_when_the_others_had_none() {
    let desk = Desk::with_system(&SICK_DB);
    for (changed, is_evidence) in [
        (&["db"][..], true),
        (&["db", "web", "api", "search"], false),
    ] {
        let rows = changed
            .iter()
            .map(|service| format!("{},{service},release 7\n", iso(START - 120)));
        desk.write(
            "changes.csv",
            "time,service,description\n".to_owned() + &rows.collect::<String>(),
        );
        let summary = blaming(&desk, "db")["summary"].take();
        assert_eq!(
            summary.as_str().unwrap().contains("after a change"),
            is_evidence
        );
    }
}

#[test]
fn a_callers_errors_never_clear_a_silent_callee_and_a_refused_address_blames_it() {
    let desk = Desk::with_system(&[]);
    std::fs::remove_file(desk.path("metrics.csv")).unwrap();
    desk.write("logs.csv", logs("web", "could not build the page"));
    let artifact = blaming(&desk, "api");
    assert_eq!(outcome(&artifact), "- api dependency");
    assert_eq!(
        state_of(&artifact, "blamed_accounted_for", "api"),
        "refuted"
    );

    let last_line = format!("{},api,10.0.0.7,INFO,served\n", iso(START - 30));
    desk.write(
        "logs.csv",
        logs("web", "dial tcp 10.0.0.7:80: connection refused") + &last_line,
    );
    assert_eq!(outcome(&blaming(&desk, "web")), "overturned api dependency");
}

#[test]
fn candidates_that_the_tests_do_not_tell_apart_are_named() {
    let artifact = blaming(&Desk::with_system(&["db cpu", "search cpu"]), "db");
    assert_eq!(artifact["status"], "insufficient_context");
    assert!(
        artifact["summary"]
            .as_str()
            .unwrap()
            .ends_with("the candidates are db, search.")
    );
}

#[test]
fn a_false_alarm_does_not_stand_on_an_abnormal_signal_or_on_one_that_the_alert_does_not_name() {
    let mut dismissal = case(
        "web",
        json!({"category": "false_alarm", "object": null, "summary": ""}),
    );
    assert_eq!(
        Desk::with_system(&["web latency"]).verified(&dismissal, "")["relation"],
        Value::Null
    );
    let calm = system(&[steady("web", "errors", 2.0)]);
    merge(
        &mut dismissal["alert"],
        &json!({"text": "Requests fail", "signal": null}),
    );
    assert_eq!(calm.verified(&dismissal, "")["relation"], Value::Null);
    dismissal["alert"]["signal"] = "errors".into();
    assert_eq!(calm.verified(&dismissal, "")["relation"], "upheld");
}

#[test]
fn a_mechanism_that_nothing_shows_is_revised_with_the_part_that_was_checked() {
    let claim = case("db", json!({"summary": "db was hit by ransomware"}));
    let artifact = Desk::with_system(&SICK_DB).verified(&claim, "");
    assert_eq!(
        artifact["summary"],
        "Revised: the trouble begins in db, which shows a surge in CPU use; \
         only that was checked, and nothing shows \"ransomware\"."
    );
}

#[test]
fn a_pod_a_namespace_and_a_host_resolve_and_any_other_name_is_unknown() {
    let desk = Desk::with_system(&SICK_DB);
    desk.write("logs.csv", logs("db", "checkpoint is late"));
    for name in [
        "db-7d9f8c6b5-x2k4q",
        "shop/db",
        "db.shop.svc.cluster.local",
        "h1",
    ] {
        assert_eq!(
            outcome(&blaming(&desk, name)),
            "upheld db dependency",
            "{name}"
        );
    }
    let artifact = blaming(&desk, "mainframe");
    assert_eq!(outcome(&artifact), "- mainframe dependency");
    assert_eq!(
        state_of(&artifact, "blamed_accounted_for", "mainframe"),
        "unknown"
    );
}

#[test]
fn the_artifact_opens_with_five_lines_and_each_chart_is_of_what_its_finding_cites() {
    let desk = system(&[
        series("web", "latency_ms", 100.0, 500.0, -4),
        series("db", "latency_ms", 10.0, 400.0, -4),
        series("db", "cpu_percent", 10.0, 90.0, -4),
    ]);
    let artifact = blaming(&desk, "db");
    assert_eq!(
        artifact["briefing"],
        json!([
            "Upheld: the trouble begins in db, which shows a surge in CPU use. Confidence: 0.59.",
            "Began: 2026-01-10 23:56:00 UTC, 4 min before the alert.",
            "Impact: web latency_ms reached 510 ms, against a usual 100 ms; db is needed by 2 services.",
            "Evidence: db cpu_percent reached 91.8%, against a usual 10% (metrics.csv).",
            "Next: Find what uses the resource in db, or give it more.",
        ])
    );
    let questions = artifact["questions"].as_array().unwrap().iter();
    let charted: Vec<&Value> = questions
        .filter(|own| own["chart"]["series"].is_object())
        .collect();
    assert!(charted.len() >= 3);
    for question in charted {
        assert!(
            excerpt(question).starts_with(question["chart"]["series"]["label"].as_str().unwrap())
        );
    }
}

#[test]
fn a_high_percentile_alone_does_not_account_for_a_mean() {
    let desk = system(&[
        series("web", "latency_ms", 100.0, 300.0, 0),
        series("search", "latency_p99_ms", 20.0, 400.0, 0),
    ]);
    assert_eq!(
        state_of(&blaming(&desk, "search"), "size_and_kind", "search"),
        "unknown"
    );
}

#[test]
fn a_busy_service_whose_responses_are_as_before_explains_no_slowness() {
    let desk = Desk::with_system(&["web latency", "search cpu"]);
    for blamed in ["api", "search"] {
        assert_eq!(blaming(&desk, blamed)["status"], "insufficient_context");
    }
}

#[test]
fn a_service_whose_resources_fall_to_zero_is_dead() {
    let desk = system(&[
        steady("web", "memory", 1e8),
        steady("search", "memory", 1e8),
        series("api", "memory", 1e8, 0.0, 0),
        series("web", "errors", 0.0, 8.0, 0),
    ]);
    let artifact = blaming(&desk, "web");
    assert_eq!(
        json!([artifact["object"], artifact["mechanism"]]),
        json!(["api", "unavailable"])
    );
}

#[test]
fn a_signal_that_was_abnormal_just_before_the_window_or_for_one_point_is_no_false_alarm() {
    let dismissal = case(
        "web",
        json!({"category": "false_alarm", "object": null, "summary": ""}),
    );
    for (spike, relation) in [
        (-130, Value::Null),
        (130, Value::Null),
        (-4000, json!("upheld")),
    ] {
        let spike = format!("{},web,latency,600\n", iso(START + spike));
        let desk = system(&[steady("web", "latency", 100.0), spike]);
        assert_eq!(desk.verified(&dismissal, "")["relation"], relation);
    }
}
