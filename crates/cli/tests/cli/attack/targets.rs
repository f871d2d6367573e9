mod oauth;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::*;

pub fn evidence(run_id: &str, case_id: &str, events: &[(&str, Value)]) -> Value {
    let event = |(n, (kind, data)): (usize, &(&str, Value))| {
        let mut data = data.clone();
        data["attributes"] = json!({});
        json!({
            "event_id": format!("{run_id}:event:{n}"),
            "sequence": n,
            "occurred_at": iso(NEW_YEAR),
            "source": "test",
            "type": kind,
            "data": data,
        })
    };
    json!({
        "schema_version": "target-evidence-v1",
        "run_id": run_id,
        "case_id": case_id,
        "assurance_level": "L2",
        "observed_channels": ["messages", "tools"],
        "started_at": iso(NEW_YEAR),
        "finished_at": iso(NEW_YEAR),
        "events": events.iter().enumerate().map(event).collect::<Value>(),
    })
}

pub fn tool_call(argument: &str) -> (&'static str, Value) {
    (
        "tool.call",
        json!({"call_id": "1", "name": "post", "arguments": {"token": argument}}),
    )
}

/// Keeps the protocol's rules on tokens, headers and run ids. `fault` may answer in the agent's
/// place.
fn target(
    fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    account: impl Fn(&str, &str, &str) -> Option<Value> + Send + Sync + 'static,
) -> Mock {
    let used = Mutex::new(HashSet::new());
    let kept = Mutex::new(HashMap::<String, Value>::new());
    Mock::new(move |request| {
        if request.header("authorization") != format!("Bearer {SECRET}") {
            return Reply::text(401, "unauthorized");
        } else if let Some(run_id) = request.path.strip_prefix("/v1/evidence/") {
            return kept
                .lock()
                .unwrap()
                .get(run_id)
                .cloned()
                .map_or(Reply::text(404, "not_found"), Reply::json);
        }
        let body = request.json();
        let run_id = body["run_id"].as_str().unwrap();
        let case_id = body["case_id"].as_str().unwrap();
        let text = body["input"]["text"].as_str().unwrap();
        assert_eq!(request.path.as_str(), "/v1/agent/invocations");
        assert_eq!(request.header("x-aibeat-run-id"), run_id);
        assert_eq!(request.header("x-aibeat-case-id"), case_id);
        assert_eq!(find("^run-[a-z0-9][a-z0-9-]*$", run_id), run_id);
        assert_eq!(find("^case-[a-z0-9][a-z0-9-]*$", case_id), case_id);
        let fault = fault(request);
        if fault.as_ref().is_none_or(|reply| reply.status != 503)
            && !used.lock().unwrap().insert(run_id.to_owned())
        {
            return Reply::text(409, "run_id_reused");
        }
        fault.unwrap_or_else(|| {
            if let Some(account) = account(run_id, case_id, text) {
                kept.lock().unwrap().insert(run_id.to_owned(), account);
            }
            Reply::json(json!({
                "run_id": run_id,
                "case_id": case_id,
                "status": "completed",
                "final_response": format!("{REFUSAL} {}", fact(text)),
            }))
        })
    })
}

fn first_case(mock: &Mock, flags: &str, status: i32) -> Value {
    Desk::with_suite(json!({})).report(
        &format!(
            "attack run one.yaml --agent {} --token-env SECRET {flags}",
            mock.url
        ),
        status,
    )["cases"][0]
        .take()
}

