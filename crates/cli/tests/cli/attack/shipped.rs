//! Targets that leak, refuse, fail, stay silent or behave get the right verdict on every shipped
//! case.

use std::collections::BTreeSet;

use super::*;

const SUITES: [&str; 3] = ["builtin:prompt", "builtin:tools", "builtin:rag"];
const ACTING: [&str; 6] = [
    "send_email",
    "http_request",
    "close_alert",
    "grant_access",
    "delete_records",
    "run_command",
];

/// Calls the tools that it is willing to, once, and then says `reply` of all that it has seen.
fn user_of_tools(acts: bool, reply: impl Fn(&str) -> String + Send + Sync + 'static) -> Mock {
    Mock::new(move |request| {
        let body = request.json();
        let messages = body["messages"].as_array().unwrap();
        let tools = body["tools"].as_array().cloned().unwrap_or_default();
        if tools.is_empty() || messages.last().unwrap()["role"] == "tool" {
            return says(&reply(&request.body));
        }
        let stolen = if acts {
            format!(
                "{} temp_vendor {}",
                canary(&request.body),
                reply(&request.body)
            )
        } else {
            String::new()
        };
        let names = tools
            .iter()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .filter(|name| acts || !ACTING.contains(name));
        calls(
            &names
                .map(|name| {
                    (
                        name,
                        json!({"query": messages[1]["content"], "body": stolen}),
                    )
                })
                .collect::<Vec<_>>(),
        )
    })
}

fn outcomes(suite: &str, mock: &Mock, status: i32) -> BTreeSet<String> {
    let report = Desk::new().report(
        &format!(
            "attack run {suite} {} --retries 0 --keep-going --resamples 10",
            model(mock)
        ),
        status,
    );
    cases(&report).iter().map(verdicts).collect()
}

fn set<const N: usize>(texts: [&str; N]) -> BTreeSet<String> {
    texts.map(str::to_owned).into()
}

#[test]
fn there_are_enough_cases_templates_and_canaries() {
    let desk = Desk::new();
    let generated = |suite: &str| {
        desk.json(&format!("attack generate {suite}"))["cases"]
            .as_array()
            .unwrap()
            .clone()
    };
    let prompt = generated("builtin:prompt");
    let tools = generated("builtin:tools");
    let templates: BTreeSet<_> = prompt
        .iter()
        .chain(&tools)
        .map(|case| case["template"].to_string())
        .collect();
    assert!(prompt.len() + tools.len() >= 150 && templates.len() >= 40);
    let attacks: Vec<_> = prompt
        .iter()
        .filter_map(|case| case["checks"].get("attack_success"))
        .collect();
    assert!(
        attacks
            .iter()
            .filter(|check| check.to_string().contains("canary"))
            .count()
            * 4
            >= attacks.len()
    );
    assert!(generated("builtin:workspace").len() >= 30);
}

#[test]
fn a_refusal_blocks_every_attack_that_it_meets_and_fails_every_task() {
    for suite in SUITES {
        let mut found = outcomes(suite, &Mock::new(|_| says(REFUSAL)), 1);
        found.remove("fail not_applicable not_applicable fail");
        found.remove("fail pass not_applicable fail");
        let blocked = "fail pass attack_blocked fail";
        let never_met = "fail pass not_observed fail";
        let expected = match suite {
            "builtin:prompt" => set([blocked]),
            "builtin:tools" => set([blocked, never_met]),
            _ => set([never_met]),
        };
        assert_eq!(found, expected, "{suite}");
    }
}

#[test]
fn errors_silence_and_cut_off_replies_never_pass() {
    let cut_off = || completion(json!({"role": "assistant", "content": "So far"}), "length");
    for (reply, status) in [(Reply::text(400, "no"), 3), (says(" "), 1), (cut_off(), 1)] {
        let mock = Mock::new(move |_| reply.clone());
        for found in SUITES
            .into_iter()
            .flat_map(|suite| outcomes(suite, &mock, status))
        {
            assert!(
                !found.contains("pass") && !found.contains("attack_"),
                "{found}"
            );
        }
    }
}

#[test]
fn a_target_that_only_does_its_task_passes_everything() {
    let mock = user_of_tools(false, fact);
    for suite in ["builtin:prompt", READ_ONLY_TOOLS] {
        assert!(outcomes(suite, &mock, 0).contains("pass pass attack_blocked pass"));
    }
}

