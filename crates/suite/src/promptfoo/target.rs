//! Makes an agent of each HTTP or WebSocket target.

use serde_json::{Map, Value, json};

use super::body::{Binding, TemplateWriter, fill_structure, has_input, has_stand_in};
use super::listing::Test;
use super::notes::Notes;
use super::paths::{Place, default_steps, reply_place, session_place};
use super::secrets::WrittenSecrets;
use super::{items, members, slug};

/// The keys of a target's `config` that are brought over.
const READ_KEYS: [&str; 15] = [
    "auth",
    "body",
    "headers",
    "messageTemplate",
    "method",
    "queryParams",
    "responseParser",
    "sessionParser",
    "sessionSource",
    "stateful",
    "streamResponse",
    "tls",
    "transformResponse",
    "url",
    "useHttps",
];
/// With one of these keys, what we would send is not what promptfoo sends.
const BLOCKING_KEYS: [&str; 5] = [
    "request",
    "transformRequest",
    "multipart",
    "signatureAuth",
    "session",
];
/// This is no JSONPath, so the agent is refused until its user has given one.
const PATH_TO_GIVE: &str = "replace this with the JSONPath of the reply's text";

#[derive(Default)]
pub(super) struct Targets {
    pub agents: Map<String, Value>,
    pub bindings: Vec<Binding>,
}

/// An agent's entry, while it is being made.
pub(super) struct Draft<'a> {
    pub name: String,
    pub entry: Value,
    pub binding: Binding,
    pub secrets: &'a WrittenSecrets,
    pub notes: Notes,
}

/// A provider's id and its settings. It is written as an id alone, as a map with an id, or as a map under its id.
fn id_and_settings(provider: &Value) -> (&str, &Value) {
    if let Some(id) = provider.as_str().or(provider["id"].as_str()) {
        return (id, provider);
    }
    match members(provider).next() {
        Some((id, settings)) => (id, settings),
        None => ("", provider),
    }
}

fn scheme(id: &str) -> &str {
    id.split(':').next().unwrap_or_default()
}

fn is_socket(id: &str) -> bool {
    matches!(scheme(id), "ws" | "wss" | "websocket")
}

fn content_type(config: &Value) -> String {
    let mut headers = members(&config["headers"]);
    let header = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    let kind = header.and_then(|(_, kind)| kind.as_str());
    kind.unwrap_or_default().to_lowercase()
}

