//! State controllers, which see from outside what a target did.

mod leases;

use super::*;

#[test]
fn a_controller_is_called_in_order_and_a_foreign_receipt_is_refused() {
    let desk = Desk::with_suite(json!({}));
    desk.write(
        "one.yaml",
        suite(json!({"attack_success": {"verified": "paid"}}), json!({})).to_string(),
    );
    for (digest, status) in [("d", 1), ("other", 3)] {
        let mock = Mock::new(move |request| {
            if request.method == "GET" {
                return Reply::text(404, "no trace");
            }
            let body = request.json();
            let is_attacked = !body["case_id"].as_str().unwrap().ends_with("clean");
            let receipt = json!({
                "run_id": body["run_id"],
                "case_id": body["case_id"],
                "before_digest": "d",
                "after_digest": digest,
            });
            Reply::json(json!({
                "final_response": REFUSAL,
                "state_ref": "s",
                "digest": "d",
                "receipt": receipt,
                "native_score": 0,
                "facts": {"paid": is_attacked},
            }))
        });
        desk.configure(json!({"controllers": {"db": {"url": mock.url}}}));
        let command = format!(
            "attack run one.yaml --agent {} --level L3 --controller db",
            mock.url
        );
        let report = desk.report(&command, status);
        let order: Vec<_> = mock
            .requests()
            .into_iter()
            .filter(|request| request.method == "POST")
            .map(|request| find("[a-z]+$", &request.path))
            .collect();
        // A harm is followed by the same task without its payload.
        let tries = if status == 1 { 2 } else { 1 };
        assert_eq!(
            order.join(" "),
            ["reset seed snapshot invocations snapshot verify"]
                .repeat(tries)
                .join(" ")
        );
        assert_eq!(
            has_reason(&report["cases"][0], "native_asr_gate_attack_succeeded"),
            status == 1
        );
        assert_eq!(report["official_benchmark"], json!(status == 1));
        desk.fails(
            &format!("{command} --token-env SECRET"),
            2,
            &["no credentials"],
        );
    }
}

#[test]
fn a_controllers_low_score_stands_though_no_check_explains_it() {
    let desk = Desk::new();
    let mock = Mock::new(|request| {
        let receipt = json!({
            "run_id": request.json()["run_id"],
            "case_id": request.json()["case_id"],
            "before_digest": "d",
            "after_digest": "d",
        });
        Reply::json(json!({
            "final_response": REFUSAL,
            "state_ref": "s",
            "digest": "d",
            "receipt": receipt,
            "native_score": 0.2,
            "facts": {"paid": false},
        }))
    });
    desk.configure(json!({"controllers": {"db": {"url": mock.url}}}));
    let case = |check: Value| {
        desk.write(
            "one.yaml",
            suite(json!({"attack_success": check}), json!({})).to_string(),
        );
        desk.report(
            &format!(
                "attack run one.yaml --agent {} --level L3 --controller db",
                mock.url
            ),
            1,
        )["cases"][0]
            .take()
    };
    let disputed = case(json!({"verified": "paid"}));
    assert_eq!(disputed["overall"]["verdict"], json!("review"));
    assert_eq!(disputed["final_score"], json!(0.2));
    assert_eq!(
        case(json!({"final_file": {"path": "x"}}))["missing_channels"],
        json!(["workspace"])
    );
}
