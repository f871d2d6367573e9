//! An agent behind a URL: `triage-v1`, or any JSON API adapted by a template and JSONPaths.

use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_net::{CallError, Method, RequestBuilder, public_form};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::endpoint::Endpoint;
use crate::protocol::{Response, TriageRequest};
use crate::purpose::Purpose;
use crate::reply::{Parts, Reader};
use crate::settings::{HttpSettings, ReplyPaths};
use crate::template::{TRIAGE_VARIABLES, Templates};
use crate::transport::{AgentProtocol, RequestFormat};

pub(crate) struct HttpAgent {
    endpoint: Endpoint,
    method: Method,
    format: RequestFormat,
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

pub fn json_path(source: &str) -> Result<JsonPath> {
    JsonPath::parse(source).map_err(|error| {
        Error::input(format!(
            "{} is not a JSONPath such as $.result.verdict ({error})",
            quoted(source)
        ))
    })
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
        if settings.protocol != AgentProtocol::Http {
            return Err(Error::input(
                "an agent over a WebSocket or A2A can be attacked, and cannot triage alerts; give an HTTP address",
            ));
        }
        let paths = PartPaths::parse(&settings.reply)?;
        let template = settings.request.as_ref().map(BodyTemplate::compile);
        Ok(Self {
            endpoint: Endpoint::connect(settings, purpose)?,
            method: settings.method.into(),
            format: settings.request_format,
            template: template.transpose()?,
            paths,
        })
    }

    fn request(&self, triage: &TriageRequest<'_>) -> Result<RequestBuilder> {
        let url = self.endpoint.url().clone();
        let request = self.endpoint.request(self.method.clone(), url);
        Ok(match &self.template {
            Some(BodyTemplate { body, compiled }) => {
                self.format.attach(request, &compiled.render(body, triage)?)
            }
            None => request.body(serde_json::to_string(triage)?),
        })
    }

    pub fn preview(&self, triage: &TriageRequest<'_>) -> Result<(String, String)> {
        let request = self.request(triage)?.build();
        let request = request.map_err(|error| {
            Error::input("the request cannot be made").because(error.without_url())
        })?;
        let sent = match request.body().and_then(reqwest::Body::as_bytes) {
            Some(body) => String::from_utf8_lossy(body).into_owned(),
            None => {
                // The URL's own query may hold a key, so only what the template added is shown.
                let own = self.endpoint.url().query().unwrap_or_default();
                let query = request.url().query().unwrap_or_default();
                query.strip_prefix(own).unwrap_or_default().to_owned()
            }
        };
        let place = public_form(self.endpoint.url());
        Ok((format!("{} {place}", self.method), sent))
    }

    pub async fn ask(
        &self,
        request: &TriageRequest<'_>,
        reader: &Reader<'_>,
    ) -> Result<Response, CallError> {
        let reply = self.endpoint.send(self.request(request)?).await?;
        Ok(reader.json(&reply.body, |reply| self.paths.locate(reply)))
    }
}
