//! A mock of each vendor's API, over one list of synthetic alerts.
//!
//! Every route checks the vendor's authentication, caps its pages below what is asked, and is throttled.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::records::Alert;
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
const PAGE_CAP: usize = 50;
const THROTTLE_EVERY: usize = 23;

/// Sees each request that got past authentication, with the site's reply, and may change either the reply or the records.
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
        let (records, token_generation) = (Mutex::new(records), Arc::new(AtomicUsize::new(0)));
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
        let oauth = json!({"token_url": format!("{}/token", mock.url), "client_id": "app", "client_secret_env": "SECRET"});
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
        extras
            .iter()
            .flat_map(|extra| extra.as_object().unwrap())
            .for_each(|(key, value)| entry[key] = value.clone());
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
        changes
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| entry[key] = value.clone());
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
        assert_eq!(
            self.desk
                .fails(
                    &format!("replay --connector-id siem {WINDOW} --retries 1"),
                    3,
                    words
                )
                .out,
            ""
        );
        assert_eq!(self.desk.json("runs list"), json!([]));
    }
}

fn grant(request: &Request, generation: usize) -> Reply {
    let is = |name: &str, wanted: &str| request.param(name).as_deref() == Some(wanted);
    match is("grant_type", "client_credentials")
        && is("client_id", "app")
        && is("client_secret", SECRET)
    {
        true => Reply::json(
            json!({"expires_in": 3599, "access_token": format!("token-{generation}-for-{}", request.param("scope").unwrap())}),
        ),
        false => Reply::text(401, r#"{"error": "invalid_client"}"#),
    }
}

fn authenticate(vendor: &str, request: &Request, generation: usize) -> Option<Reply> {
    let sent = request.header("authorization");
    let is_basic = sent == "Basic cmVhZGVyOnMzY3IzdC1vZi10aGUtdGVzdA==";
    let is_known = match vendor {
        "qradar" => {
            (request.header("sec") == SECRET || is_basic) && !request.header("version").is_empty()
        }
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

fn page(records: &[Value], start: usize, asked: usize) -> Vec<Value> {
    records
        .iter()
        .skip(start)
        .take(asked.min(PAGE_CAP))
        .cloned()
        .collect()
}

fn route(vendor: &str, request: &Request, records: &[Value]) -> Option<Reply> {
    match vendor {
        "splunk" => splunk(request, records),
        "microsoft_sentinel" => sentinel(request, records),
        "elastic" => elastic(request, records),
        "qradar" => qradar(request, records),
        "defender" => linked(
            request,
            records,
            "/v1.0/security/alerts_v2",
            "status eq 'resolved' and lastUpdateDateTime ge 2026-",
            "@odata.nextLink",
        ),
        "defender_endpoint" => {
            let is_right = request.path == "/api/alerts"
                && request.param("$expand")? == "evidence"
                && request.count("$top")? <= 10_000;
            is_right.then(|| {
                Reply::json(
                    json!({"value": page(records, request.count("$skip").unwrap_or(0), PAGE_CAP)}),
                )
            })
        }
        _ => thehive(request, records),
    }
}

/// A link works only exactly as it was given.
fn linked(
    request: &Request,
    records: &[Value],
    path: &str,
    filter: &str,
    link: &str,
) -> Option<Reply> {
    let start = match request
        .raw_query
        .strip_prefix("api-version=1&$skipToken=a%2Bb%3D")
    {
        Some(start) => start.parse().ok()?,
        None => (request.param("$filter")?.starts_with(filter)
            && request.count("$top").is_none_or(|top| top <= 1000))
        .then_some(0)?,
    };
    let next = (start + PAGE_CAP < records.len()).then(|| {
        format!(
            "{}{path}?api-version=1&$skipToken=a%2Bb%3D{}",
            request.origin(),
            start + PAGE_CAP
        )
    });
    (request.path == path)
        .then(|| Reply::json(json!({"value": page(records, start, PAGE_CAP), link: next})))
}

fn sentinel(request: &Request, records: &[Value]) -> Option<Reply> {
    let incidents = "/subscriptions/s/resourceGroups/g/providers/Microsoft.OperationalInsights/workspaces/w/providers/Microsoft.SecurityInsights/incidents";
    request.param("api-version")?;
    if request.method == "POST"
        && request.path.strip_prefix(incidents)?.ends_with("/entities")
        && request.header("content-length") == "0"
    {
        let host = json!({"kind": "Host", "properties": {"hostName": "web-1", "tomorrow": "LEAK"}});
        return Some(Reply::json(
            json!({"entities": [host, {"kind": "Account", "properties": {"accountName": "svc-a"}}, {"kind": "Ip", "properties": {"address": "10.0.0.7"}}]}),
        ));
    }
    linked(
        request,
        records,
        incidents,
        "properties/status eq 'Closed' and properties/lastModifiedTimeUtc ge 2026-",
        "nextLink",
    )
}

fn splunk(request: &Request, records: &[Value]) -> Option<Reply> {
    request.param("output_mode").filter(|mode| mode == "json")?;
    let job = request.path.strip_prefix("/services/search/v2/jobs")?;
    if request.method == "POST" {
        let sid = match request.param("search")?.contains("incident_review_lookup") {
            true => "reviews".to_owned(),
            false => format!("{}-{}", request.param("earliest_time")?, records.len()),
        };
        return Some(Reply::text(201, json!({"sid": sid}).to_string()));
    }
    let sid = job.split('/').nth(1)?;
    // A job holds the rows that there were when it started, and that were raised within its bounds.
    let rows: Vec<Value> = match sid.split_once('-') {
        Some((earliest, known)) => {
            let earliest = iso(earliest.parse().ok()?);
            records[records.len() - known.parse::<usize>().ok()?..]
                .iter()
                .filter(|row| row["_time"].as_str().unwrap() >= earliest.as_str())
                .cloned()
                .collect()
        }
        None => {
            let reviewed = records
                .iter()
                .filter_map(|row| Some((row, row["review_time"].as_str()?.parse::<f64>().ok()?)));
            let changes = |(row, time): (&Value, f64)| {
                [(-900.0, "2"), (-600.0, "5"), (0.0, "5")].map(|(ago, status)| json!({"rule_id": row["event_id"], "time": (time + ago).to_string(), "status": status}))
            };
            reviewed.flat_map(changes).collect()
        }
    };
    Some(Reply::json(match job.ends_with("/results") {
        true => {
            json!({"messages": [], "results": page(&rows, request.count("offset").unwrap_or(0), request.count("count").unwrap_or(10))})
        }
        false => {
            json!({"entry": [{"content": {"dispatchState": if request.number == 1 { "RUNNING" } else { "DONE" }, "resultCount": rows.len()}}]})
        }
    }))
}

fn elastic(request: &Request, records: &[Value]) -> Option<Reply> {
    match (request.method.as_str(), request.path.as_str()) {
        ("POST", "/.alerts-security.alerts-default/_pit") => request
            .param("keep_alive")
            .map(|_| Reply::json(json!({"id": "pit-0"}))),
        ("DELETE", "/_pit") => Some(Reply::json(json!({"succeeded": true}))),
        ("POST", "/_search") => {
            let body = request.json();
            let start = body["search_after"][1]
                .as_u64()
                .map_or(0, |last| last as usize + 1);
            (body["pit"]["id"] == format!("pit-{start}")
                && body["sort"][1].get("_shard_doc").is_some()
                && body["size"].as_u64()? <= 10_000)
                .then_some(())?;
            let hits: Vec<Value> = (start..)
                .zip(page(records, start, PAGE_CAP))
                .map(|(at, source)| json!({"_id": format!("doc{at}"), "_source": source, "sort": [0, at]}))
                .collect();
            let total = json!({"value": records.len(), "relation": "eq"});
            Some(Reply::json(
                json!({"pit_id": format!("pit-{}", start + hits.len()), "timed_out": false, "_shards": {"total": 1, "failed": 0}, "hits": {"total": total, "hits": hits}}),
            ))
        }
        _ => None,
    }
}

fn qradar(request: &Request, records: &[Value]) -> Option<Reply> {
    let is_set = |flag: &str| request.param(flag).as_deref() == Some("true");
    let rows = match request.path.strip_prefix("/api/")? {
        "siem/offenses" => (request.param("sort")? == "+id"
            && request
                .param("filter")?
                .starts_with("status=\"CLOSED\" and close_time>="))
        .then(|| records.to_vec())?,
        "siem/offense_closing_reasons" => {
            let deleted = is_set("include_deleted")
                .then(|| json!({"id": 3, "text": "Policy Violation", "is_deleted": true}));
            [
                json!({"id": 2, "text": "False-Positive, Tuned"}),
                json!({"id": 54, "text": "False Positive"}),
            ]
            .into_iter()
            .chain(deleted)
            .collect()
        }
        "siem/offense_types" => vec![json!({"id": 3, "name": "Username"})],
        "analytics/rules" => (0..4)
            .map(|id| json!({"id": id, "name": format!("Rule {id}")}))
            .collect(),
        "siem/source_addresses" => (request.param("filter")? == "id in (7)")
            .then(|| vec![json!({"id": 7, "source_ip": "10.0.0.7"})])?,
        _ => return None,
    };
    let (first, last) = request
        .header("range")
        .strip_prefix("items=")?
        .split_once('-')?;
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let rows_given = page(&rows, first, last + 1 - first);
    Some(match rows_given.len() {
        0 if first > 0 => Reply::text(416, ""),
        given => Reply::json(rows_given).header(
            "content-range",
            format!(
                "items {first}-{}/{}",
                (first + given).max(1) - 1,
                rows.len()
            ),
        ),
    })
}

/// An alert that is an attack was escalated, and its case holds the label.
fn thehive(request: &Request, records: &[Value]) -> Option<Reply> {
    let steps = request.json()["query"]
        .as_array()
        .filter(|_| request.path == "/api/v1/query")?
        .clone();
    let is_escalated = |alert: &&Value| alert["status"] == "TruePositive";
    let rows: Vec<Value> = match (steps[0]["_name"].as_str()?, steps[1]["_eq"]["_value"].as_str()) {
        ("getAlert", _) => [("hostname", "web-1"), ("user", "svc-a"), ("ip", "10.0.0.7")].map(|(kind, data)| json!({"_id": kind, "dataType": kind, "data": data, "reports": {"a": "LEAK"}})).into(),
        ("listCase", Some("Closed")) => records.iter().filter(is_escalated).map(|alert| json!({"_id": format!("case{}", alert["_id"]), "stage": "Closed", "status": "TruePositive", "closedDate": alert["closedDate"], "summary": "LEAK"})).collect(),
        ("listAlert", Some("Closed")) => records.iter().filter(|alert| !is_escalated(alert)).cloned().collect(),
        ("listAlert", Some("Imported")) => {
            let imported = |alert: &Value| json!({"_id": alert["_id"], "_type": "Alert", "source": "edr", "title": alert["title"], "stage": "Imported", "status": "Imported", "caseId": format!("case{}", alert["_id"])});
            records.iter().filter(is_escalated).map(imported).collect()
        }
        _ => return None,
    };
    let bound = |name: &str| {
        steps
            .iter()
            .find(|step| step["_name"] == "page")
            .map(|step| step[name].as_u64().unwrap() as usize)
    };
    Some(Reply::json(page(
        &rows,
        bound("from").unwrap_or(0),
        bound("to").unwrap_or(10) - bound("from").unwrap_or(0),
    )))
}
