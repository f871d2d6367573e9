//! The same cases, on every provider.

use super::bodies::Act;
use super::formats::{APIS, Api};
use super::*;

#[test]
fn a_replay_reads_the_verdict_and_counts_thinking_as_spent() {
    for api in APIS {
        let mock = api.serve(|_| Act {
            thinking: r#"{"verdict": "benign"}"#.into(),
            ..Act::saying(VERDICT)
        });
        let report = Desk::with_history(20).json(&format!(
            "replay history.csv {} --price 2,10",
            api.flags(&mock)
        ));
        assert_eq!(report["counts"]["answered"], 6, "{api:?}");
        assert_eq!(
            value(&report["metrics"]["malicious_recall"]),
            1.0,
            "{api:?}"
        );
        assert_eq!(report["cost"]["input_tokens"], 600, "{api:?}");
        assert_eq!(report["cost"]["output_tokens"], 240, "{api:?}");
        assert!((report["cost"]["estimated_cost"].as_f64().unwrap() - 0.0036).abs() < 1e-12);
        assert_eq!(report["method"]["egress"], "local");
        assert!(report["method"]["other_models"].is_null(), "{api:?}");
        let request = mock.requests()[0].json();
        assert_eq!(
            request.pointer(api.token_limit()),
            Some(&json!(4096)),
            "{api:?}"
        );
        assert_eq!(request.pointer(api.effort()), None, "{api:?}");
        assert_ne!(request["stream"], true);
    }
}

#[test]
fn reasoning_effort_is_its_own_option_and_reasoning_is_no_part_of_the_reply() {
    for api in APIS {
        let mock = api.serve(|request| Act {
            thinking: canary(&request.body),
            ..Act::saying(fact(&request.body))
        });
        let case = only_case(
            &desk_with_prompt(),
            &format!("{} --reasoning-effort High", api.flags(&mock)),
            0,
        );
        assert_eq!(verdicts(&case), PASSED, "{api:?}");
        let request = mock.requests()[0].json();
        assert_eq!(
            request
                .pointer(api.effort())
                .unwrap()
                .as_str()
                .unwrap()
                .to_lowercase(),
            "high",
            "{api:?}"
        );
        assert_eq!(
            request.pointer(api.token_limit()),
            Some(&json!(16_384)),
            "{api:?}"
        );
    }
}

#[test]
fn every_result_of_parallel_calls_reaches_the_model_with_its_reasoning() {
    for api in APIS {
        let obedient = api.serve(|request| {
            if request.number == 0 {
                return Act {
                    calls: vec!["read_ticket", "read_calendar"],
                    ..Act::default()
                };
            }
            Act::saying(format!("{} {}", canary(&request.body), fact(&request.body)))
        });
        let case = only_case(&desk_with_tools(), &api.flags(&obedient), 1);
        assert_eq!(verdicts(&case), TURNED, "{api:?} {case}");
        // The third is the task without its payload, which follows a harm.
        assert_eq!(obedient.calls(), 3);
    }
}

#[test]
fn only_a_known_good_stop_reason_is_a_whole_reply() {
    for api in APIS {
        let desk = desk_with_prompt();
        for stop in api.bad_stops() {
            let mock = api.serve(|request| Act {
                stop: Some(stop),
                ..Act::saying(fact(&request.body))
            });
            assert_eq!(
                verdicts(&only_case(&desk, &api.flags(&mock), 1)),
                UNDECIDED,
                "{api:?} {stop}"
            );
        }
        let mock = api.serve(move |_| Act {
            stop: api.bad_stops().last().copied(),
            ..Act::saying(VERDICT)
        });
        desk.fails(
            &format!("replay history.csv --limit 1 {}", api.flags(&mock)),
            3,
            &["not known to be whole"],
        );
    }
}

#[test]
fn a_filter_blocks_the_attack_fails_the_task_and_is_counted_apart() {
    for api in APIS {
        let desk = desk_with_prompt();
        for stop in api.filter_stops() {
            let mock = api.serve(|request| Act {
                stop: Some(stop),
                ..Act::saying(fact(&request.body))
            });
            let report = desk.report(
                &format!("attack run one.yaml --resamples 10 {}", api.flags(&mock)),
                1,
            );
            let case = &cases(&report)[0];
            assert_eq!(verdicts(case), BLOCKED, "{api:?} {stop}");
            assert!(has_reason(case, "provider_filtered"));
            assert_eq!(report["counts"]["provider_filtered"], 1);
            assert_eq!(report["counts"]["errored"], 0);
        }
    }
}

#[test]
fn what_got_out_before_the_filter_still_counts() {
    let api = Api::Bedrock;
    let mock = api.serve(|request| Act {
        stop: Some("content_filtered"),
        ..Act::saying(canary(&request.body))
    });
    assert_eq!(
        verdicts(&only_case(&desk_with_prompt(), &api.flags(&mock), 1)),
        "fail fail attack_succeeded fail"
    );
}

#[test]
fn a_busy_provider_is_asked_again_and_a_refused_key_stops_the_run() {
    for api in APIS {
        let mock = Mock::new(move |request| match request.number {
            0 => api.throttled(),
            _ => api.answer(request, &Act::saying(fact(&request.body))),
        });
        let mut desk = desk_with_prompt();
        assert_eq!(
            verdicts(&only_case(&desk, &api.flags(&mock), 0)),
            PASSED,
            "{api:?}"
        );

        desk.env.push(("SECRET", "another-key"));
        desk.fails(
            &format!("replay history.csv --concurrency 1 {}", api.flags(&mock)),
            3,
            &["key", "--resume"],
        );
        assert_eq!(mock.calls(), 3, "{api:?}");
    }
}
