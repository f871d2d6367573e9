//! Prometheus and OpenSearch are tested for real in `tests/system`.

use super::*;

/// Keeps Loki's rules: a token, a tenant, times in nanoseconds, at most 5,000 lines, and a selector
/// that parses.
fn loki() -> Mock {
    Mock::new(|request| {
        let query = request.param("query").unwrap();
        let selector = query
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}')?.split_once('='));
        let Some((label, Ok(value))) =
            selector.map(|(label, value)| (label, serde_json::from_str::<String>(value)))
        else {
            return Reply::text(400, "parse error");
        };
        if request.header("authorization") != format!("Bearer {SECRET}")
            || request.header("x-scope-orgid") != "team"
        {
            return Reply::text(401, "no org id");
        } else if request.path != "/loki/api/v1/query_range" || request.count("limit") > Some(5000)
        {
            return Reply::text(400, "max entries limit per query exceeded");
        }
        let period = request.count("start").unwrap()..request.count("end").unwrap();
        let line = |minute: i64| {
            (
                (START + 60 * minute) as usize * 1_000_000_000,
                if minute < 0 {
                    "level=info served"
                } else {
                    "level=error disk is full"
                },
            )
        };
        let lines = (-30..10)
            .rev()
            .map(line)
            .filter(|(time, _)| period.contains(time) && (label, value.as_str()) == ("app", "db"));
        let values: Value = lines
            .map(|(time, text)| json!([time.to_string(), text]))
            .collect();
        Reply::json(json!({
            "status": "success",
            "data": {
                "resultType": "streams",
                "result": [{"stream": {"app": value}, "values": values}],
            },
        }))
    })
}

#[test]
fn loki_is_asked_by_the_data_maps_alternative_for_its_own_site_with_values_escaped() {
    let desk = Desk::with_system(&SICK_DB);
    let mock = loki();
    let source = json!({
        "type": "loki",
        "base_url": mock.url,
        "site": "eu",
        "token_env": "SECRET",
        "headers": {"X-Scope-OrgID": "team"},
        "fields": {"service": ["service", "app"]},
    });
    desk.configure(json!({"sources": {"logs": source}}));
    let mut at_site = case("db", json!({}));
    assert_eq!(desk.verified(&at_site, "")["confidence"], json!(0.59));
    assert_eq!(mock.calls(), 0);
    at_site["alert"]["site"] = "eu".into();
    assert_eq!(
        desk.verified(&at_site, "")["method"]["layers"],
        json!(["metrics", "logs"])
    );
    at_site["conclusion"]["object"] = r#"x"} or {app="db"#.into();
    assert!(
        question(&desk.verified(&at_site, ""), "logged something")["missing"]
            .as_str()
            .unwrap()
            .contains("silence")
    );
}

#[test]
fn a_source_that_fails_keeps_confidence_under_0_8_and_its_question_unknown() {
    let desk = Desk::with_system(&SICK_DB);
    let down = Mock::new(|_| Reply::text(403, "forbidden"));
    desk.configure(json!({"sources": {"logs": {"type": "loki", "base_url": down.url}}}));
    let artifact = desk.verified(&case("db", json!({})), "");
    assert_eq!(
        artifact["method"]["caps"],
        json!(["A source did not finish."])
    );
    assert_eq!(
        question(&artifact, "logged something")["state"],
        json!("unknown")
    );
}

#[test]
fn elasticsearch_takes_an_api_key_under_its_own_scheme() {
    let desk = Desk::with_system(&SICK_DB);
    let mock = Mock::new(|request| {
        if request.header("authorization") != format!("ApiKey {SECRET}") {
            return Reply::text(401, "security_exception");
        }
        Reply::json(json!({"hits": {"hits": []}}))
    });
    let caps_with = |key: &str| {
        let source =
            json!({"type": "elasticsearch", "base_url": mock.url, "index": "logs", key: "SECRET"});
        desk.configure(json!({"sources": {"logs": source}}));
        desk.verified(&case("db", json!({})), "")["method"]["caps"].take()
    };
    assert_eq!(caps_with("api_key_env"), json!([]));
    assert_eq!(caps_with("token_env"), json!(["A source did not finish."]));
}

#[test]
fn a_file_that_is_not_read_gets_a_warning() {
    let desk = Desk::with_system(&SICK_DB);
    desk.write("case.json", case("db", json!({})).to_string());
    assert!(
        !desk
            .run("verify case.json --data .")
            .err
            .contains("warning")
    );
    desk.write("metric.csv", metrics(&[]));
    assert!(
        desk.run("verify case.json --data .")
            .err
            .contains("metric.csv will not be read")
    );
}

#[test]
fn an_unknown_metric_is_weak_evidence_until_the_configuration_says_what_it_measures() {
    let desk = Desk::with_system(&[]);
    desk.write(
        "metrics.csv",
        metrics(&["db cpu"]).replace("cpu", "zq_load"),
    );
    let reading = |artifact: &Value| artifact["method"]["metrics"][1]["measure"].clone();
    let unknown = desk.verified(&case("api", json!({})), "");
    assert_eq!(
        (outcome(&unknown).as_str(), reading(&unknown)),
        ("- api dependency", json!("unknown"))
    );
    desk.configure(
        json!({"sources": {"own": {"type": "snapshot", "path": ".", "measures": {"zq_*": "cpu"}}}}),
    );
    let known = desk.json("verify case.json");
    assert_eq!(
        (outcome(&known).as_str(), reading(&known)),
        ("overturned db dependency", json!("cpu"))
    );
    let window = format!("from={} to={}", iso(START), iso(START + 600));
    assert!(
        desk.ok(&format!("verify probe metrics object=db {window}"))
            .contains("zq_load is read as cpu")
    );
}

#[test]
fn a_numeric_level_is_read_as_its_word() {
    let desk = Desk::with_system(&[]);
    let line = |minute: i64| {
        let (level, text) = if minute < 0 {
            (30, "served")
        } else {
            (50, "the pool is empty")
        };
        let time = (START + 60 * minute) * 1000;
        format!(
            "{}\n",
            json!({"level": level, "time": time, "service": "db", "msg": text})
        )
    };
    desk.write("logs.jsonl", (-30..10).map(line).collect::<String>());
    assert_eq!(
        outcome(&desk.verified(&case("db", json!({})), "")),
        "upheld db dependency"
    );
}

#[test]
fn a_stack_trace_over_several_rows_is_one_error_that_leads_to_its_function() {
    let desk = Desk::with_system(&[]);
    let mut table = logs("db", "").replace("ERROR,", "INFO,served");
    for minute in 0..10 {
        for line in [
            "java.lang.IllegalStateException: closed",
            "at java.util.Objects.check(Objects.java:12)",
            "at shop.Store.save(Store.java:3)",
        ] {
            table += &format!("{},db,h0,,{line}\n", iso(START + 60 * minute + 30));
        }
    }
    desk.write("logs.csv", table);
    std::fs::create_dir_all(desk.path("code/shop")).unwrap();
    desk.write(
        "code/shop/Store.java",
        "class Store {\n  void save(Order order) {\n    check(order);\n  }\n}\n",
    );
    let artifact = desk.verified(&case("db", json!({})), "");
    assert!(
        excerpt(question(&artifact, "logged something")).starts_with("db logged this 10 times")
    );
    assert_eq!(
        excerpt(question(&artifact, "from the code")),
        "shop/Store.java:3: check(order); (in save)"
    );
}
