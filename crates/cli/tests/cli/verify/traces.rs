//! Traces in files and from Tempo. A real Jaeger is in `tests/system`.

use super::*;

/// A request each 10 seconds, from an hour before the window to its end.
const REQUESTS: std::ops::Range<i64> = -360..60;

struct Span {
    id: u8,
    parent: Option<u8>,
    service: &'static str,
    millis: i64,
    peer: Option<&'static str>,
}

/// `web` calls `api`, which calls a database that records no spans, and that is slow in the window.
fn spans(request: i64) -> [Span; 3] {
    let query = if request >= 0 { 900 } else { 5 + request % 3 };
    let span = |id, parent, service, millis, peer| Span {
        id,
        parent,
        service,
        millis,
        peer,
    };
    [
        span(1, None, "web", query + 20, None),
        span(2, Some(1), "api", query + 10, None),
        span(3, Some(2), "api", query, Some("db.shop.svc:5432")),
    ]
}

fn trace_id(request: i64) -> String {
    format!("{:032X}", request + 1000)
}

/// `key` is where the list of resources stands, and `spell` writes a span's id.
fn otlp(request: i64, key: &str, spell: fn(u8) -> String) -> Value {
    let text = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let resource = |span: Span| {
        let start = (START + 10 * request) * 1_000_000_000;
        let own = json!({
            "traceId": trace_id(request),
            "spanId": spell(span.id),
            "parentSpanId": span.parent.map(spell),
            "name": format!("step {}", span.id),
            "kind": if span.peer.is_some() { 3 } else { 2 },
            "startTimeUnixNano": start.to_string(),
            "endTimeUnixNano": start + span.millis * 1_000_000,
            "attributes": Vec::from_iter(span.peer.map(|peer| text("server.address", peer))),
        });
        json!({"resource": {"attributes": [text("service.name", span.service)]}, "scopeSpans": [{"spans": [own]}]})
    };
    json!({key: spans(request).map(resource)})
}

fn in_hex(id: u8) -> String {
    format!("{id:016x}")
}

fn jaeger(request: i64) -> Value {
    let span = |span: Span| {
        let client = |peer| {
            [
                json!({"key": "span.kind", "value": "client"}),
                json!({"key": "peer.service", "value": peer}),
            ]
        };
        json!({
            "traceID": trace_id(request),
            "spanID": in_hex(span.id),
            "operationName": format!("step {}", span.id),
            "references": Vec::from_iter(span.parent.map(|id| json!({"refType": "CHILD_OF", "spanID": in_hex(id)}))),
            "startTime": (START + 10 * request) * 1_000_000,
            "duration": span.millis * 1000,
            "processID": span.service,
            "tags": span.peer.map(client),
        })
    };
    let processes = json!({"web": {"serviceName": "web"}, "api": {"serviceName": "api"}});
    json!({"traceID": trace_id(request), "spans": spans(request).map(span), "processes": processes})
}

#[track_caller]
fn assert_db_is_found(desk: &Desk) {
    let artifact = desk.verified(&case("api", json!({})), "");
    assert_eq!(outcome(&artifact), "overturned db dependency");
    assert_eq!(state_of(&artifact, "size_and_kind", "db"), "confirmed");
    assert!(
        artifact["briefing"][2]
            .as_str()
            .unwrap()
            .contains("db is needed by 2 services")
    );
}

#[test]
fn a_collectors_file_gives_the_graph_and_the_cause_though_its_last_line_is_torn() {
    let desk = Desk::new();
    let lines: String = REQUESTS
        .map(|request| format!("{}\n", otlp(request, "resourceSpans", in_hex)))
        .collect();
    desk.write(
        "data-2026-01-11T00-10-00.000.json",
        lines + "{\"resourceSpans\": [{\"res",
    );
    assert_db_is_found(&desk);
}

#[test]
fn jaegers_export_gives_the_same() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("traces")).unwrap();
    desk.write(
        "traces/export.json",
        json!({"data": Vec::from_iter(REQUESTS.map(jaeger))}).to_string(),
    );
    assert_db_is_found(&desk);
}

/// Keeps Tempo's rules: a tenant, bounds in seconds, 20 traces unless told, ids without their leading zeros in a search,
/// and `batches` with ids in base64 in a trace.
fn tempo() -> Mock {
    Mock::new(|request| {
        if request.header("x-scope-orgid") != "team" {
            return Reply::text(401, "no org id");
        }
        if let Some(id) = request.path.strip_prefix("/api/traces/") {
            let in_base64 =
                |id: u8| format!("AAAAAAAAAA{}=", ["A", "E", "I", "M"][usize::from(id)]);
            let number = i64::from_str_radix(id, 16).unwrap() - 1000;
            return Reply::json(otlp(number, "batches", in_base64));
        }
        let bounds = request.count("start").zip(request.count("end"));
        let Some((start, end)) =
            bounds.filter(|(start, end)| start < end && end - start <= 168 * 3600)
        else {
            return Reply::text(400, "invalid range");
        };
        let found =
            REQUESTS.filter(|number| (start..end).contains(&((START + 10 * number) as usize)));
        let listed = found.take(request.count("limit").unwrap_or(20));
        let traces = listed.map(|number| json!({"traceID": format!("{:x}", number + 1000)}));
        Reply::json(json!({"traces": Vec::from_iter(traces)}))
    })
}

#[test]
fn tempo_gives_the_same() {
    let desk = Desk::new();
    let mock = tempo();
    let source =
        json!({"type": "tempo", "base_url": mock.url, "headers": {"X-Scope-OrgID": "team"}});
    desk.configure(json!({"sources": {"traces": source}}));
    assert_db_is_found(&desk);
}
