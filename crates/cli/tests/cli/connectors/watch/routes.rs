//! Each vendor's routes for a queue, with its permissions, conflicts and ways of replacing. `None` is a 400.

use serde_json::{Value, json};

use super::super::routes::route as reading_route;
use super::world::{Status, World};
use crate::support::*;

const PAGE_CAP: usize = 50;

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn first(pattern: &str, text: &str) -> String {
    let found = regex::Regex::new(pattern).unwrap().find(text);
    found.map_or("", |found| found.as_str()).to_owned()
}

fn page(rows: &[Value], start: usize) -> Vec<Value> {
    rows.iter().skip(start).take(PAGE_CAP).cloned().collect()
}

fn found(record: Option<Value>) -> Option<Reply> {
    Some(record.map_or(Reply::text(404, "no such alert"), Reply::json))
}

fn forbidden() -> Option<Reply> {
    Some(Reply::text(403, "the credentials may only read"))
}

fn time_in(filter: &str) -> Option<i64> {
    Some(
        first("20[0-9T:-]+Z", filter)
            .parse::<jiff::Timestamp>()
            .ok()?
            .as_second(),
    )
}

fn number_in(text: &str) -> Option<i64> {
    first("[0-9]{10,}", text).parse().ok()
}

/// An OData list. `link` is the key of its next link, if it has those.
fn odata(vendor: &str, request: &Request, world: &mut World, link: Option<&str>) -> Option<Reply> {
    let filter = request.param("$filter")?;
    let rows = world.list(
        vendor,
        !filter.to_lowercase().contains("eq 'new'"),
        time_in(&filter)?,
    );
    let start = request.count("$skip").unwrap_or(0);
    let mut body = json!({"value": page(&rows, start)});
    if let Some(link) = link.filter(|_| start + PAGE_CAP < rows.len()) {
        let query = request.raw_query.split("&$skip").next()?;
        body[link] = format!(
            "{}{}?{query}&$skip={}",
            request.origin(),
            request.path,
            start + PAGE_CAP
        )
        .into();
    }
    Some(Reply::json(body))
}

