//! Brings over a target's address, headers and credentials. A secret becomes the name of a variable.

use probative_net::is_loopback;
use serde_json::{Value, json};
use url::Url;

use super::body::{has_stand_in, is_session};
use super::nunjucks::{environment_variable, sole_environment_variable};
use super::secrets::{is_secret_name, looks_like_key};
use super::target::Draft;
use super::{items, members};

const AUTHORIZATION: &str = "Authorization";

/// Whether a header's name suggests a secret. A server refuses the same names from a tenant.
fn is_secret_header(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = ["auth", "key", "token", "secret", "cookie", "session"];
    is_secret_name(&name) || words.iter().any(|word| name.contains(word))
}

impl Draft<'_> {
    /// Makes up the name of a variable, and asks the user to set it.
    fn new_variable(&mut self, suffix: &str, holds: &str) -> String {
        let variable = format!("{}_{suffix}", self.name.replace('-', "_").to_uppercase());
        let variable = variable.trim_start_matches(|c: char| c.is_ascii_digit());
        self.notes
            .ask(format!("Set {variable} to {holds}. It was not copied."));
        variable.to_owned()
    }

    /// The variable that `written` names, or else a new one.
    fn variable_for(&mut self, written: &str, suffix: &str, holds: &str) -> String {
        match sole_environment_variable(written) {
            Some(variable) => variable.to_owned(),
            None => self.new_variable(suffix, holds),
        }
    }

    fn holds_secret(&self, url: &Url) -> bool {
        url.query_pairs().any(|(name, _)| is_secret_name(&name))
            || looks_like_key(&url[url::Position::BeforePath..])
            || self.secrets.is_in(url.as_str())
    }

    /// `query` holds the parameters that are the same in every call.
    pub(super) fn take_url(&mut self, written: &str, query: &Value) -> Result<(), String> {
        let reads_env = |text: &str| text.contains("env.") && text.contains("{{");
        if let Some(("", variable, path)) = environment_variable(written)
            && members(query).next().is_none()
            && !path.contains('?')
            && !looks_like_key(path)
        {
            self.entry["url_env"] = variable.into();
            if !path.is_empty() {
                self.entry["path"] = path.into();
            }
            return Ok(());
        }
        if reads_env(written) || reads_env(&query.to_string()) {
            self.take_secret_url();
            return Ok(());
        }
        let filled = self.binding.fill(written);
        let filled = filled.map_err(|cause| format!("its url {cause}"))?;
        if has_stand_in(&filled) {
            return Err("its url changes with each prompt or session".to_owned());
        }
        let mut url = Url::parse(&filled).map_err(|_| "its url is not a URL".to_owned())?;
        for (name, value) in members(query) {
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            url.query_pairs_mut().append_pair(name, &value);
        }
        if url.password().is_some() || !url.username().is_empty() {
            // These fail only for a URL that can have no user.
            let _ = url.set_password(None);
            let _ = url.set_username("");
            self.take_basic_auth();
        }
        if matches!(url.scheme(), "http" | "ws") && !is_loopback(&url) {
            let step = format!(
                "Give {} an address with TLS, or add allow_http: true to its entry.",
                self.name
            );
            self.notes.ask(step);
        }
        if self.holds_secret(&url) {
            self.take_secret_url();
        } else {
            self.entry["url"] = url.as_str().into();
        }
        Ok(())
    }

    fn take_secret_url(&mut self) {
        let holds = "the target's whole URL with its query, which may hold a secret";
        self.entry["url_env"] = self.new_variable("URL", holds).into();
    }

    /// An agent has one credential. If it has one already, this notes that `what` is left out.
    fn has_room_for(&mut self, what: &str) -> bool {
        let is_taken = !self.entry["token_env"].is_null() || !self.entry["token_url"].is_null();
        if is_taken {
            self.leave_out(format!("{what}, since an agent has only one secret"));
        }
        !is_taken
    }

    fn take_secret_header(&mut self, name: &str, written: &str) {
        if !self.has_room_for(&format!("the header {name}")) {
            return;
        }
        let bearer = written.strip_prefix("Bearer ");
        if let Some(token) = bearer.filter(|_| name.eq_ignore_ascii_case(AUTHORIZATION)) {
            self.entry["token_env"] = self.variable_for(token, "TOKEN", "the bearer token").into();
            return;
        }
        let holds = format!("the whole value of the header {name}");
        self.entry["token_env"] = self.variable_for(written, "TOKEN", &holds).into();
        self.entry["token_header"] = name.into();
    }

    fn take_basic_auth(&mut self) {
        if self.has_room_for("the user's name and password") {
            let holds = "the word Basic, a space, and USER:PASSWORD in base64";
            self.entry["token_env"] = self.new_variable("TOKEN", holds).into();
            self.entry["token_header"] = AUTHORIZATION.into();
        }
    }

    fn take_oauth(&mut self, auth: &Value) -> Result<(), String> {
        let text = |key: &str| auth[key].as_str().unwrap_or_default();
        let token_url = Url::parse(text("tokenUrl")).ok();
        let token_url = token_url.filter(|url| url.password().is_none() && !self.holds_secret(url));
        let Some(token_url) = token_url.filter(|_| !text("tokenUrl").contains("{{")) else {
            return Err("its tokenUrl is not a plain URL".to_owned());
        };
        self.entry["token_url"] = token_url.as_str().into();
        match &auth["clientId"] {
            Value::String(id) if !id.contains("{{") => self.entry["client_id"] = json!(id),
            _ => {
                let variable = self.variable_for(text("clientId"), "CLIENT_ID", "the client's id");
                self.entry["client_id_env"] = variable.into();
            }
        }
        let variable =
            self.variable_for(text("clientSecret"), "CLIENT_SECRET", "the client secret");
        self.entry["client_secret_env"] = variable.into();
        let scopes: Vec<&str> = items(&auth["scopes"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if !scopes.is_empty() {
            self.entry["scope"] = scopes.join(" ").into();
        }
        Ok(())
    }

    pub(super) fn take_auth(&mut self, auth: &Value) -> Result<(), String> {
        let text = |key: &str| auth[key].as_str().unwrap_or_default();
        match text("type") {
            _ if auth.is_null() => {}
            "bearer" => {
                self.take_secret_header(AUTHORIZATION, &format!("Bearer {}", text("token")))
            }
            "api_key" if text("placement") == "query" => {
                if let Some(entry) = self.entry.as_object_mut() {
                    entry.retain(|key, _| key != "url" && key != "path");
                }
                self.take_secret_url();
            }
            "api_key" => self.take_secret_header(text("keyName"), text("value")),
            "basic" => self.take_basic_auth(),
            "oauth" if text("grantType") == "client_credentials" => self.take_oauth(auth)?,
            _ => self.leave_out("auth other than bearer, api_key, basic and client_credentials"),
        }
        Ok(())
    }

    pub(super) fn take_headers(&mut self, headers: &Value) {
        // The main credential gets the agent's one place for a secret.
        let mut headers: Vec<_> = members(headers).collect();
        headers.sort_by_key(|(name, _)| !name.eq_ignore_ascii_case(AUTHORIZATION));
        for (name, value) in headers {
            let written = value.as_str().map_or(value.to_string(), str::to_owned);
            match self.binding.fill(&written) {
                Ok(filled) if is_session(&filled) => self.entry["session_header"] = json!(name),
                Ok(filled) if has_stand_in(&filled) => {
                    // Cookies go back to the target without being named.
                    if !name.eq_ignore_ascii_case("cookie") {
                        self.leave_out(format!("the header {name}, which changes with each call"));
                    }
                }
                Ok(filled)
                    if !is_secret_header(name)
                        && !looks_like_key(&filled)
                        && !self.secrets.is_in(&filled) =>
                {
                    self.entry["headers"][name] = filled.into();
                }
                _ => self.take_secret_header(name, &written),
            }
        }
    }
}
