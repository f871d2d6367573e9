//! The OpenAPI document, made from the table of routes.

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

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let text = json!({"type": "string"});
    let in_path = route
        .path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = in_path
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": text}))
        .collect();
    let query = route
        .query
        .map(|schema| schema(generator).to_value())
        .unwrap_or_default();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let is_required = query["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into()));
        parameters
            .push(json!({"name": name, "in": "query", "required": is_required, "schema": schema}));
    }
    if route.status == 202 && route.body.is_some() {
        parameters
            .push(json!({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 200}}));
    }
    let problem = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    let mut responses: Map<_, _> = PROBLEMS
        .iter()
        .map(|(status, meaning)| {
            (
                (*status).to_owned(),
                json!({"description": meaning, "content": problem}),
            )
        })
        .collect();
    let content = route.reply.map_or(
        json!({"*/*": {}}),
        |schema| json!({"application/json": {"schema": schema(generator)}}),
    );
    responses.insert(
        route.status.as_str().to_owned(),
        json!({"description": "Done", "content": content}),
    );
    let mut operation = json!({
        "operationId": format!("{}{}", route.method.as_str().to_lowercase(), route.path.replace("/api/v1", "").replace(['{', '}'], "").replace('/', "_")),
        "summary": route.summary, "security": [{"key": [route.scope.name()]}], "parameters": parameters, "responses": responses,
    });
    if route.is_upload {
        operation["requestBody"] = json!({"required": true, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}});
    } else if let Some(schema) = route.body {
        operation["requestBody"] = json!({"required": true, "content": {"application/json": {"schema": schema(generator)}}});
    }
    operation
}

pub fn openapi() -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let open = |summary: &str| json!({"get": {"summary": summary, "security": [], "responses": {"200": {"description": "Yes"}, "503": {"description": "No"}}}});
    let mut paths = json!({"/healthz": open("Whether the process answers"), "/readyz": open("Whether the store answers, and it is not stopping")});
    for route in crate::api::routes()
        .iter()
        .filter(|route| route.path != crate::mcp::PATH)
    {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route, &mut generator);
    }
    let mut schemas = generator.take_definitions(true);
    let error = json!({"type": "object", "required": ["code", "message"], "properties": {"code": {"type": "string"}, "message": {"type": "string"}}});
    schemas.insert(
        "Problem".to_owned(),
        json!({"type": "object", "required": ["error"], "properties": {"error": error}}),
    );
    json!({
        "openapi": "3.1.0", "info": {"title": "Probative", "version": "1"}, "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    })
}
