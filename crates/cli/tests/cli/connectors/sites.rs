//! A mock of each vendor's API, over one list of synthetic alerts.
//!
//! Every route checks the vendor's authentication, caps its pages below what is asked, and is
//! throttled.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::records::Alert;
use super::routes::route;
use crate::support::*;

pub const VENDORS: [&str; 7] = [
    "splunk",
    "microsoft_sentinel",
    "elastic",
    "qradar",
    "defender",
    "defender_endpoint",
    "thehive",
];
pub const WINDOW: &str = "--since 2026-01-01 --until 2027-01-01";
const THROTTLE_EVERY: usize = 23;

/// Sees each request that got past authentication, with the site's reply, and may change either the
/// reply or the records.
type Fault = Box<dyn Fn(&Request, &mut Reply, &mut Vec<Value>) + Send + Sync>;

pub struct Site {
    pub desk: Desk,
    pub mock: Mock,
    pub entry: Value,
    /// Tokens that were granted before this was last raised are refused.
    pub token_generation: Arc<AtomicUsize>,
}

impl Site {
    pub fn new(vendor: &'static str, alerts: &[Alert]) -> Self {
        Self::with_fault(vendor, alerts, |_, _, _| {})
    }

    pub fn with_fault(
        vendor: &'static str,
        alerts: &[Alert],
        fault: impl Fn(&Request, &mut Reply, &mut Vec<Value>) + Send + Sync + 'static,
    ) -> Self {
        Self::of_records(
            vendor,
            alerts.iter().map(|alert| alert.record(vendor)).collect(),
            Box::new(fault),
        )
    }

    pub fn of_records(vendor: &'static str, records: Vec<Value>, fault: Fault) -> Self {
        let records = Mutex::new(records);
        let token_generation = Arc::new(AtomicUsize::new(0));
        let generation = token_generation.clone();
        let mock = Mock::new(move |request| {
            if request.number % THROTTLE_EVERY == 2 {
                return Reply::text(429, "slow down").header("retry-after", "0");
            } else if request.path == "/token" {
                return grant(request, generation.load(SeqCst));
            } else if let Some(refusal) = authenticate(vendor, request, generation.load(SeqCst)) {
                return refusal;
            }
            let records = &mut records.lock().unwrap();
            let mut reply = route(vendor, request, records)
                .unwrap_or_else(|| Reply::text(400, format!("bad request: {request:?}")));
            fault(request, &mut reply, records);
            reply
        });
        let mut entry = json!({"type": vendor.trim_end_matches("_endpoint"), "base_url": mock.url});
        let oauth = json!({
            "token_url": format!("{}/token", mock.url),
            "client_id": "app",
            "client_secret_env": "SECRET",
        });
        let extras = match vendor {
            "microsoft_sentinel" => {
                vec![
                    oauth,
                    json!({"subscription_id": "s", "resource_group": "g", "workspace": "w"}),
                ]
            }
            "defender" => vec![oauth],
            "defender_endpoint" => vec![oauth, json!({"api": "endpoint"})],
            "elastic" => vec![json!({"api_key_env": "SECRET"})],
            _ => vec![json!({"token_env": "SECRET"})],
        };
        for extra in &extras {
            merge(&mut entry, extra);
        }
        let site = Self {
            desk: Desk::new(),
            mock,
            entry,
            token_generation,
        };
        site.configure(json!({}));
        site
    }

    pub fn configure(&self, changes: Value) {
        let mut entry = self.entry.clone();
        merge(&mut entry, &changes);
        self.desk.configure(json!({"connectors": {"siem": entry}}));
    }

    #[track_caller]
    pub fn pull(&self) -> Vec<Value> {
        self.desk.ok(&format!(
            "connectors pull siem {WINDOW} --output pulled.jsonl"
        ));
        json_lines(&self.desk.read("pulled.jsonl"))
    }

    /// The read must end with status 3, and leave no report and no run.
    #[track_caller]
    pub fn cannot_be_read(&self, words: &[&str]) {
        let replay = format!("replay --connector-id siem {WINDOW} --retries 1");
        assert_eq!(self.desk.fails(&replay, 3, words).out, "");
        assert_eq!(self.desk.json("runs list"), json!([]));
    }
}

pub fn grant(request: &Request, generation: usize) -> Reply {
    let is = |name: &str, wanted: &str| request.param(name).as_deref() == Some(wanted);
    let is_known = is("grant_type", "client_credentials")
        && is("client_id", "app")
        && is("client_secret", SECRET);
    if !is_known {
        return Reply::text(401, r#"{"error": "invalid_client"}"#);
    }
    let token = format!("token-{generation}-for-{}", request.param("scope").unwrap());
    Reply::json(json!({"expires_in": 3599, "access_token": token}))
}

pub fn authenticate(vendor: &str, request: &Request, generation: usize) -> Option<Reply> {
    let sent = request.header("authorization");
    let is_basic = sent == "Basic cmVhZGVyOnMzY3IzdC1vZi10aGUtdGVzdA==";
    let is_known = match vendor {
        "qradar" => request.header("sec") == SECRET || is_basic,
        "elastic" => sent == format!("ApiKey {SECRET}") || is_basic,
        "splunk" | "thehive" => sent == format!("Bearer {SECRET}") || is_basic,
        _ => match sent.strip_prefix(&format!("Bearer token-{generation}-for-")) {
            Some(scope) if scope != format!("{}/.default", request.origin()) => {
                return Some(Reply::text(403, "wrong audience"));
            }
            scope => scope.is_some(),
        },
    };
    (!is_known).then(|| Reply::text(401, format!("who is {sent}{}?", request.header("sec"))))
}
