//! The OpenAPI document, made from the table of routes.

use axum::http::StatusCode;
use probative_history::Inspection;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::route::Route;

const SCHEMAS: &str = "/components/schemas";
/// Where the replies' types stand until they join the requests'.
const REPLY_SCHEMAS: &str = "/replies";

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

/// A request may leave out a field that has a default, and a reply has it always. So each has its own schemas.
struct Generators {
    requests: SchemaGenerator,
    replies: SchemaGenerator,
}

/// Points each reference to a reply's type at the name that it has in the document.
fn redirect(value: &mut Value, name_of: &impl Fn(&str) -> String) {
    match value {
        Value::Object(members) => {
            if let Some(Value::String(target)) = members.get_mut("$ref")
                && let Some(name) = target.strip_prefix(&format!("#{REPLY_SCHEMAS}/"))
            {
                *target = format!("#{SCHEMAS}/{}", name_of(name));
            }
            for member in members.values_mut() {
                redirect(member, name_of);
            }
        }
        Value::Array(items) => {
            for item in items {
                redirect(item, name_of);
            }
        }
        _ => {}
    }
}

impl Generators {
    fn new() -> Self {
        let at = |path: &'static str| {
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = path.into())
        };
        Self {
            requests: at(SCHEMAS).into_generator(),
            replies: at(REPLY_SCHEMAS).for_serialize().into_generator(),
        }
    }

    /// Puts all the types into the document. A reply's type gets a suffix if a request's has its name and differs.
    fn add_to(mut self, document: &mut Value) {
        let requests = self.requests.take_definitions(true);
        let replies = self.replies.take_definitions(true);
        let name_of = |name: &str| match requests.get(name) {
            Some(other) if replies.get(name) != Some(other) => format!("{name}Reply"),
            _ => name.to_owned(),
        };
        let schemas = &mut document["components"]["schemas"];
        for (name, schema) in &requests {
            schemas[name] = schema.clone();
        }
        for (name, schema) in &replies {
            schemas[name_of(name)] = schema.clone();
        }
        redirect(document, &name_of);
    }
}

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

fn operation(route: &Route, generators: &mut Generators) -> Value {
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
        "parameters": parameters(route, &mut generators.requests),
        "responses": responses(route, &mut generators.replies),
    });
    if let Some(content) = body_content(route, &mut generators.requests) {
        operation["requestBody"] = json!({"required": true, "content": content});
    }
    operation
}

/// A check of the server's health, which takes no key.
fn health_check(summary: &str) -> Value {
    let responses = json!({"200": {"description": "Yes"}, "503": {"description": "No"}});
    json!({"get": {"summary": summary, "security": [], "responses": responses}})
}

fn problem_schema(generator: &mut SchemaGenerator) -> Value {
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
    let properties = json!({"error": error, "inspection": generator.subschema_for::<Inspection>()});
    json!({"type": "object", "required": ["error"], "properties": properties})
}

pub fn openapi() -> Value {
    let mut generators = Generators::new();
    let mut paths = json!({
        "/healthz": health_check("Whether the process answers"),
        "/readyz": health_check("Whether the store answers, and it is not stopping"),
    });
    for route in crate::api::routes() {
        if route.path != crate::mcp::PATH {
            let method = route.method.as_str().to_lowercase();
            paths[&route.path][method] = operation(&route, &mut generators);
        }
    }
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {"title": "Probative", "version": "1"},
        "paths": paths,
        "components": {
            "schemas": {"Problem": problem_schema(&mut generators.replies)},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    });
    generators.add_to(&mut document);
    document
}
