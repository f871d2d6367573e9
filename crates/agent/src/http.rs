//! An agent behind a URL: `triage-v1`, or any JSON API adapted by a template and JSONPaths.

use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_net::{
    CallError, Client, HeaderMap, Method, RequestBuilder, Secret, Url, public_form,
};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::reply::{Parts, Reader};
use crate::template::{TRIAGE_VARIABLES, Templates};
use crate::{HttpSettings, Purpose, Response, TriageRequest};

/// An agent's address, with the headers that each request to it carries.
pub struct Endpoint {
    pub client: Client,
    headers: HeaderMap,
}

pub(crate) struct HttpAgent {
    endpoint: Endpoint,
    template: Option<(Value, Templates)>,
    /// In the order of the fields of [`Parts`].
    paths: [Option<JsonPath>; 7],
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

impl HttpAgent {
    pub fn connect(settings: &HttpSettings, purpose: Purpose) -> Result<Self> {
        let reply = &settings.reply;
        let sources = [
            &reply.verdict,
            &reply.confidence,
            &reply.reasoning,
            &reply.model,
            &reply.input_tokens,
            &reply.output_tokens,
            &reply.cost,
        ];
        let mut paths: [Option<JsonPath>; 7] = Default::default();
        for (path, source) in paths.iter_mut().zip(sources) {
            *path = source.as_deref().map(json_path).transpose()?;
        }
        let template = settings
            .request
            .as_ref()
            .map(|body| Ok::<_, Error>((body.clone(), Templates::new(body, &TRIAGE_VARIABLES)?)));
        Ok(Self {
            endpoint: Endpoint::connect(settings, purpose)?,
            template: template.transpose()?,
            paths,
        })
    }

    fn body(&self, request: &TriageRequest<'_>) -> Result<String> {
        match &self.template {
            Some((body, templates)) => Ok(templates.render(body, request)?.to_string()),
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
        let reply = client
            .send(
                self.endpoint
                    .request(Method::POST, client.base().clone())
                    .body(self.body(request)?),
            )
            .await?;
        Ok(reader.json(&reply.body, |reply| {
            let mut parts = Parts::of_triage_v1(reply);
            let Parts {
                verdict,
                confidence,
                reasoning,
                model,
                input_tokens,
                output_tokens,
                cost,
                ..
            } = &mut parts;
            for (part, path) in [
                verdict,
                confidence,
                reasoning,
                model,
                input_tokens,
                output_tokens,
                cost,
            ]
            .into_iter()
            .zip(&self.paths)
            {
                if let Some(path) = path {
                    *part = path.query(reply).exactly_one().ok();
                }
            }
            parts
        }))
    }
}
