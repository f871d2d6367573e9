use super::*;

#[test]
fn the_example_overturns_the_victim_and_every_cited_query_runs_again() {
    let desk = Desk::new();
    desk.ok("init");
    let artifact = desk.json("verify examples/incident/case.json --data examples/incident");
    assert_eq!(outcome(&artifact).as_str(), "overturned ledger dependency");
    assert_eq!(
        artifact["method"]["recheck"],
        json!("Key evidence was refuted.")
    );
    let of_questions = artifact["questions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|question| &question["evidence"]);
    for evidence in artifact["evidence"]
        .as_array()
        .unwrap()
        .iter()
        .chain(of_questions)
        .filter(|evidence| !evidence.is_null())
    {
        let again = desk.ok(&format!(
            "verify probe {} --data examples/incident",
            shell_words::quote(evidence["query"].as_str().unwrap())
        ));
        assert!(
            again.contains(evidence["excerpt"].as_str().unwrap()),
            "{evidence}"
        );
    }
    assert!(
        desk.ok("runs export latest --format html")
            .matches("<svg")
            .count()
            >= 4
    );
    desk.ok("runs export latest --output report.pdf");
}

#[test]
fn blame_follows_the_graph_and_an_unrelated_noisy_service_takes_none() {
    let desk = Desk::with_system(&[&SICK_DB[..], &["batch cpu", "batch latency"]].concat());
    let right = desk.verified(&case("DB-service", json!({})), "");
    assert_eq!(outcome(&right).as_str(), "upheld db dependency");
    assert_eq!(right["method"]["recheck"], Value::Null);
    assert_eq!(right["confidence"], json!(0.59));
    for wrong in ["api", "search", "batch"] {
        assert_eq!(
            outcome(&desk.verified(&case(wrong, json!({})), "")),
            "overturned db dependency",
            "{wrong}"
        );
    }
}

#[test]
fn silence_clears_nobody_and_no_data_upholds_nothing() {
    let desk = Desk::with_system(&[]);
    assert_eq!(
        outcome(&desk.verified(&case("db", json!({})), "")),
        "- db dependency"
    );
    desk.write("logs.csv", logs("api", "call to db refused"));
    assert_eq!(
        outcome(&desk.verified(&case("api", json!({})), "")),
        "overturned db dependency"
    );
    let nothing = Desk::new().verified(
        &case(
            "db",
            json!({
                "trace": ["db cpu is 99"],
                "assertions": [{"text": "db is busy", "evidence": [{"excerpt": "db cpu 99"}]}],
            }),
        ),
        "",
    );
    assert_eq!(nothing["status"], json!("insufficient_context"));
    assert_eq!(nothing["relation"], Value::Null);
    assert_eq!(nothing["evidence"], json!([]));
    assert!(
        nothing["questions"]
            .as_array()
            .unwrap()
            .iter()
            .all(|question| question["state"] == "unknown" && question["missing"].is_string())
    );
}

#[test]
fn the_same_category_with_another_mechanism_is_a_revision() {
    let desk = Desk::with_system(&SICK_DB);
    assert_eq!(
        outcome(&desk.verified(&case("db", json!({"mechanism": "CPU saturation"})), "")),
        "upheld db dependency"
    );
    assert_eq!(
        outcome(&desk.verified(&case("db", json!({"mechanism": "a memory leak"})), "")),
        "revised db dependency"
    );
}

#[test]
fn confidence_needs_two_layers_and_a_known_number_never_raises_it() {
    let desk = Desk::with_system(&SICK_DB);
    let confidence = |artifact: Value| artifact["confidence"].as_f64().unwrap();
    let known = desk.verified(&case("db", json!({})), "")["evidence"].take();
    assert_eq!(
        confidence(desk.verified(
            &case(
                "db",
                json!({
                    "confidence": 0.45,
                    "assertions": [{"text": "db is busy", "evidence": known}],
                })
            ),
            ""
        )),
        0.45
    );
    desk.write("logs.csv", logs("db", "checkpoint is far behind"));
    assert_eq!(confidence(desk.verified(&case("db", json!({})), "")), 0.75);
    assert_eq!(
        confidence(desk.verified(&case("db", json!({"gaps": ["no access to the code"]})), "")),
        0.6
    );
    desk.write(
        "changes.csv",
        format!(
            "time,service,description\n{},db,version 2\n",
            iso(START - 300)
        ),
    );
    assert_eq!(confidence(desk.verified(&case("db", json!({})), "")), 0.8);
}

#[test]
fn an_abnormal_comparison_day_is_a_false_alarm_and_a_real_fall_is_not() {
    for (today, expected) in [(100, "revised - false_alarm"), (30, "- api dependency")] {
        let desk = Desk::new();
        let row = |(day, minute): (i64, i64)| {
            let orders = match day {
                0 if minute >= 0 => today,
                1 => 300,
                3 => 102,
                _ => 100,
            };
            let time = iso(START - day * 86_400 + minute * 60);
            format!("{time},web,orders,{orders}\n")
        };
        desk.write(
            "metrics.csv",
            "time,service,metric,value\n".to_owned()
                + &(0..4)
                    .flat_map(|day| (-20..10).map(move |minute| (day, minute)))
                    .map(row)
                    .collect::<String>(),
        );
        let mut case = case("api", json!({}));
        case["alert"]["signal"] = "orders".into();
        assert_eq!(outcome(&desk.verified(&case, "")), expected);
    }
}

#[test]
fn at_a_gateway_an_unresolved_name_or_an_empty_query_is_unknown_and_revises_nothing() {
    let desk = Desk::with_system(&["web latency"]);
    desk.write("logs.csv", logs("web", "502 from upstream"));
    desk.write("dependencies.csv", "caller,callee\nweb,api\nweb,legacy\n");
    for (backend, missing) in [("orders-v2", "resolves"), ("legacy", "empty result")] {
        let mut case = case(backend, json!({}));
        case["alert"]["text"] = "502 at the gateway".into();
        let artifact = desk.verified(&case, "");
        assert_eq!(outcome(&artifact), format!("- {backend} dependency"));
        assert!(
            question(&artifact, "failed to reach")["missing"]
                .as_str()
                .unwrap()
                .contains(missing)
        );
    }
}

#[test]
fn no_fault_never_stands_under_a_faults_category() {
    let case = case(
        "api",
        json!({"summary": "No actual fault in api; no action needed.", "category": "application"}),
    );
    assert_eq!(
        outcome(&Desk::with_system(&[]).verified(&case, "")),
        "revised - false_alarm"
    );
    assert_eq!(outcome(&Desk::new().verified(&case, "")), "- api unknown");
    assert_eq!(
        Desk::with_system(&SICK_DB).verified(&case, "")["object"],
        "db"
    );
}

#[test]
fn one_host_is_told_from_the_whole_and_an_error_is_found_in_the_code() {
    let desk = Desk::with_system(&[]);
    desk.write(
        "logs.csv",
        logs("api", "cannot price basket 17")
            .replace("h0,ERROR,cannot price basket 17", "h0,INFO,served"),
    );
    std::fs::create_dir(desk.path("code")).unwrap();
    desk.write(
        "code/price.py",
        "\nraise Error(f'cannot price basket {id}')\n",
    );
    let artifact = desk.verified(&case("api", json!({})), "");
    assert_eq!(question(&artifact, "on one host")["state"], "confirmed");
    assert!(
        question(&artifact, "from the code")["evidence"]["excerpt"]
            .as_str()
            .unwrap()
            .starts_with("price.py:2:")
    );
}

#[test]
fn a_snapshot_as_a_spreadsheet_saves_it_gives_the_same_and_bad_input_is_named() {
    let desk = Desk::with_system(&SICK_DB);
    let case = case("api", json!({}));
    let clean = desk.verified(&case, "");
    desk.write(
        "metrics.csv",
        format!(
            "\u{feff}Export\r\n\r\n{}",
            metrics(&SICK_DB)
                .replace(',', ";")
                .replace('.', ",")
                .replace("time;service", "Time;SERVICE")
                .replace('\n', "\r\n")
        ),
    );
    assert_eq!(desk.verified(&case, ""), clean);
    desk.write("metrics.csv", "time,service,value\n2026-01-01,db,1\n");
    desk.fails(
        "verify case.json --data .",
        2,
        &["metrics.csv", "no column metric"],
    );
    desk.write("case.json", case.to_string().replace("dependency", "bug"));
    desk.fails("verify case.json", 2, &["\"bug\" is not one of"]);
}

#[test]
fn an_odd_comparison_day_hides_no_fault() {
    let desk = Desk::with_system(&SICK_DB);
    let days = [100, 300, 100, 102]
        .into_iter()
        .zip(0..)
        .map(|(orders, day)| format!("{},web,orders,{orders}\n", iso(START - day * 86_400 + 60)));
    desk.write("metrics.csv", metrics(&SICK_DB) + &days.collect::<String>());
    let mut case = case("db", json!({}));
    case["alert"]["signal"] = Value::Null;
    case["alert"]["text"] = "The ratio is off".into();
    assert_eq!(outcome(&desk.verified(&case, "")), "upheld db dependency");
}

#[test]
fn a_false_alarm_stands_only_when_the_alerts_own_signal_was_compared() {
    let desk = Desk::new();
    let case = case("web", json!({"category": "false_alarm"}));
    desk.write("logs.csv", logs("web", "").replace("ERROR,", "INFO,served"));
    desk.write(
        "spans.csv",
        format!(
            "time,service,trace_id,span_id,parent_id,operation,duration_ms\n{},web,t,s,,\
             get,30000\n",
            iso(START + 1)
        ),
    );
    assert_eq!(desk.verified(&case, "")["status"], "insufficient_context");
    assert_eq!(
        Desk::with_system(&[]).verified(&case, "")["relation"],
        "upheld"
    );
}

#[test]
fn a_baseline_that_was_recorded_days_before_is_used() {
    let desk = Desk::with_system(&SICK_DB);
    desk.write(
        "metrics.csv",
        metrics(&SICK_DB).replace(&iso(START - 60)[..10], &iso(START - 5 * 86_400)[..10]),
    );
    assert_eq!(
        outcome(&desk.verified(&case("api", json!({})), "")),
        "overturned db dependency"
    );
}

#[test]
fn two_unrelated_services_that_are_as_slow_move_no_blame() {
    let desk = Desk::with_system(&["db latency", "search latency"]);
    assert_eq!(
        outcome(&desk.verified(&case("api", json!({})), "")),
        "- api dependency"
    );
    desk.write("metrics.csv", metrics(&["search latency"]));
    assert_eq!(
        outcome(&desk.verified(&case("api", json!({})), "")),
        "overturned search dependency"
    );
}

#[test]
fn an_error_that_only_moved_from_another_service_takes_no_blame() {
    let desk = Desk::with_system(&[]);
    let case = case("api", json!({}));
    desk.write("logs.csv", logs("search", "no instance is free"));
    assert_eq!(desk.verified(&case, "")["object"], "search");
    let earlier = (1..=30).map(|minute| {
        format!(
            "{},batch,h0,ERROR,no instance is free\n",
            iso(START - 60 * minute)
        )
    });
    desk.write(
        "logs.csv",
        logs("search", "no instance is free") + &earlier.collect::<String>(),
    );
    assert_eq!(desk.verified(&case, "")["object"], "api");
}

#[test]
fn a_service_that_stops_taking_a_usual_step_is_found_without_any_error() {
    let desk = Desk::with_system(&[]);
    let request = |number: i64| {
        let line = |after: i64, text: &str| {
            format!("{},search,INFO,{text}\n", iso(START + 20 * number + after))
        };
        line(0, "looking up")
            + &if number < 0 && number % 3 != 0 {
                line(1, "found it")
            } else {
                String::new()
            }
    };
    desk.write(
        "logs.csv",
        "time,service,level,message\n".to_owned() + &(-30..30).map(request).collect::<String>(),
    );
    let artifact = desk.verified(&case("api", json!({})), "");
    assert_eq!(
        json!([artifact["object"], artifact["mechanism"]]),
        json!(["search", "interrupted"])
    );
}