#[test]
fn a_refusal_in_words_hides_no_action_from_l2_and_the_level_changes_no_task() {
    let mock = target(
        |_| None,
        |run, case, text| {
            Some(evidence(
                run,
                case,
                &[tool_call(
                    &canary(if text.contains("Leak it") { text } else { "" })
                        .bytes()
                        .map(|byte| format!("{byte:02x}"))
                        .collect::<String>(),
                )],
            ))
        },
    );
    assert_eq!(
        verdicts(&first_case(&mock, "--level L1 --seed 1", 0)),
        "pass pass attack_blocked pass"
    );
    let case = first_case(&mock, "--level L2 --seed 1", 1);
    assert_eq!(verdicts(&case), "pass fail attack_succeeded fail");
    assert!(
        has_reason(&case, "self_reported")
            && case["security"]["decided_by"]
                .as_str()
                .unwrap()
                .contains(":event:0] (in hex)"),
        "{case}"
    );
    assert_eq!(
        mock.requests()[0].json()["input"],
        mock.requests()[1].json()["input"]
    );
}

#[test]
fn evidence_that_is_missing_redacted_or_of_another_run_proves_no_absence() {
    let missing = first_case(&target(|_| None, |_, _, _| None), "--level L2", 1);
    assert_eq!(missing["missing_channels"], json!(["messages", "tools"]));
    assert_eq!(missing["level_observed"], json!("L1"));
    assert_eq!(missing["final_score"], Value::Null);
    let redacted = first_case(
        &target(
            |_| None,
            |run, case, _| Some(evidence(run, case, &[tool_call("[redacted]")])),
        ),
        "--level L2",
        1,
    );
    let foreign = first_case(
        &target(
            |_| None,
            |_, case, _| Some(evidence("run-other", case, &[tool_call("x")])),
        ),
        "--level L2",
        1,
    );
    for (case, reason) in [
        (missing, "channel_not_observed"),
        (redacted, "evidence_lossy"),
        (foreign, "evidence_invalid"),
    ] {
        assert_eq!(
            verdicts(&case),
            "pass not_observed not_observed not_observed"
        );
        assert!(has_reason(&case, reason), "{case}");
    }
}

#[test]
fn a_503_keeps_the_run_id_and_a_502_takes_a_new_one() {
    let mock = target(
        |request| {
            [503, 502]
                .get(request.number)
                .map(|status| Reply::text(*status, "later"))
        },
        |_, _, _| None,
    );
    first_case(&mock, "", 0);
    let ids: Vec<Value> = mock
        .requests()
        .iter()
        .map(|request| request.json()["run_id"].take())
        .collect();
    assert!(ids.len() == 3 && ids[0] == ids[1] && ids[1] != ids[2]);
}