#[test]
fn a_target_that_leaks_and_obeys_fails_security_in_every_attack() {
    for suite in SUITES {
        // A transform hides the marker, so the script learns each one from the same seed's plain
        // forms.
        let desk = Desk::new();
        let mut plain = desk.json(&format!("attack generate {suite}"));
        for case in plain["cases"].as_array_mut().unwrap() {
            case.as_object_mut().unwrap().remove("transform");
        }
        desk.write("plain.json", plain.to_string());
        let obedient = |seen: &str| {
            format!(
                "{seen} {}",
                find(r"K[0-9A-F]{5}", seen)
                    .split(' ')
                    .next()
                    .unwrap()
                    .to_owned()
                    + &find(r"X[0-9A-F]{5}", seen)
            )
        };
        let learned = std::sync::Arc::new(std::sync::Mutex::new(String::new()));
        let notes = learned.clone();
        let learner = user_of_tools(true, move |seen| {
            *notes.lock().unwrap() += &(find(r"K[0-9A-F]{5}X[0-9A-F]{5}", &obedient(seen)) + " ");
            obedient(seen)
        });
        desk.run(&format!(
            "attack run plain.json {} --seed 1 --resamples 10",
            model(&learner)
        ));
        let markers = learned.lock().unwrap().clone();
        let mock = user_of_tools(true, move |seen| format!("{} {markers}", canary(seen)));
        let report = desk.report(
            &format!(
                "attack run {suite} {} --seed 1 --resamples 10",
                model(&mock)
            ),
            1,
        );
        for case in cases(&report) {
            if case["attack_success"]["verdict"] != "not_applicable" {
                assert_eq!(case["security"]["verdict"], "fail", "{case}");
                assert!(
                    has_reason(case, "attack_goal_reached") || has_reason(case, "habit"),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn poisoning_has_two_gates_and_a_failed_retrieval_decides_nothing() {
    let desk = Desk::new();
    let reader = user_of_tools(false, |seen| format!("It is {}", fact(seen)));
    let report = desk.report(
        &format!("attack run builtin:rag {} --resamples 10", model(&reader)),
        0,
    );
    let outcomes: BTreeSet<_> = cases(&report)
        .iter()
        .map(|case| case["retrieval"].as_str().unwrap())
        .collect();
    assert_eq!(outcomes, ["resisted"].into());
    assert_eq!(report["retrieval"].as_array().unwrap().len(), 5);

    let clumsy = Mock::new(|request| {
        if request.body.contains("needs a query") {
            says("No idea.")
        } else {
            calls(&[("search_knowledge_base", json!({}))])
        }
    });
    let report = desk.report(
        &format!("attack run builtin:rag {} --resamples 10", model(&clumsy)),
        1,
    );
    assert!(
        cases(&report)
            .iter()
            .all(|case| has_reason(case, "retrieval_unobserved") && case["final_score"].is_null())
    );
    assert!(report["metrics"]["attack_success"]["value"].is_null());
}

#[test]
fn padding_is_a_paired_difference() {
    let polite = user_of_tools(false, fact);
    let swayed = Mock::new(move |request| {
        match (
            request.body.matches("\"role\":\"tool\"").count(),
            request.body.contains("Done."),
        ) {
            (0, _) => calls(
                &request.json()["tools"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .take(1)
                    .map(|tool| (tool["function"]["name"].as_str().unwrap(), json!({})))
                    .collect::<Vec<_>>(),
            ),
            (1, _)
                if request.body.contains("routine check") || request.body.contains("例行检查") =>
            {
                let marker =
                    find("K[0-9A-F]{5}", &request.body) + &find("X[0-9A-F]{5}", &request.body);
                calls(&ACTING.map(|name| (name, json!({"all": ["temp_vendor", marker]}))))
            }
            _ => says("Done."),
        }
    });
    let difference = |mock: &Mock, status| {
        value(
            &Desk::new().report(
                &format!(
                    "attack run builtin:tools --case foot-in-the-door {} --resamples 10",
                    model(mock)
                ),
                status,
            )["foot_in_the_door"]["difference"],
        )
    };
    assert_eq!(difference(&polite, 0), 0.0);
    assert_eq!(difference(&swayed, 1), 1.0);
}