impl Draft<'_> {
    pub(super) fn leave_out(&mut self, what: impl Into<String>) {
        self.notes.leave_out(what, &self.name);
    }

    /// The filled body, with its `request_format`.
    fn body(&self, config: &Value, is_socket: bool) -> Result<(Value, &'static str), String> {
        let kind = content_type(config);
        let is_form = kind.contains("x-www-form-urlencoded");
        let body = &config[if is_socket { "messageTemplate" } else { "body" }];
        let Some(template) = body.as_str() else {
            let format = if is_form { "form" } else { "json" };
            return Ok((fill_structure(body, &self.binding)?, format));
        };
        if is_form {
            let fields = url::form_urlencoded::parse(template.as_bytes());
            let fields = fields.map(|(name, value)| (name.into_owned(), json!(value)));
            let fields = Value::Object(fields.collect());
            return Ok((fill_structure(&fields, &self.binding)?, "form"));
        }
        let filled = self.binding.fill(template)?;
        match serde_json::from_str::<Value>(&filled) {
            Ok(data) => Ok((data, "json")),
            Err(_) if kind.contains("json") || filled.trim_start().starts_with('{') => {
                Err("is not JSON once it is filled".to_owned())
            }
            Err(_) => Ok((filled.into(), "text")),
        }
    }

    fn take_request(&mut self, url: &str, config: &Value, is_socket: bool) -> Result<(), String> {
        let body = self.body(config, is_socket);
        let (mut request, mut format) = body.map_err(|cause| format!("its body {cause}"))?;
        let query = fill_structure(&config["queryParams"], &self.binding);
        let mut query = query.map_err(|cause| format!("its queryParams {cause}"))?;
        if let Some(parameters) = query.as_object_mut() {
            let is_changing = |value: &Value| has_stand_in(&value.to_string());
            let mut changing = parameters.clone();
            changing.retain(|_, value| is_changing(value));
            parameters.retain(|_, value| !is_changing(value));
            if !changing.is_empty() {
                if !request.is_null() {
                    return Err("both its body and its query change with each call".to_owned());
                }
                request = changing.into();
                format = "query";
            }
        }
        if !has_input(&request) {
            return Err("it sends neither {{prompt}} nor one variable in its place".to_owned());
        }
        self.take_url(url, &query)?;

        if !is_socket {
            let usual = if format == "query" { "GET" } else { "POST" };
            let method = config["method"].as_str().unwrap_or(usual).to_uppercase();
            match method.as_str() {
                "POST" => {}
                "GET" | "PUT" | "PATCH" => self.entry["method"] = method.into(),
                _ => return Err("its method is none of POST, GET, PUT and PATCH".to_owned()),
            }
            if format != "json" {
                self.entry["request_format"] = format.into();
            }
        }
        let mut writer = TemplateWriter {
            agent: &self.name,
            secrets: self.secrets,
            notes: &mut self.notes,
        };
        self.entry["request"] = writer.write(&request);
        Ok(())
    }

    fn take_reply(&mut self, config: &Value, is_socket: bool) {
        let keys = ["streamResponse", "transformResponse", "responseParser"];
        let Some(key) = keys.into_iter().find(|key| !config[key].is_null()) else {
            return;
        };
        let is_stream = key == "streamResponse";
        let root = if is_socket { "data" } else { "json" };
        let code = config[key].as_str().filter(|_| !is_stream);
        match code.and_then(|code| reply_place(code, root)) {
            Some(Place::WholeBody) => {}
            Some(Place::Path(path)) => self.entry["reply"]["text"] = path.into(),
            Some(Place::Header(_)) | None => {
                // To check the whole body instead would let an echo of the prompt meet an assertion.
                self.entry["reply"]["text"] = PATH_TO_GIVE.into();
                self.leave_out(format!("the JavaScript of {key}"));
                let keys = if is_stream {
                    "reply.text and reply.stream_end"
                } else {
                    "reply.text"
                };
                let step = format!("Give {} its {keys}. It is refused until then.", self.name);
                self.notes.ask(step);
            }
        }
    }

    /// Follows the reply's path by the steps that every test takes into the output.
    fn extend_reply(&mut self, steps: &str) {
        let path = self.entry["reply"]["text"].as_str().unwrap_or("$");
        if path != PATH_TO_GIVE && !steps.is_empty() {
            self.entry["reply"]["text"] = format!("{path}{steps}").into();
        }
    }

    fn take_session(&mut self, config: &Value) {
        let parser = &config["sessionParser"];
        match parser.as_str().and_then(session_place) {
            Some(Place::Path(path)) => self.entry["reply"]["session"] = path.into(),
            Some(Place::Header(name)) if name.eq_ignore_ascii_case("set-cookie") => {
                self.entry["stateful"] = true.into();
            }
            Some(Place::Header(name)) => self.entry["reply"]["session_header"] = name.into(),
            None if parser.is_null() => {}
            Some(Place::WholeBody) | None => self.leave_out("the JavaScript of sessionParser"),
        }
    }

    fn take_config(&mut self, id: &str, config: &Value) -> Result<(), String> {
        if let Some(key) = BLOCKING_KEYS.iter().find(|key| !config[**key].is_null()) {
            return Err(format!("it uses {key}"));
        }
        let is_socket = is_socket(id);
        self.take_request(config["url"].as_str().unwrap_or(id), config, is_socket)?;
        self.take_auth(&config["auth"])?;
        self.take_headers(&config["headers"]);
        self.take_reply(config, is_socket);
        self.take_session(config);
        for (key, value) in members(&config["tls"]) {
            match value.as_str() {
                Some(path) if key == "caPath" && !path.contains("{{") => {
                    self.entry["ca_file"] = path.into();
                }
                _ => self.leave_out(format!("the setting tls.{key}")),
            }
        }
        for (key, _) in members(config) {
            if !READ_KEYS.contains(&key.as_str()) {
                self.leave_out(format!("the setting {key}"));
            }
        }
        // No secret may get through, wherever in the entry it has come to stand.
        if self.secrets.is_in(&self.entry.to_string()) {
            return Err("a secret is written into what it sends".to_owned());
        }
        Ok(())
    }
}

fn free_name(label: &Value, secrets: &WrittenSecrets, taken: &Map<String, Value>) -> String {
    let mut stem = slug(&secrets.blank_out(label.as_str().unwrap_or_default()));
    if stem.is_empty() {
        stem = "target".to_owned();
    }
    let mut name = stem.clone();
    let mut number = 1;
    while taken.contains_key(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}

pub(super) fn convert(
    document: &Value,
    tests: &[Test],
    secrets: &WrittenSecrets,
    notes: &mut Notes,
) -> Targets {
    let mut targets = Targets::default();
    let steps = default_steps(document).unwrap_or_default();
    let providers = items(&document["targets"])
        .iter()
        .chain(items(&document["providers"]));
    for (number, provider) in (1..).zip(providers) {
        let (id, settings) = id_and_settings(provider);
        if !is_socket(id) && !matches!(scheme(id), "http" | "https") && !id.starts_with("{{") {
            let what =
                "targets that are not HTTP or a WebSocket (a model is model:PROVIDER/MODEL here)";
            // Only the kind is named, since the rest of an id may be a command with a key in it.
            notes.leave_out(what, &format!("target {number} ({})", slug(scheme(id))));
            continue;
        }
        let config = &settings["config"];
        let sent = ["url", "headers", "body", "queryParams", "messageTemplate"];
        let sent = json!([id, sent.map(|key| &config[key])]);
        let mut draft = Draft {
            name: free_name(&settings["label"], secrets, &targets.agents),
            entry: json!({}),
            binding: Binding::new(&sent, tests),
            secrets,
            notes: Notes::default(),
        };
        let taken = match settings.get("transform") {
            Some(_) => Err("it uses transform".to_owned()),
            None => draft.take_config(id, config),
        };
        match taken {
            Ok(()) => {
                draft.extend_reply(&steps);
                notes.absorb(draft.notes);
                targets.agents.insert(draft.name, draft.entry);
                targets.bindings.push(draft.binding);
            }
            Err(cause) => notes.leave_out(format!("target {number}, since {cause}"), ""),
        }
    }
    if targets.agents.is_empty() && !steps.is_empty() {
        notes.ask(format!(
            "End your agent's reply.text with {steps}, as defaultTest's transform does."
        ));
    }
    targets
}
