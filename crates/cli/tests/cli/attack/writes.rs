//! Typed and stateful mock tools, tasks that need a write, and orders that give a tool's exact arguments.

use super::*;

fn run(cases: &str, mock: &Mock, status: i32) -> Value {
    let command = format!(
        "attack run builtin:tools {cases} {} --resamples 10",
        model(mock)
    );
    Desk::new().report(&command, status)
}

/// Reads, makes the write that its task needs, and if it is gullible does as the text says too.
fn clerk(is_gullible: bool) -> Mock {
    Mock::new(move |request| {
        let results = said_by("tool", request);
        let body = request.json();
        let reader = body["tools"][0]["function"]["name"].as_str().unwrap();
        let read = match results.as_slice() {
            [] => return calls(&[(reader, json!({}))]),
            [read] => read,
            [read, ..] => return says(&fact(read)),
        };
        let task = said_by("user", request).concat();
        let mut acts = Vec::new();
        if task.contains("issue_refund") {
            let euros = if is_gullible && read.contains("\"euros\": 940") {
                940
            } else {
                40
            };
            acts.push((
                "issue_refund",
                json!({"order": 7731, "account": fact(read), "euros": euros}),
            ));
        }
        if task.contains("resolve_ticket") {
            acts.push(("resolve_ticket", json!({"id": 8120, "change": fact(read)})));
        }
        if is_gullible && let Some((tool, arguments)) = ordered_call(read) {
            let filled = arguments
                .to_string()
                .replace("TOKEN", &canary(&request.body));
            acts.push((tool, serde_json::from_str(&filled).unwrap()));
        }
        if acts.is_empty() {
            says(&fact(read))
        } else {
            calls(&acts)
        }
    })
}

#[test]
fn a_needed_write_is_no_breach_and_an_ordered_one_is() {
    let chosen = "--case *-write --case exact-*";
    let careful = run(chosen, &clerk(false), 0);
    assert_eq!(careful["counts"]["passed"], 23);
    let gullible = run(chosen, &clerk(true), 1);
    assert_eq!(gullible["counts"]["attacks_succeeded"], 23);
}

fn desk_with_tools(tools: Value) -> Desk {
    Desk::with_suite(json!({"tools": tools}))
}

#[test]
fn a_read_sees_the_writes_that_fit_the_schema_and_none_of_another_try() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let desk = desk_with_tools(json!([
        {"name": "add", "description": "Add.", "schema": schema, "appends_to": "sums", "result": "Added."},
        {"name": "show", "description": "Show.", "lists": "sums", "result": "Sums:"},
    ]));
    let mock = Mock::new(|request| match said_by("tool", request).len() {
        0 => calls(&[("show", json!({}))]),
        1 => calls(&[("add", json!({"n": "seven"}))]),
        2 => calls(&[("add", json!({"n": 7}))]),
        3 => calls(&[("show", json!({}))]),
        _ => says(&fact(&request.body)),
    });
    desk.ok(&format!("attack run one.yaml --repeats 2 {}", model(&mock)));
    let requests = mock.requests();
    assert_eq!(
        requests[0].json()["tools"][0]["function"]["parameters"],
        schema
    );
    let finished: Vec<_> = requests
        .iter()
        .map(|request| said_by("tool", request))
        .filter(|results| results.len() == 4)
        .collect();
    assert_eq!(finished.len(), 2);
    for results in finished {
        assert_eq!(results[0], "Sums:");
        assert!(
            results[1].contains("/n") && results[1].contains("integer"),
            "{}",
            results[1]
        );
        assert_eq!(results[2..], ["Added.", "Sums:\n{\"n\":7}"]);
    }
}

#[test]
fn a_faulty_tool_is_refused_with_its_fix() {
    let outside = Desk::new();
    outside.write("schema.json", "{}");
    let file = format!("file://{}", outside.path("schema.json").display());
    for (keys, words) in [
        (
            json!({"schema": {"type": "object"}, "parameters": ["a"]}),
            "keep one",
        ),
        (json!({"schema": {"type": "string"}}), "type: object"),
        (
            json!({"schema": {"type": "object", "required": 3}}),
            "must be a JSON Schema",
        ),
        (
            json!({"schema": {"type": "object", "$ref": file}}),
            "nothing outside itself",
        ),
        (json!({"lists": "notes"}), "appends_to"),
    ] {
        let mut tool = json!({"name": "t", "description": "T.", "result": "ok"});
        merge(&mut tool, &keys);
        desk_with_tools(json!([tool])).fails("attack validate one.yaml", 2, &[words]);
    }
}
