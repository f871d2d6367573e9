//! The routes, the MCP tools and the JSON Schemas keep the release's promises.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::compatibility::{Comparison, Direction, breaks};
use super::{fixture, read_fixture};
use crate::support::Desk;

/// The documents that users and their agents write.
const INPUTS: [&str; 6] = [
    "attack-rules-v1",
    "attack-suite-v1",
    "config-v1",
    "target-evidence-v1",
    "triage-v1-reply",
    "verify-case-v1",
];
const OPENAPI: &str = "openapi-v1";

fn released_schema(name: &str) -> Value {
    serde_json::from_str(&read_fixture(&format!("schemas/{name}.json"))).unwrap()
}

fn current_schema(name: &str) -> Value {
    serde_json::from_str(&Desk::new().ok(&format!("schema {name}"))).unwrap()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn parameters(operation: &Value) -> impl Iterator<Item = &Value> {
    operation["parameters"].as_array().into_iter().flatten()
}

fn same_parameter<'a>(operation: &'a Value, wanted: &Value) -> Option<&'a Value> {
    parameters(operation).find(|own| own["name"] == wanted["name"] && own["in"] == wanted["in"])
}

/// Compares the operations of two OpenAPI documents.
struct Operations<'a> {
    inputs: Comparison<'a>,
    outputs: Comparison<'a>,
    breaks: Vec<String>,
}

impl<'a> Operations<'a> {
    fn compare(&mut self, route: &str, released: &'a Value, current: &'a Value) {
        if current.is_null() {
            self.breaks.push(format!("{route} is gone"));
            return;
        }
        for key in ["operationId", "security"] {
            if released[key] != current[key] {
                self.breaks.push(format!("{route} has another {key}"));
            }
        }
        self.compare_parameters(route, released, current);

        let released_body = &released["requestBody"];
        let current_body = &current["requestBody"];
        if current_body["required"] == true && released_body["required"] != true {
            self.breaks.push(format!("{route} requires a body"));
        }
        let path = format!("{route} body");
        compare_content(&mut self.inputs, &path, released_body, current_body);

        for (status, response) in entries(&released["responses"]) {
            let path = format!("{route} {status}");
            match current["responses"].get(status) {
                Some(current) => compare_content(&mut self.outputs, &path, response, current),
                None => self.breaks.push(format!("{path} is gone")),
            }
        }
    }

    fn compare_parameters(&mut self, route: &str, released: &'a Value, current: &'a Value) {
        for parameter in parameters(released) {
            let path = format!("{route} {}", parameter["name"]);
            let Some(kept) = same_parameter(current, parameter) else {
                self.breaks.push(format!("{path} is gone"));
                continue;
            };
            self.inputs
                .compare(&path, &[&parameter["schema"]], &[&kept["schema"]]);
        }
        for parameter in parameters(current) {
            let before = same_parameter(released, parameter);
            let was_required = before.is_some_and(|before| before["required"] == true);
            if parameter["required"] == true && !was_required {
                let name = &parameter["name"];
                self.breaks.push(format!("{route} {name} is required"));
            }
        }
    }
}

fn compare_content<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    released: &'a Value,
    current: &'a Value,
) {
    for (media_type, content) in entries(&released["content"]) {
        if let Some(kept) = current["content"].get(media_type) {
            comparison.compare(path, &[&content["schema"]], &[&kept["schema"]]);
        } else if media_type != "*/*" {
            comparison
                .breaks
                .push(format!("{path} is not {media_type}"));
        }
    }
}

fn api_breaks(released: &Value, current: &Value) -> Vec<String> {
    let mut operations = Operations {
        inputs: Comparison::new(released, current, Direction::Input),
        outputs: Comparison::new(released, current, Direction::Output),
        breaks: Vec::new(),
    };
    for (path, methods) in entries(&released["paths"]) {
        for (method, operation) in entries(methods) {
            let route = format!("{method} {path}");
            operations.compare(&route, operation, &current["paths"][path][method]);
        }
    }
    let mut breaks = operations.breaks;
    breaks.extend(operations.inputs.breaks);
    breaks.extend(operations.outputs.breaks);
    breaks
}

#[test]
fn every_released_route_keeps_its_scope_parameters_statuses_and_fields() {
    let breaks = api_breaks(&released_schema(OPENAPI), &current_schema(OPENAPI));
    assert!(breaks.is_empty(), "{breaks:#?}");
}

#[test]
fn each_kind_of_change_to_a_route_is_a_break() {
    let released = released_schema(OPENAPI);
    let assert_breaks = |pointer: &str, value: Value, expected: &str| {
        let mut changed = released.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        let breaks = api_breaks(&released, &changed);
        let is_found = breaks.iter().any(|found| found.ends_with(expected));
        assert!(is_found, "no {expected:?} in {breaks:#?}");
    };

    let route = "/paths/~1api~1v1~1evaluations~1replay";
    for (part, value, expected) in [
        ("post", Value::Null, "/evaluations/replay is gone"),
        ("post/security/0/key/0", json!("admin"), "another security"),
        ("post/responses", json!({}), "202 is gone"),
        ("post/requestBody/content", json!({}), "application/json"),
        ("get/parameters/0/name", json!("from"), "\"offset\" is gone"),
        ("get/parameters/0/required", json!(true), "is required"),
        ("get/parameters/0/schema/type", json!("string"), "integer"),
    ] {
        assert_breaks(&format!("{route}/{part}"), value, expected);
    }
    for (part, value, expected) in [
        ("ReplayBody/properties", json!({}), "body.since is gone"),
        ("Evaluation/required", json!([]), ".id may be absent"),
        ("Evaluation/properties/id/type", json!("null"), "be null"),
    ] {
        assert_breaks(&format!("/components/schemas/{part}"), value, expected);
    }
}

#[test]
fn every_released_schema_keeps_its_fields_types_and_values() {
    let mut found = Vec::new();
    let mut compared = 0;
    for file in std::fs::read_dir(fixture("schemas")).unwrap() {
        let path = file.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == OPENAPI {
            continue;
        }
        let direction = if INPUTS.contains(&name) {
            Direction::Input
        } else {
            Direction::Stored
        };
        let released = released_schema(name);
        found.extend(breaks(name, &released, &current_schema(name), direction));
        compared += 1;
    }
    assert_eq!(compared, 19);
    assert!(found.is_empty(), "{found:#?}");
}

fn current_mcp_tools() -> Vec<Value> {
    let desk = Desk::new();
    let mut server = desk.command("mcp").spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        writeln!(input, "{message}").unwrap();
    }
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let listing: Value = serde_json::from_str(&replies.nth(1).unwrap().unwrap()).unwrap();
    drop(input);
    server.wait().unwrap();
    listing["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn every_released_mcp_tool_takes_the_arguments_that_it_took() {
    let released: Vec<Value> = serde_json::from_str(&read_fixture("mcp-tools.json")).unwrap();
    assert!(released.iter().any(|tool| tool["name"] == "start_replay"));
    let current = current_mcp_tools();
    for tool in &released {
        let name = tool["name"].as_str().unwrap();
        let kept = current.iter().find(|kept| kept["name"] == name);
        let kept = kept.unwrap_or_else(|| panic!("the tool {name} is gone"));
        let found = breaks(
            name,
            &tool["inputSchema"],
            &kept["inputSchema"],
            Direction::Input,
        );
        assert!(found.is_empty(), "{found:#?}");
        assert_eq!(
            kept["annotations"]["readOnlyHint"], tool["annotations"]["readOnlyHint"],
            "{name}"
        );
    }
}
