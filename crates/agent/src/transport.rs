//! How a request travels to an agent with a URL: the protocol, the method and the form of the body.

use probative_core::{Error, Result};
use probative_net::{Method, RequestBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentProtocol {
    #[default]
    Http,
    WebSocket,
    A2a,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum HttpMethod {
    #[default]
    Post,
    Put,
    Patch,
    Get,
}

impl From<HttpMethod> for Method {
    fn from(method: HttpMethod) -> Self {
        match method {
            HttpMethod::Post => Self::POST,
            HttpMethod::Put => Self::PUT,
            HttpMethod::Patch => Self::PATCH,
            HttpMethod::Get => Self::GET,
        }
    }
}

/// How a filled `request` is sent: as a JSON body, as plain text, as a form, or as the URL's query.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RequestFormat {
    #[default]
    Json,
    Text,
    Form,
    Query,
}

/// A text as it is, and any other value as JSON.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn fields(request: &Value) -> Vec<(&String, String)> {
    let members = request.as_object().into_iter().flatten();
    members
        .map(|(name, value)| (name, plain_text(value)))
        .collect()
}

impl RequestFormat {
    pub(crate) fn content_type(self) -> Option<&'static str> {
        match self {
            Self::Json => Some("application/json"),
            Self::Text => Some("text/plain; charset=utf-8"),
            Self::Form => Some("application/x-www-form-urlencoded"),
            Self::Query => None,
        }
    }

    /// Refuses a template that cannot be sent in this format.
    pub fn check(self, template: &Value) -> Result<()> {
        match self {
            Self::Form | Self::Query if !template.is_object() => Err(Error::input(
                "a request_format of form or query needs a request that is a map of fields",
            )),
            _ => Ok(()),
        }
    }

    /// Puts a filled template into a request.
    pub fn attach(self, request: RequestBuilder, filled: &Value) -> RequestBuilder {
        match self {
            Self::Json => request.body(filled.to_string()),
            Self::Text => request.body(plain_text(filled)),
            Self::Form => request.form(&fields(filled)),
            Self::Query => request.query(&fields(filled)),
        }
    }
}
