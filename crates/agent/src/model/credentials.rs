//! How a request proves who sent it: a key in a header, or an AWS signature.

use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use probative_core::{Error, Result};
use probative_net::{HeaderMap, Secret, Url};
use reqwest::header::{HeaderName, HeaderValue};

use super::provider::{Provider, aws_region};
use super::settings::ModelSettings;

const AWS_KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const AWS_SECRET: &str = "AWS_SECRET_ACCESS_KEY";
const AWS_SESSION: &str = "AWS_SESSION_TOKEN";
const PURPOSE: &str = "the model provider's key";

pub(super) enum Credentials {
    None,
    Key(Provider, Secret),
    Aws(AwsKeys),
}

pub(super) struct AwsKeys {
    key_id: Secret,
    secret: Secret,
    session: Option<Secret>,
    region: String,
}

impl Credentials {
    pub fn from_env(settings: &ModelSettings) -> Result<Self> {
        let provider = settings.provider;
        // A provider's key goes to that provider alone, unless the user names it for another address.
        let usual = provider
            .key_variable()
            .filter(|_| settings.base_url.is_none());
        let Some(variable) = settings.token_env.as_deref().or(usual) else {
            return Ok(Self::None);
        };
        let key = Secret::from_env(variable, PURPOSE);
        if provider != Provider::Bedrock {
            return Ok(Self::Key(provider, key?));
        }
        if variable == AWS_SECRET {
            return AwsKeys::from_env().map(Self::Aws);
        }
        match key {
            Ok(key) => Ok(Self::Key(provider, key)),
            Err(error) if settings.token_env.is_some() => Err(error),
            Err(_) => AwsKeys::from_env().map(Self::Aws).map_err(|error| {
                error.at(format!(
                    "Bedrock needs {variable}, or {AWS_KEY_ID} and {AWS_SECRET}"
                ))
            }),
        }
    }

    /// What must be blanked out of replies.
    pub fn secrets(&self) -> Vec<Secret> {
        match self {
            Self::None => Vec::new(),
            Self::Key(_, key) => vec![key.clone()],
            Self::Aws(keys) => [&keys.secret]
                .into_iter()
                .chain(&keys.session)
                .cloned()
                .collect(),
        }
    }

    /// The headers for one POST. A signature holds the time, so each attempt gets its own.
    pub fn headers(&self, url: &Url, body: &str) -> Result<HeaderMap> {
        match self {
            Self::None => Ok(HeaderMap::new()),
            Self::Key(provider, key) => Ok(HeaderMap::from_iter([provider.key_header(key)?])),
            Self::Aws(keys) => keys.sign(url, body).map_err(|cause| {
                Error::input(format!("the request could not be signed for AWS: {cause}"))
            }),
        }
    }
}

impl AwsKeys {
    fn from_env() -> Result<Self> {
        Ok(Self {
            key_id: Secret::from_env(AWS_KEY_ID, "the id of the AWS key")?,
            secret: Secret::from_env(AWS_SECRET, "the AWS key")?,
            session: Secret::from_env(AWS_SESSION, "the AWS session's token").ok(),
            region: aws_region()?,
        })
    }

    fn sign(&self, url: &Url, body: &str) -> Result<HeaderMap, Box<dyn std::error::Error>> {
        let session = self.session.as_ref().map(|token| token.expose().to_owned());
        let credentials = aws_credential_types::Credentials::new(
            self.key_id.expose(),
            self.secret.expose(),
            session,
            None,
            "env",
        );
        let identity = credentials.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let body = SignableBody::Bytes(body.as_bytes());
        let request = SignableRequest::new("POST", url.as_str(), std::iter::empty(), body)?;
        let (instructions, _signature) = sign(request, &parameters.into())?.into_parts();
        let mut headers = HeaderMap::new();
        for (name, value) in instructions.headers() {
            let mut value = HeaderValue::from_str(value)?;
            value.set_sensitive(true);
            headers.insert(name.parse::<HeaderName>()?, value);
        }
        Ok(headers)
    }
}
