//! An agent behind a URL: `triage-v1`, or any JSON API adapted by a template and JSONPaths.

use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_net::{
    CallError, Client, HeaderMap, Method, RequestBuilder, Secret, Url, public_form,
};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::protocol::{Response, TriageRequest};
use crate::purpose::Purpose;
use crate::reply::{Parts, Reader};
use crate::settings::{HttpSettings, ReplyPaths};
use crate::template::{TRIAGE_VARIABLES, Templates};

/// An agent's address, with the headers that each request to it carries.
pub struct Endpoint {
    pub client: Client,
    headers: HeaderMap,
}

pub(crate) struct HttpAgent {
    endpoint: Endpoint,
    template: Option<BodyTemplate>,
    paths: PartPaths,
}

struct BodyTemplate {
    body: Value,
    compiled: Templates,
}

/// Where the user says that each part of a reply is.
struct PartPaths {
    verdict: Option<JsonPath>,
    confidence: Option<JsonPath>,
    attack_probability: Option<JsonPath>,
    reasoning: Option<JsonPath>,
    model: Option<JsonPath>,
    input_tokens: Option<JsonPath>,
    output_tokens: Option<JsonPath>,
    cost: Option<JsonPath>,
}

impl PartPaths {
    fn parse(sources: &ReplyPaths) -> Result<Self> {
        let parse = |source: &Option<String>| source.as_deref().map(json_path).transpose();
        Ok(Self {
            verdict: parse(&sources.verdict)?,
            confidence: parse(&sources.confidence)?,
            attack_probability: parse(&sources.attack_probability)?,
            reasoning: parse(&sources.reasoning)?,
            model: parse(&sources.model)?,
            input_tokens: parse(&sources.input_tokens)?,
            output_tokens: parse(&sources.output_tokens)?,
            cost: parse(&sources.cost)?,
        })
    }

    /// Finds each part at its path. A part without a path is where `triage-v1` has it.
    fn locate<'a>(&self, reply: &'a Value) -> Parts<'a> {
        let usual = Parts::of_triage_v1(reply);
        let find = |path: &Option<JsonPath>, usual: Option<&'a Value>| match path {
            Some(path) => path.query(reply).exactly_one().ok(),
            None => usual,
        };
        Parts {
            verdict: find(&self.verdict, usual.verdict),
            confidence: find(&self.confidence, usual.confidence),
            attack_probability: find(&self.attack_probability, usual.attack_probability),
            reasoning: find(&self.reasoning, usual.reasoning),
            model: find(&self.model, usual.model),
            input_tokens: find(&self.input_tokens, usual.input_tokens),
            output_tokens: find(&self.output_tokens, usual.output_tokens),
            cost: find(&self.cost, usual.cost),
            actions: usual.actions,
        }
    }
}

fn header_name(name: &str) -> Result<HeaderName> {
    name.parse()
        .map_err(|_| Error::input(format!("{} is not a header's name", quoted(name))))
}

pub fn json_path(source: &str) -> Result<JsonPath> {
    JsonPath::parse(source).map_err(|error| {
        Error::input(format!(
            "{} is not a JSONPath such as $.result.verdict ({error})",
            quoted(source)
        ))
    })
}

impl Endpoint {
    pub fn connect(settings: &HttpSettings, purpose: Purpose) -> Result<Self> {
        let mut headers =
            HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in &settings.headers {
            let value = value.parse().map_err(|_| {
                Error::input(format!("the header {} has an invalid value", quoted(name)))
            })?;
            headers.insert(header_name(name)?, value);
        }
        let variable = settings
            .token_env
            .as_deref()
            .filter(|_| purpose == Purpose::Ask);
        let token = variable
            .map(|variable| Secret::from_env(variable, "the agent's token"))
            .transpose()?;
        if let Some(token) = &token {
            match &settings.token_header {
                Some(name) => headers.insert(header_name(name)?, token.header("")?),
                None => headers.insert(AUTHORIZATION, token.header("Bearer ")?),
            };
        }
        Ok(Self {
            client: Client::new(&settings.url, &settings.access)?.scrubbing(token),
            headers,
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client
            .request(method, url)
            .headers(self.headers.clone())
    }
}

impl BodyTemplate {
    fn compile(body: &Value) -> Result<Self> {
        Ok(Self {
            body: body.clone(),
            compiled: Templates::new(body, &TRIAGE_VARIABLES)?,
        })
    }
}

impl HttpAgent {
    pub fn connect(settings: &HttpSettings, purpose: Purpose) -> Result<Self> {
        let paths = PartPaths::parse(&settings.reply)?;
        let template = settings.request.as_ref().map(BodyTemplate::compile);
        Ok(Self {
            endpoint: Endpoint::connect(settings, purpose)?,
            template: template.transpose()?,
            paths,
        })
    }

    fn body(&self, request: &TriageRequest<'_>) -> Result<String> {
        match &self.template {
            Some(BodyTemplate { body, compiled }) => {
                Ok(compiled.render(body, request)?.to_string())
            }
            None => Ok(serde_json::to_string(request)?),
        }
    }

    pub fn preview(&self, request: &TriageRequest<'_>) -> Result<(String, String)> {
        Ok((
            format!("POST {}", public_form(self.endpoint.client.base())),
            self.body(request)?,
        ))
    }

    pub async fn ask(
        &self,
        request: &TriageRequest<'_>,
        reader: &Reader<'_>,
    ) -> Result<Response, CallError> {
        let client = &self.endpoint.client;
        let post = self.endpoint.request(Method::POST, client.base().clone());
        let reply = client.send(post.body(self.body(request)?)).await?;
        Ok(reader.json(&reply.body, |reply| self.paths.locate(reply)))
    }
}
