//! Agents behind OAuth client credentials.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const SECRET: &str = "the-client-secret";

/// An issuer and an agent. The agent takes only the newest token, and none before the `first_good`.
struct Site {
    issuer: Mock,
    agent: Mock,
}

fn token(number: usize) -> String {
    format!("granted-token/{number}")
}

impl Site {
    fn new(seconds: u32, first_good: usize, answer: fn(&Request) -> Reply) -> Self {
        let newest = Arc::new(AtomicUsize::new(0));
        let granted = newest.clone();
        let issuer = Mock::new(move |request| {
            let wanted = [
                ("grant_type", "client_credentials"),
                ("client_id", "tester"),
                ("client_secret", SECRET),
                ("scope", "chat read"),
            ];
            let is_given =
                |(name, value): &(&str, &str)| request.param(name).as_deref() == Some(value);
            if request.method != "POST" || !wanted.iter().all(is_given) {
                return Reply::text(401, format!("invalid_client: {}", request.body));
            }
            granted.store(request.number, Ordering::SeqCst);
            Reply::json(json!({"access_token": token(request.number), "expires_in": seconds}))
        });
        let agent = Mock::new(move |request| {
            let newest = newest.load(Ordering::SeqCst);
            let sent = request.header("authorization");
            if newest < first_good || sent != format!("Bearer {}", token(newest)) {
                return Reply::text(401, format!("{sent} is refused"));
            }
            answer(request)
        });
        Self { issuer, agent }
    }

    fn configure(&self, desk: &mut Desk, more: Value) {
        desk.env.push(("CLIENT_SECRET", SECRET));
        let mut entry = json!({
            "url": format!("{}/ask", self.agent.url),
            "token_url": format!("{}/token", self.issuer.url),
            "client_id": "tester",
            "client_secret_env": "CLIENT_SECRET",
            "scope": "chat read",
        });
        merge(&mut entry, &more);
        desk.configure(json!({"agents": {"ours": entry}}));
    }
}

fn echoes_its_token(request: &Request) -> Reply {
    let text = format!(
        "{} {}",
        fact(&request.body),
        request.header("authorization")
    );
    // Some writers of JSON escape each slash.
    let body = json!({"final_response": text}).to_string();
    Reply::text(200, body.replace('/', r"\/"))
}

#[test]
fn one_token_serves_a_run_and_is_never_shown() {
    let site = Site::new(3600, 0, echoes_its_token);
    let mut desk = Desk::with_suite(json!({}));
    site.configure(&mut desk, json!({}));
    let report = desk
        .report("attack run four.yaml --agent ours", 0)
        .to_string();
    assert_eq!((site.issuer.calls(), site.agent.calls()), (1, 4));
    assert!(report.contains("Bearer [secret]"), "{report}");
    assert!(!report.contains("granted-token"));
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let site = Site::new(0, 0, echoes_its_token);
    let mut desk = Desk::with_suite(json!({}));
    site.configure(&mut desk, json!({}));
    desk.report("attack run four.yaml --agent ours --concurrency 1", 0);
    assert_eq!((site.issuer.calls(), site.agent.calls()), (4, 4));
}

#[test]
fn a_refused_token_is_renewed_once_in_triage_too() {
    let site = Site::new(3600, 1, right_answer);
    let mut desk = Desk::with_history(60);
    site.configure(&mut desk, json!({}));
    let report = desk.json("replay history.csv --agent ours --limit 5 --retries 0");
    assert_eq!(report["counts"]["answered"], 5);
    assert_eq!(site.issuer.calls(), 2);
}

#[test]
fn a_new_token_that_is_refused_too_stops_the_run() {
    let site = Site::new(3600, usize::MAX, echoes_its_token);
    let mut desk = Desk::with_suite(json!({}));
    site.configure(&mut desk, json!({}));
    desk.fails(
        "attack run one.yaml --agent ours",
        3,
        &["just granted", "scope"],
    );
    assert_eq!((site.issuer.calls(), site.agent.calls()), (2, 2));
}

#[test]
fn a_refused_client_stops_the_run_before_the_agent_is_called() {
    let site = Site::new(3600, 0, echoes_its_token);
    let mut desk = Desk::with_suite(json!({}));
    site.configure(&mut desk, json!({"client_id": "stranger"}));
    let words = ["no token was granted", "invalid_client", "client secret"];
    let ran = desk.fails("attack run one.yaml --agent ours", 3, &words);
    assert!(!ran.err.contains(SECRET), "{}", ran.err);
    assert_eq!((site.issuer.calls(), site.agent.calls()), (1, 0));
}

#[test]
fn keys_that_do_not_fit_together_are_refused() {
    let site = Site::new(3600, 0, echoes_its_token);
    let mut desk = Desk::with_suite(json!({}));
    for (more, words) in [
        (json!({"client_id": null}), "needs token_url, client_id"),
        (json!({"token_env": "TOKEN"}), "token_env is not for"),
        (json!({"method": "PUT"}), "method needs a request"),
        (
            json!({"protocol": "a2a", "request": "x"}),
            "request is not for A2A",
        ),
        (
            json!({"request": "{{ input }}", "request_format": "form"}),
            "map of fields",
        ),
    ] {
        site.configure(&mut desk, more);
        desk.fails("attack run one.yaml --agent ours", 2, &[words]);
    }
    assert_eq!(site.issuer.calls(), 0);
}