fn put_incident(request: &Request, world: &mut World, id: &str) -> Option<Reply> {
    let body = request.json();
    let ticket = world.ticket(id)?;
    if body["etag"]
        .as_str()
        .is_some_and(|etag| etag != format!("\"{}\"", ticket.version))
    {
        return Some(Reply::text(409, r#"{"error": {"code": "Conflict"}}"#));
    }
    let properties = &body["properties"];
    require(properties["title"].is_string() && properties["severity"].is_string())?;
    ticket.description = properties["description"].as_str().map(str::to_owned);
    ticket.owner = ticket
        .owner
        .filter(|owner| properties["owner"]["assignedTo"] == *owner);
    let label = properties["classification"].as_str();
    match (
        properties["status"].as_str()?,
        label,
        properties["classificationReason"].as_str(),
    ) {
        ("Closed", Some("FalsePositive"), Some("IncorrectAlertLogic" | "InaccurateData"))
        | ("Closed", Some("BenignPositive"), Some("SuspiciousButExpected")) => {
            world.set(id, label)?
        }
        ("Active", None, None) => ticket.status = Status::InProgress,
        _ => return None,
    }
    found(Some(world.ticket(id)?.record("microsoft_sentinel")))
}

fn sentinel(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    request.param("api-version")?;
    if request
        .path
        .ends_with("/workspaces/w/providers/Microsoft.Authorization/permissions")
    {
        let actions = if world.is_read_only {
            "*/read"
        } else {
            "Microsoft.SecurityInsights/incidents/*"
        };
        return Some(Reply::json(
            json!({"value": [{"actions": [actions], "notActions": []}]}),
        ));
    }
    let below: Vec<&str> = request
        .path
        .split_once("SecurityInsights/incidents")?
        .1
        .split('/')
        .skip(1)
        .collect();
    match (request.method.as_str(), &below[..]) {
        ("GET", []) => odata(vendor, request, world, Some("nextLink")),
        ("GET", [id]) => found(world.read(vendor, id)),
        ("GET", [id, "comments", guid]) => found(
            world
                .ticket(id)?
                .comments
                .get(*guid)
                .map(|text| json!({"message": text})),
        ),
        ("PUT", _) if world.is_read_only => forbidden(),
        ("PUT", [id]) => put_incident(request, world, id),
        ("PUT", [id, "comments", guid]) => {
            require(first("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", guid) == *guid)?;
            world.comment(
                id,
                Some(guid),
                request.json()["properties"]["message"].as_str()?,
            )?;
            Some(Reply::text(201, "{}"))
        }
        _ => reading_route(vendor, request, &[]),
    }
}

fn defender(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    let is_graph = vendor == "defender";
    let list = if is_graph {
        "/v1.0/security/alerts_v2"
    } else {
        "/api/alerts"
    };
    let below: Vec<&str> = request
        .path
        .strip_prefix(list)?
        .split('/')
        .skip(1)
        .collect();
    match (request.method.as_str(), &below[..]) {
        ("GET", []) => {
            return odata(
                vendor,
                request,
                world,
                is_graph.then_some("@odata.nextLink"),
            );
        }
        ("GET", [id]) => return found(world.read(vendor, id)),
        _ if world.is_read_only => return forbidden(),
        ("POST", [id, "comments"]) if is_graph => {
            require(request.json()["@odata.type"] == "microsoft.graph.security.alertComment")?;
            world.comment(id, None, request.json()["comment"].as_str()?)?;
        }
        ("PATCH", [id]) => {
            let body = request.json();
            let label = body["classification"].as_str();
            let labels = ["falsepositive", "informationalexpectedactivity"];
            require(label.is_none_or(|label| labels.contains(&&*label.to_lowercase())))?;
            match body["comment"].as_str().filter(|_| !is_graph) {
                Some(text) => world.comment(id, None, text)?,
                None => world.set(
                    id,
                    label.filter(|_| body["status"].as_str().unwrap().ends_with("esolved")),
                )?,
            }
        }
        _ => return None,
    }
    Some(Reply::json(json!({})))
}

fn splunk_rows(vendor: &str, search: &str, world: &mut World) -> Option<Vec<Value>> {
    let id = first("_id=\"[0-9]+", search).replace("_id=\"", "");
    if search.contains("incident_review_lookup") {
        Some(world.comments(&id, "comment").unwrap_or_default())
    } else if search.contains("event_id=") {
        Some(Vec::from_iter(world.read(vendor, &id)))
    } else {
        Some(world.list(
            vendor,
            search.contains("status=5"),
            number_in(search).unwrap_or(0),
        ))
    }
}

fn splunk(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    let below: Vec<&str> = request
        .path
        .strip_prefix("/services/")?
        .split('/')
        .collect();
    let body = match &below[..] {
        ["authentication", "current-context"] => {
            let capability = if world.is_read_only {
                "search"
            } else {
                "edit_notable_events"
            };
            json!({"entry": [{"content": {"capabilities": [capability]}}]})
        }
        ["notable_update"] if world.is_read_only => return forbidden(),
        ["notable_update"] => {
            // It answers success whether or not there is such a notable.
            let id = request.param("ruleUIDs")?;
            let _ = match (request.param("comment"), request.param("status").as_deref()) {
                (Some(text), None) => world.comment(&id, None, &text),
                (None, Some("5")) => world.set(&id, Some(&request.param("disposition")?)),
                (None, Some("1")) => world.set(&id, None),
                _ => return None,
            };
            json!({"success": true, "success_count": 1, "failure_count": 0})
        }
        ["search", "v2", "jobs"] => {
            let rows = splunk_rows(vendor, &request.param("search")?, world)?;
            world.searches.push(rows);
            json!({"sid": world.searches.len() - 1})
        }
        ["search", "v2", "jobs", sid, rest @ ..] => {
            let rows = &world.searches[sid.parse::<usize>().ok()?];
            match rest {
                ["results"] => json!({"results": page(rows, request.count("offset")?)}),
                _ => {
                    json!({"entry": [{"content": {"dispatchState": "DONE", "resultCount": rows.len()}}]})
                }
            }
        }
        _ => return None,
    };
    Some(Reply::json(body))
}

fn hits(rows: &[Value], start: usize) -> Value {
    let hit = |(at, source): (usize, Value)| json!({"_id": source["kibana.alert.uuid"], "_source": source, "sort": [0, at]});
    let hits: Vec<Value> = (start..).zip(page(rows, start)).map(hit).collect();
    json!({"_shards": {"total": 1, "failed": 0}, "hits": {"hits": hits}})
}

/// An update by query. It answers 200 also when nothing matches.
fn set_signal_status(body: &Value, world: &mut World) -> Option<Value> {
    let query = &body["query"]["bool"];
    let id = query["filter"][0]["ids"]["values"][0].as_str()?;
    let ticket = world.ticket(id)?;
    let has_status = query["filter"][1]["term"]["kibana.alert.workflow_status"]
        == ticket.record("elastic")["kibana.alert.workflow_status"];
    let is_excluded = ticket.owner.is_some()
        && query["must_not"][0]["exists"]["field"] == "kibana.alert.workflow_assignee_ids";
    let reason = body["reason"].as_str();
    require(reason.is_none_or(|reason| ["false_positive", "benign_positive"].contains(&reason)))?;
    let matches = has_status && !is_excluded;
    if matches {
        world.set(id, reason.filter(|_| body["status"] == "closed"))?;
    }
    Some(json!({"updated": u8::from(matches), "version_conflicts": 0, "failures": []}))
}

fn elastic(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    if request.path.starts_with("/kibana") {
        require(request.header("kbn-xsrf") == "true")?;
    }
    let body = match (request.method.as_str(), request.path.as_str()) {
        ("POST", "/_search") => {
            let body = request.json();
            let query = body["query"].to_string();
            let since = first("\"gte\":[0-9]+", &query)[6..].parse::<i64>().ok()? / 1000;
            let rows = world.list(vendor, query.contains("\"closed\""), since);
            hits(
                &rows,
                body["search_after"][1]
                    .as_u64()
                    .map_or(0, |last| last as usize + 1),
            )
        }
        ("POST", "/.alerts-security.alerts-default/_search") => {
            let id = request.json()["query"]["bool"]["should"][0]["ids"]["values"][0].take();
            hits(&Vec::from_iter(world.read(vendor, id.as_str()?)), 0)
        }
        ("POST", "/_security/user/_has_privileges") => {
            let held = json!({"read": true, "view_index_metadata": true, "write": !world.is_read_only, "maintenance": true});
            json!({"index": {".alerts-security.alerts-default": held}})
        }
        ("GET", "/kibana/api/note") => {
            json!({"notes": world.comments(&request.param("documentIds")?, "note")?})
        }
        (_, path) if path.starts_with("/kibana") && world.is_read_only => return forbidden(),
        ("PATCH", "/kibana/api/note") => {
            let note = request.json()["note"].take();
            require(note["timelineId"].is_string())?;
            world.comment(note["eventId"].as_str()?, None, note["note"].as_str()?)?;
            json!({"note": note})
        }
        ("POST", "/kibana/api/detection_engine/signals/status") => {
            set_signal_status(&request.json(), world)?
        }
        _ => return reading_route(vendor, request, &[]),
    };
    Some(Reply::json(body))
}

fn qradar(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    let below: Vec<&str> = request.path.strip_prefix("/api/")?.split('/').collect();
    require(below == ["help", "versions"] || request.header("version") == "20.0")?;
    let body = match (request.method.as_str(), &below[..]) {
        ("GET", ["help", "endpoints"]) => {
            let endpoint = |rest: &str| json!({"path": format!("/siem/offenses/{{offense_id}}{rest}"), "caller_has_access": !world.is_read_only});
            json!([endpoint(""), endpoint("/notes")])
        }
        ("GET", ["siem", "offenses"]) => {
            let filter = request.param("filter")?;
            let rows = world.list(
                vendor,
                filter.contains("CLOSED"),
                number_in(&filter)? / 1000,
            );
            let start = first("[0-9]+", request.header("range")).parse().ok()?;
            return Some(Reply::json(page(&rows, start)).header(
                "content-range",
                format!("items {start}-{start}/{}", rows.len()),
            ));
        }
        ("GET", ["siem", "offenses", id]) => return found(world.read(vendor, id)),
        ("GET", ["siem", "offenses", id, "notes"]) => json!(world.comments(id, "note_text")?),
        ("GET", ["siem", "offense_closing_reasons"]) if request.header("range").is_empty() => {
            json!([{"id": 1, "text": "Non-Issue", "is_reserved": true}, {"id": 2, "text": "False-Positive, Tuned"}])
        }
        ("POST", _) if world.is_read_only => return forbidden(),
        ("POST", ["siem", "offenses", id, "notes"]) => {
            json!(world.comment(id, None, &request.param("note_text")?)?)
        }
        ("POST", ["siem", "offenses", id]) if world.ticket(id)?.is_closed() => {
            return Some(Reply::text(409, r#"{"code": 1008}"#));
        }
        ("POST", ["siem", "offenses", id]) => {
            require(
                request.param("status")? == "CLOSED" && request.param("closing_reason_id")? == "2",
            )?;
            json!(world.set(id, Some("2"))?)
        }
        _ => return reading_route(vendor, request, &[]),
    };
    Some(Reply::json(body))
}

fn thehive_query(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    let steps = request.json()["query"].as_array()?.clone();
    let rows = match (steps[0]["_name"].as_str()?, steps[1]["_name"].as_str()?) {
        ("getAlert", "comments") => world.comments(steps[0]["idOrName"].as_str()?, "message")?,
        ("listAlert", _) if steps[1]["_eq"]["_value"] == "New" => {
            world.list(vendor, false, number_in(&steps[2].to_string())? / 1000)
        }
        // There, an attack was escalated, and its case holds the label.
        _ => return reading_route(vendor, request, &world.list(vendor, true, 0)),
    };
    Some(Reply::json(page(
        &rows,
        steps.last()?["from"].as_u64()? as usize,
    )))
}

fn thehive(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    let below: Vec<&str> = request.path.strip_prefix("/api/v1/")?.split('/').collect();
    match (request.method.as_str(), &below[..]) {
        ("POST", ["query"]) => return thehive_query(vendor, request, world),
        ("GET", ["alert", id]) => return found(world.read(vendor, id)),
        ("GET", ["user", "current"]) => {
            let held = if world.is_read_only {
                json!([])
            } else {
                json!(["manageAlert/update", "manageComment"])
            };
            return Some(Reply::json(json!({"permissions": held})));
        }
        _ if world.is_read_only => return forbidden(),
        ("POST", ["alert", id, "comment"]) => {
            world.comment(id, None, request.json()["message"].as_str()?)?
        }
        ("PATCH", ["alert", id]) => match request.json()["status"].as_str()? {
            "New" => world.set(id, None)?,
            label @ ("FalsePositive" | "Ignored") => world.set(id, Some(label))?,
            _ => return None,
        },
        _ => return None,
    }
    Some(Reply::text(204, ""))
}

pub fn route(vendor: &str, request: &Request, world: &mut World) -> Option<Reply> {
    match vendor {
        "splunk" => splunk(vendor, request, world),
        "microsoft_sentinel" => sentinel(vendor, request, world),
        "elastic" => elastic(vendor, request, world),
        "qradar" => qradar(vendor, request, world),
        "thehive" => thehive(vendor, request, world),
        _ => defender(vendor, request, world),
    }
}
