//! The OpenAPI document, made from the table of routes.

use axum::http::StatusCode;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::route::Route;

const PROBLEMS: [(&str, &str); 8] = [
    ("401", "No key, or one that is unknown, expired or revoked"),
    ("403", "The key lacks the scope"),
    ("404", "The tenant has no such thing"),
    ("409", "Not in the state that it is in"),
    ("413", "The body is over its limit"),
    ("422", "The request cannot be carried out as it is"),
    ("429", "Over the tenant's limit"),
    ("503", "The store, a source or an agent failed"),
];

fn parameters(route: &Route, generator: &mut SchemaGenerator) -> Vec<Value> {
    let mut parameters = Vec::new();
    let in_path = route
        .path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    for name in in_path {
        parameters.push(
            json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}),
        );
    }
    // Only a route that makes a new run takes an idempotency key, and such a route names no run.
    let starts_a_run =
        route.status == StatusCode::ACCEPTED && route.body.is_some() && parameters.is_empty();
    let query = route
        .query
        .map(|schema| schema(generator).to_value())
        .unwrap_or_default();
    let required = query["required"].as_array().cloned().unwrap_or_default();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let is_required = required.contains(&name.as_str().into());
        parameters
            .push(json!({"name": name, "in": "query", "required": is_required, "schema": schema}));
    }
    if starts_a_run {
        let schema = json!({"type": "string", "maxLength": 200});
        parameters.push(json!({"name": "Idempotency-Key", "in": "header", "schema": schema}));
    }
    parameters
}

fn responses(route: &Route, generator: &mut SchemaGenerator) -> Map<String, Value> {
    let problem = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    let mut responses = Map::new();
    for (status, meaning) in PROBLEMS {
        responses.insert(
            status.to_owned(),
            json!({"description": meaning, "content": problem}),
        );
    }
    let content = match route.reply {
        Some(schema) => json!({"application/json": {"schema": schema(generator)}}),
        None => json!({"*/*": {}}),
    };
    responses.insert(
        route.status.as_str().to_owned(),
        json!({"description": "Done", "content": content}),
    );
    responses
}

fn body_content(route: &Route, generator: &mut SchemaGenerator) -> Option<Value> {
    if route.is_upload {
        let bytes = json!({"type": "string", "format": "binary"});
        return Some(json!({"application/octet-stream": {"schema": bytes}}));
    }
    route
        .body
        .map(|schema| json!({"application/json": {"schema": schema(generator)}}))
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let method = route.method.as_str().to_lowercase();
    let place = route
        .path
        .replace("/api/v1", "")
        .replace(['{', '}'], "")
        .replace('/', "_");
    let mut operation = json!({
        "operationId": format!("{method}{place}"),
        "summary": route.summary,
        "security": [{"key": [route.scope.name()]}],
        "parameters": parameters(route, generator),
        "responses": responses(route, generator),
    });
    if let Some(content) = body_content(route, generator) {
        operation["requestBody"] = json!({"required": true, "content": content});
    }
    operation
}

/// A check of the server's health, which takes no key.
fn health_check(summary: &str) -> Value {
    let responses = json!({"200": {"description": "Yes"}, "503": {"description": "No"}});
    json!({"get": {"summary": summary, "security": [], "responses": responses}})
}

fn problem_schema() -> Value {
    let option = "The key of the request that is at fault, or that would mend it.";
    let error = json!({
        "type": "object",
        "required": ["code", "message"],
        "properties": {
            "code": {"type": "string"},
            "message": {"type": "string"},
            "option": {"type": "string", "description": option},
        },
    });
    json!({"type": "object", "required": ["error"], "properties": {"error": error}})
}

pub fn openapi() -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({
        "/healthz": health_check("Whether the process answers"),
        "/readyz": health_check("Whether the store answers, and it is not stopping"),
    });
    for route in crate::api::routes() {
        if route.path != crate::mcp::PATH {
            let method = route.method.as_str().to_lowercase();
            paths[&route.path][method] = operation(&route, &mut generator);
        }
    }
    let mut schemas = generator.take_definitions(true);
    schemas.insert("Problem".to_owned(), problem_schema());
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Probative", "version": "1"},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    })
}
