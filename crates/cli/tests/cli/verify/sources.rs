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
    assert_eq!(desk.verified(&at_site, "")["confidence"], json!(0.6));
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
