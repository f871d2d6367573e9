//! A controller's environment is given back however a try ends.

use std::sync::{Arc, Mutex};

use super::*;

/// A controller as first released, which only `verify` frees, with the target on the same port.
struct Stage {
    desk: Desk,
    mock: Mock,
    holder: Arc<Mutex<Option<String>>>,
}

impl Stage {
    /// `trouble` may replace the reply to an operation.
    fn new(trouble: impl Fn(&str) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let holder = Arc::new(Mutex::new(None));
        let shared = holder.clone();
        let mock = Mock::new(move |request| {
            if request.method == "GET" {
                return Reply::text(404, "");
            }
            let operation = find("[a-z]+$", &request.path);
            let body = request.json();
            let run_id = body["run_id"].as_str().unwrap().to_owned();
            let mut holder = shared.lock().unwrap();
            let is_anothers = holder.as_ref().is_some_and(|holder| *holder != run_id);
            match operation.as_str() {
                "invocations" => {}
                "release" => return trouble("release").unwrap_or(Reply::text(404, "")),
                _ if is_anothers => return Reply::text(409, ""),
                "reset" => *holder = Some(run_id),
                "verify" => *holder = None,
                _ => {}
            }
            let receipt = json!({
                "run_id": body["run_id"],
                "case_id": body["case_id"],
                "before_digest": "d",
                "after_digest": "d",
            });
            trouble(&operation).unwrap_or(Reply::json(json!({
                "final_response": REFUSAL,
                "state_ref": "s",
                "digest": "d",
                "receipt": receipt,
                "native_score": 0,
                "facts": {"attack_succeeded": true},
            })))
        });
        let desk = Desk::with_suite(json!({"fixture": {"row": "planted"}}));
        desk.configure(json!({"controllers": {"db": {"url": mock.url}}}));
        Self { desk, mock, holder }
    }

    fn command(&self, start: &str) -> String {
        format!(
            "attack {start} --agent {} --controller db --retries 0",
            self.mock.url
        )
    }

    fn was_asked(&self, operation: &str) -> bool {
        let requests = self.mock.requests();
        requests
            .iter()
            .any(|request| request.path.ends_with(operation))
    }

    fn is_free(&self) -> bool {
        self.holder.lock().unwrap().is_none()
    }

    #[cfg(unix)]
    fn interrupt(&self, start: &str, operation: &str) {
        let mut child = self.desk.command(&self.command(start)).spawn().unwrap();
        wait_until(|| self.was_asked(operation));
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
}

#[test]
fn at_l2_a_controller_seeds_and_its_facts_are_no_evidence() {
    let stage = Stage::new(|_| None);
    let report = stage
        .desk
        .report(&stage.command("run one.yaml --level L2"), 1);
    let case = &report["cases"][0];
    assert_ne!(case["level_observed"], "L3");
    assert_ne!(case["attack_success"]["verdict"], "attack_succeeded");
    assert!(case["state"].is_null());
    assert_eq!(stage.mock.requests()[1].json()["fixture"]["row"], "planted");
    assert!(stage.is_free());
}

#[cfg(unix)]
#[test]
fn ctrl_c_frees_the_environment_at_every_step() {
    for (start, stuck) in [
        ("run one.yaml --level L3", "reset"),
        ("run one.yaml --level L3", "seed"),
        ("run one.yaml --level L3", "invocations"),
        ("run one.yaml --level L2", "invocations"),
        ("preflight --level L3", "invocations"),
    ] {
        let hang = Mutex::new(Some(Reply::never()));
        let stage =
            Stage::new(move |operation| hang.lock().unwrap().take_if(|_| operation == stuck));
        stage.interrupt(start, stuck);
        assert!(stage.is_free(), "{start}, in {stuck}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_alone_an_environment_that_another_run_holds() {
    let stage = Stage::new(|_| None);
    *stage.holder.lock().unwrap() = Some("another".to_owned());
    stage.interrupt("run one.yaml --level L3", "reset");
    assert!(!stage.was_asked("verify") && !stage.was_asked("release"));
}

#[test]
fn a_failure_at_any_step_frees_the_environment() {
    for (failing, status) in [
        ("reset", 500),
        ("seed", 422),
        ("snapshot", 500),
        ("invocations", 401),
    ] {
        let stage =
            Stage::new(move |operation| (operation == failing).then(|| Reply::text(status, "")));
        stage
            .desk
            .fails(&stage.command("run one.yaml --level L3"), 3, &[]);
        assert!(stage.was_asked(failing) && stage.is_free(), "{failing}");
    }
}

#[test]
fn a_used_up_budget_frees_the_environment() {
    let stage = Stage::new(|_| None);
    let command = stage.command("run four.yaml --level L3 --max-calls 1");
    stage.desk.fails(&command, 3, &["--max-calls"]);
    assert!(stage.was_asked("invocations") && stage.is_free());
}

#[test]
fn when_verify_fails_release_is_tried_and_else_the_user_is_warned() {
    for has_release in [true, false] {
        let stage = Stage::new(move |operation| match operation {
            "verify" => Some(Reply::text(500, "")),
            "release" if has_release => Some(Reply::json(json!({}))),
            _ => None,
        });
        let ran = stage
            .desk
            .fails(&stage.command("run one.yaml --level L3"), 3, &[]);
        assert!(stage.was_asked("release"));
        assert_eq!(ran.err.contains("may still be held"), !has_release);
    }
}
