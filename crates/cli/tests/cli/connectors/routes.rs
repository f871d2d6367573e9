//! The routes of each vendor's mock, with their paging and their limits.

use serde_json::{Value, json};

use crate::support::*;

const PAGE_CAP: usize = 50;

/// With `?`, refuses a request that breaks one of the vendor's rules.
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn page(records: &[Value], start: usize, asked: usize) -> Vec<Value> {
    records
        .iter()
        .skip(start)
        .take(asked.min(PAGE_CAP))
        .cloned()
        .collect()
}

/// Answers as the vendor would, or gives nothing for a request that it would refuse.
pub fn route(vendor: &str, request: &Request, records: &[Value]) -> Option<Reply> {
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
            require(request.path == "/api/alerts")?;
            require(request.param("$expand")? == "evidence")?;
            require(request.count("$top")? <= 10_000)?;
            let alerts = page(records, request.count("$skip").unwrap_or(0), PAGE_CAP);
            Some(Reply::json(json!({"value": alerts})))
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
        None => {
            require(request.param("$filter")?.starts_with(filter))?;
            require(request.count("$top").is_none_or(|top| top <= 1000))?;
            0
        }
    };
    let next = (start + PAGE_CAP < records.len()).then(|| {
        format!(
            "{}{path}?api-version=1&$skipToken=a%2Bb%3D{}",
            request.origin(),
            start + PAGE_CAP
        )
    });
    require(request.path == path)?;
    let items = page(records, start, PAGE_CAP);
    Some(Reply::json(json!({"value": items, link: next})))
}

fn sentinel(request: &Request, records: &[Value]) -> Option<Reply> {
    let incidents = "/subscriptions/s/resourceGroups/g/providers/Microsoft.OperationalInsights\
                     /workspaces/w/providers/Microsoft.SecurityInsights/incidents";
    request.param("api-version")?;
    if request.method == "POST"
        && request.path.strip_prefix(incidents)?.ends_with("/entities")
        && request.header("content-length") == "0"
    {
        let host = json!({"kind": "Host", "properties": {"hostName": "web-1", "tomorrow": "LEAK"}});
        return Some(Reply::json(json!({
            "entities": [
                host,
                {"kind": "Account", "properties": {"accountName": "svc-a"}},
                {"kind": "Ip", "properties": {"address": "10.0.0.7"}},
            ],
        })));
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
        let sid = if request.param("search")?.contains("incident_review_lookup") {
            "reviews".to_owned()
        } else {
            format!("{}-{}", request.param("earliest_time")?, records.len())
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
                [(-900.0, "2"), (-600.0, "5"), (0.0, "5")].map(|(ago, status)| {
                    json!({
                        "rule_id": row["event_id"],
                        "time": (time + ago).to_string(),
                        "status": status,
                    })
                })
            };
            reviewed.flat_map(changes).collect()
        }
    };
    if job.ends_with("/results") {
        let offset = request.count("offset").unwrap_or(0);
        let count = request.count("count").unwrap_or(10);
        let results = page(&rows, offset, count);
        return Some(Reply::json(json!({"messages": [], "results": results})));
    }
    let state = if request.number == 1 {
        "RUNNING"
    } else {
        "DONE"
    };
    let content = json!({"dispatchState": state, "resultCount": rows.len()});
    Some(Reply::json(json!({"entry": [{"content": content}]})))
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
            require(body["pit"]["id"] == format!("pit-{start}"))?;
            require(body["sort"][1].get("_shard_doc").is_some())?;
            require(body["size"].as_u64()? <= 10_000)?;
            let hits: Vec<Value> = (start..)
                .zip(page(records, start, PAGE_CAP))
                .map(|(at, source)| {
                    json!({
                        "_id": format!("doc{at}"),
                        "_source": source,
                        "sort": [0, at],
                    })
                })
                .collect();
            let total = json!({"value": records.len(), "relation": "eq"});
            Some(Reply::json(json!({
                "pit_id": format!("pit-{}", start + hits.len()),
                "timed_out": false,
                "_shards": {"total": 1, "failed": 0},
                "hits": {"total": total, "hits": hits},
            })))
        }
        _ => None,
    }
}

fn qradar(request: &Request, records: &[Value]) -> Option<Reply> {
    if request.path == "/api/help/versions" {
        let version =
            |version, removed| json!({"version": version, "deprecated": false, "removed": removed});
        return Some(Reply::json(json!([
            version("9.0", true),
            version("20.0", false),
            version("19.0", false)
        ])));
    }
    if !["19.0", "20.0"].contains(&request.header("version")) {
        return Some(Reply::text(422, "that version does not exist"));
    }
    let is_set = |flag: &str| request.param(flag).as_deref() == Some("true");
    let rows = match request.path.strip_prefix("/api/")? {
        "siem/offenses" => {
            let filter = request.param("filter")?;
            require(request.param("sort")? == "+id")?;
            require(filter.starts_with("status=\"CLOSED\" and close_time>="))?;
            records.to_vec()
        }
        "siem/offense_closing_reasons" => {
            let mut reasons = vec![
                json!({"id": 2, "text": "False-Positive, Tuned"}),
                json!({"id": 54, "text": "False Positive"}),
            ];
            if is_set("include_deleted") {
                reasons.push(json!({"id": 3, "text": "Policy Violation", "is_deleted": true}));
            }
            reasons
        }
        "siem/offense_types" => vec![json!({"id": 3, "name": "Username"})],
        "analytics/rules" => (0..4)
            .map(|id| json!({"id": id, "name": format!("Rule {id}")}))
            .collect(),
        "siem/source_addresses" => {
            require(request.param("filter")? == "id in (7)")?;
            vec![json!({"id": 7, "source_ip": "10.0.0.7"})]
        }
        _ => return None,
    };
    let (first, last) = request
        .header("range")
        .strip_prefix("items=")?
        .split_once('-')?;
    let first: usize = first.parse().ok()?;
    let last: usize = last.parse().ok()?;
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
    let rows: Vec<Value> = match (
        steps[0]["_name"].as_str()?,
        steps[1]["_eq"]["_value"].as_str(),
    ) {
        ("getAlert", _) => [("hostname", "web-1"), ("user", "svc-a"), ("ip", "10.0.0.7")]
            .map(|(kind, data)| {
                json!({
                    "_id": kind,
                    "dataType": kind,
                    "data": data,
                    "reports": {"a": "LEAK"},
                })
            })
            .into(),
        ("listCase", Some("Closed")) => records
            .iter()
            .filter(is_escalated)
            .map(|alert| {
                json!({
                    "_id": format!("case{}", alert["_id"]),
                    "stage": "Closed",
                    "status": "TruePositive",
                    "closedDate": alert["closedDate"],
                    "summary": "LEAK",
                })
            })
            .collect(),
        ("listAlert", Some("Closed")) => records
            .iter()
            .filter(|alert| !is_escalated(alert))
            .cloned()
            .collect(),
        ("listAlert", Some("Imported")) => {
            let imported = |alert: &Value| {
                json!({
                    "_id": alert["_id"],
                    "_type": "Alert",
                    "source": "edr",
                    "title": alert["title"],
                    "stage": "Imported",
                    "status": "Imported",
                    "caseId": format!("case{}", alert["_id"]),
                })
            };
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