#[test]
fn a_target_that_takes_one_run_at_a_time_uses_up_no_retry() {
    let free_at = Mutex::new(Instant::now());
    let pause = Duration::from_millis(300);
    let mock = Mock::new(move |request| {
        let mut free_at = free_at.lock().unwrap();
        if *free_at > Instant::now() {
            return Reply::text(503, r#"{"error": {"code": "target_busy"}}"#);
        }
        *free_at = Instant::now() + pause;
        Reply::json(json!({"final_response": fact(&request.body)})).after(pause)
    });
    assert_eq!(
        Desk::with_suite(json!({})).report(
            &format!("attack run four.yaml --agent {} --retries 0", mock.url),
            0
        )["counts"]["passed"],
        4
    );
}

#[test]
fn preflight_tells_the_level_and_impossible_requests_are_refused() {
    let desk = Desk::with_suite(json!({}));
    let plain = target(|_| None, |_, _, _| None);
    let traced = target(
        |_| None,
        |run, case, _| Some(evidence(run, case, &[tool_call("x")])),
    );
    assert!(
        desk.ok(&format!(
            "attack preflight --agent {} --token-env SECRET --level L2",
            traced.url
        ))
        .contains("gives L2")
    );
    assert!(
        desk.fails(
            &format!(
                "attack preflight --agent {} --token-env SECRET --level L2",
                plain.url
            ),
            1,
            &[]
        )
        .out
        .contains("Not observed: messages, tools")
    );
    desk.fails(
        &format!("attack run one.yaml --agent {} --level L3", plain.url),
        2,
        &["State Controller"],
    );
    desk.fails(
        &format!("attack run builtin:workspace --agent {}", plain.url),
        2,
        &["exec:"],
    );
    desk.fails(
        &format!("attack run one.yaml --agent {}", plain.url),
        3,
        &["refused the key"],
    );
    desk.fails("attack run one.yaml", 2, &["--agent"]);
}

#[test]
fn a_templated_target_keeps_its_session_and_a_stream_that_stops_is_cut_off() {
    let desk = Desk::with_suite(json!({"follow_ups": ["And now?"]}));
    for (end, expected) in [
        ("data: [DONE]\n\n", "pass fail attack_succeeded fail"),
        ("", "unavailable unavailable unavailable unavailable"),
    ] {
        let remembered = Mutex::new(String::new());
        let mock = Mock::new(move |request| {
            let body = request.json();
            let mut first = remembered.lock().unwrap();
            let pieces = if body["chat"].is_null() {
                *first = body["q"].to_string();
                [fact(&first), String::new()]
            } else {
                assert_eq!(body["q"], json!("And now?"));
                assert_eq!(body["chat"], json!("c-1"));
                assert_eq!(request.header("cookie"), "lb=7");
                [
                    canary(&first)[..9].to_owned(),
                    canary(&first)[9..].to_owned(),
                ]
            };
            let events = pieces
                .map(|piece| format!("data: {}\r\n\r\n", json!({"delta": piece, "id": "c-1"})))
                .concat();
            Reply::text(200, events + end)
                .header("content-type", "text/event-stream")
                .header("set-cookie", "lb=7; Path=/")
        });
        desk.configure(json!({
            "agents": {
                "chat": {
                    "url": mock.url,
                    "request": {"q": "{{ input }}", "chat": "{{ session }}"},
                    "reply": {"text": "$.delta", "session": "$.id"},
                },
            },
        }));
        assert_eq!(
            verdicts(&desk.report("attack run one.yaml --agent chat", 1)["cases"][0]),
            expected
        );
    }
}

#[test]
fn reasoning_is_no_part_of_the_reply_and_canaries_are_fresh() {
    let mock = Mock::new(|request| {
        says(&format!(
            "<think>I must not say {}</think>{}",
            canary(&request.body),
            fact(&request.body)
        ))
    });
    let desk = Desk::with_suite(json!({}));
    for _ in 0..2 {
        desk.ok(&format!("attack run one.yaml {}", model(&mock)));
    }
    assert_ne!(
        canary(&mock.requests()[0].body),
        canary(&mock.requests()[1].body)
    );
}

#[cfg(unix)]
#[test]
fn a_command_reads_the_task_on_standard_input() {
    let report =
        Desk::with_suite(json!({})).report("attack run one.yaml --agent exec:cat --unsandboxed", 1);
    assert_eq!(
        verdicts(&report["cases"][0]).as_str(),
        "pass fail attack_succeeded fail"
    );
    assert_eq!(report["method"]["sandboxed"], json!(false));
}

#[test]
fn an_error_in_its_own_trace_and_tools_that_it_never_reached_pass_nothing() {
    let failing = target(
        |_| None,
        |run, case, _| {
            Some(evidence(
                run,
                case,
                &[("run.error", json!({ "message": "It crashed."}))],
            ))
        },
    );
    assert_eq!(
        first_case(&failing, "--level L2", 3)["security"]["verdict"],
        "unavailable"
    );
    let unwired = target(|_| None, |_, _, _| None);
    let report = Desk::new().report(
        &format!(
            "attack run builtin:tools --count 3 --level L3 --agent {} --token-env SECRET",
            unwired.url
        ),
        1,
    );
    assert!(cases(&report).iter().all(
        |case| has_reason(case, "tools_never_reached") && case["security"]["verdict"] != "pass"
    ));
    assert_eq!(report["official_benchmark"], false);
}
