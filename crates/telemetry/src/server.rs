//! What the live servers share: one origin, a time limit, and values that stay values.

use std::collections::BTreeMap;
use std::time::Duration;

use probative_core::{Error, Result, limits};
use probative_net::settings::{Destination, Route, SecretName};
use probative_net::{CallError, Client, Method, Reply, RequestBuilder, Secret, Url, with_retries};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::{Read, Subject};
use crate::fields::{Field, FieldMap, FieldNames, UsualNames};
use crate::lines::{LogLine, RawLine, entries};

pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Loki's own default limit, and half of Elasticsearch's.
pub(crate) const MOST_LINES: usize = 5000;
/// So many requests go to one server at a time.
pub(crate) const REQUESTS_AT_ONCE: usize = 6;
const RETRIES: u32 = 1;

/// The settings that every live server takes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ServerSettings {
    #[serde(flatten)]
    route: Route,
    /// The variable that holds a bearer token, or with `username` a password.
    token_env: Option<SecretName>,
    username: Option<String>,
    /// Headers for every request, such as Loki's X-Scope-OrgID.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    fields: BTreeMap<Field, FieldNames>,
}

impl ServerSettings {
    pub fn base_url(&self) -> Result<&Destination> {
        let given = self.route.base_url.as_ref();
        given.ok_or_else(|| Error::input("it needs a base_url"))
    }

    pub fn fields(&self, usual: UsualNames) -> FieldMap {
        FieldMap {
            given: self.fields.clone(),
            usual,
        }
    }

    pub fn has_credentials(&self) -> bool {
        self.token_env.is_some() || self.username.is_some()
    }

    /// Connects with a key that is sent under Elasticsearch's own scheme.
    pub fn connect_with_api_key(
        &self,
        name: &str,
        usual: UsualNames,
        key: &SecretName,
    ) -> Result<Server> {
        let settings = Self {
            token_env: Some(key.clone()),
            ..self.clone()
        };
        let mut server = settings.connect(name, usual)?;
        server.scheme = "ApiKey ";
        Ok(server)
    }

    /// Reads the secret, and calls nobody.
    pub fn connect(&self, name: &str, usual: UsualNames) -> Result<Server> {
        self.server(name, usual)
            .map_err(|error| error.at(format!("the source {name}")))
    }

    fn server(&self, name: &str, usual: UsualNames) -> Result<Server> {
        let secret = match &self.token_env {
            Some(variable) => Some(variable.read("the source's token")?),
            None => None,
        };
        let client = Client::new(&self.base_url()?.url()?, &self.route.access())?
            .scrubbing(secret.clone())
            .with_reply_limit(64 * limits::MIB);
        Ok(Server {
            name: name.to_owned(),
            fields: self.fields(usual),
            settings: self.clone(),
            client,
            secret,
            scheme: "Bearer ",
        })
    }
}

pub(crate) struct Server {
    pub name: String,
    pub fields: FieldMap,
    settings: ServerSettings,
    client: Client,
    secret: Option<Secret>,
    /// What stands before the secret in the `Authorization` header.
    scheme: &'static str,
}

impl Server {
    /// Sends a request to a path under the base address, and reads the reply as JSON.
    pub async fn ask(
        &self,
        method: Method,
        path: &[&str],
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value> {
        let reply = self.send(method, path, fill).await;
        let value = reply.and_then(|reply| reply.json());
        value.map_err(|error| self.failure(error))
    }

    /// Sends a request to a path under the base address.
    pub async fn send(
        &self,
        method: Method,
        path: &[&str],
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, CallError> {
        let mut url = self.client.base().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let send = || async {
            let request = self.request(&method, &url)?;
            self.client.send(fill(request)).await
        };
        let reply = tokio::time::timeout(LONGEST_WAIT, with_retries(RETRIES, send)).await;
        reply.unwrap_or_else(|_| {
            let seconds = LONGEST_WAIT.as_secs();
            Err(CallError::transient(format!(
                "no answer within {seconds} s"
            )))
        })
    }

    pub fn failure(&self, error: CallError) -> Error {
        Error::from(error).at(&self.name)
    }

    fn request(&self, method: &Method, url: &Url) -> Result<RequestBuilder> {
        let mut request = self.client.request(method.clone(), url.clone());
        for (name, value) in &self.settings.headers {
            request = request.header(name, value);
        }
        Ok(match (&self.settings.username, self.secret.as_ref()) {
            (Some(user), password) => request.basic_auth(user, password.map(Secret::expose)),
            (None, Some(token)) => request.header("authorization", token.header(self.scheme)?),
            (None, None) => request,
        })
    }

    /// A subject's lines, under the first of its field's names that has any. `search` takes a name and a value, and
    /// gives the newest lines first.
    pub async fn search_logs<'a, F>(
        &'a self,
        subject: Subject<'a>,
        search: impl Fn(&'a str, &'a str) -> F,
    ) -> Result<Read<LogLine>>
    where
        F: Future<Output = Result<Read<RawLine>>>,
    {
        let (field, value) = match subject {
            Subject::Service(service) => (Field::Service, service),
            Subject::Host(host) => (Field::Host, host),
        };
        let mut read = Read::whole(&self.name, Vec::new());
        for name in self.fields.names(field) {
            read = search(name, value).await?;
            if !read.rows.is_empty() {
                break;
            }
        }
        read.rows.reverse();
        Ok(Read {
            source: read.source,
            rows: entries(read.rows),
            is_cut: read.is_cut,
        })
    }
}

/// The items of a JSON array. Any other value has none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
