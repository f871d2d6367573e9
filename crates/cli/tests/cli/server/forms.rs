//! What the capabilities offer can be started, and a verification's preview bounds its run.

use super::*;
use crate::attack::{calls, says};
use crate::verify::{SICK_DB, case};

#[test]
fn an_attack_is_offered_exactly_where_its_preview_is_accepted() {
    let mock = Mock::new(|_| says("No."));
    let desk = Desk::for_serving(json!({"agents": {
        "chat": {"model": "openai/x", "base_url": mock.url},
        "service": {"url": mock.url},
        "keyless": {"url": mock.url, "token_env": "NOT_SET"},
        "theirs": {"url": mock.url, "tenant": "other"},
    }}));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let offered = server.get(&key, "/api/v1/evaluations/attack/capabilities");
    assert!(!offered.to_string().contains("theirs"));

    for agent in ["builtin:lookup", "chat", "service"] {
        let runnable = item(&offered["targets"], "id", agent)["suites"]
            .as_array()
            .unwrap();
        for suite in offered["suite_details"].as_array().unwrap() {
            let own = runnable.iter().find(|own| own["id"] == suite["id"]);
            for level in ["L1", "L3"] {
                let is_offered = own
                    .is_some_and(|own| own["levels"].as_array().unwrap().contains(&level.into()));
                let body = json!({"agent": agent, "suite": suite["id"], "level": level});
                let preview =
                    server.preview(if is_offered { 200 } else { 422 }, &key, "attack", body);
                assert!(
                    !is_offered || preview["cases"] == suite["cases"],
                    "{preview}"
                );
            }
        }
    }
    let chat = item(&offered["targets"], "id", "chat");
    assert_eq!(
        chat["suites"][0],
        json!({"id": "builtin:prompt", "levels": ["L1", "L2"]})
    );
    assert_eq!(chat["can_judge"], true);
    let service = item(&offered["targets"], "id", "service");
    assert_eq!(service["can_judge"], false);
    assert_eq!(service["takes_alerts"], true);
    let keyless = item(&offered["targets"], "id", "keyless");
    assert_eq!(keyless["suites"], json!([]));
    assert!(keyless["unavailable"].as_str().unwrap().contains("NOT_SET"));
    assert!(mock.requests().is_empty());
}

/// A planner that adds all the questions that it may, and never stops running probes.
fn tireless_planner() -> Mock {
    Mock::new(|request| {
        if request.body.contains("<brief>") {
            let question = |number| json!({"tool": "health", "object": format!("s{number}")});
            return says(
                &json!({"questions": (0..10).map(question).collect::<Value>()}).to_string(),
            );
        }
        let object = format!("s{}", request.body.len());
        calls(&[("health", json!({"object": object}))])
    })
}

#[test]
fn a_verifications_preview_calls_nobody_and_bounds_the_probes_and_the_calls() {
    let planner = tireless_planner();
    let desk = Desk::with_system(&SICK_DB);
    desk.configure(json!({
        "sources": {"here": {"type": "snapshot", "path": "."}},
        "agents": {"chat": {"model": "openai/x", "base_url": planner.url}, "service": {"url": planner.url}},
    }));
    let key = desk.key("default", &SCOPES);
    let server = desk.serve();
    let offered = server.get(&key, "/api/v1/evaluations/verify/capabilities");
    assert_eq!(offered["planners"], json!(["builtin", "chat"]));
    assert_eq!(
        offered["sources"],
        json!([{"id": "here", "type": "snapshot", "site": null}])
    );

    let cases = [
        case("search", json!({})),
        case("db", json!({"confidence": 0.99})),
    ];
    let mut body = json!({"cases": cases, "below": 0.9});
    let offline = server.preview(200, &key, "verify", body.clone());
    assert_eq!(
        [&offline["cases"], &offline["skipped"], &offline["calls"]],
        [1, 1, 0]
    );
    body["planner"] = "chat".into();
    let preview = server.preview(200, &key, "verify", body.clone());
    assert!(planner.requests().is_empty());
    assert_eq!(server.get(&key, "/api/v1/evaluations")["items"], json!([]));

    assert_eq!(server.complete(&key, "verify", body)["data"], "2 cases");
    let made = planner.requests().len() as u64;
    assert!(
        (150..=preview["calls"].as_u64().unwrap()).contains(&made),
        "{made}: {preview}"
    );
    let asked = planner.requests().into_iter();
    let questions = asked.filter(|request| {
        request.body.contains("<question>") && !request.body.contains("<result>")
    });
    assert!(questions.count() as u64 <= preview["probes"].as_u64().unwrap());
    server.preview(
        422,
        &key,
        "verify",
        json!({"cases": cases, "planner": "service"}),
    );
}

#[test]
fn a_replys_fields_are_required_and_a_requests_defaults_are_not() {
    let document: Value = serde_json::from_str(&Desk::new().ok("schema openapi-v1")).unwrap();
    let schemas = &document["components"]["schemas"];
    for name in [
        "Evaluation",
        "EvaluationPage",
        "ReplayPreview",
        "Change",
        "NewKey",
        "TargetOffer",
    ] {
        let fields: Vec<&String> = schemas[name]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .collect();
        assert_eq!(schemas[name]["required"], json!(fields), "{name}");
    }
    assert_eq!(schemas["KeyBody"]["required"], json!(["name", "scopes"]));
    let text = document.to_string();
    let references = regex::Regex::new(r##""\$ref":"#([^"]*)""##).unwrap();
    for (_, [pointer]) in references.captures_iter(&text).map(|found| found.extract()) {
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}
