//! An HTTP client that talks to one origin, and the checks on an address.

use std::path::{Path, PathBuf};
use std::time::Duration;

use probative_core::{Error, Result, limits, message, option};
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Certificate, ClientBuilder, Method, Proxy, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::{Host, Origin, Url};

use crate::failure::CallError;
use crate::secret::Secret;

const MOST_REDIRECTS: usize = 5;

/// How a host may be reached.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Access {
    /// Whether plain HTTP is allowed beyond loopback.
    pub allow_http: bool,
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// A proxy that overrules `HTTPS_PROXY`.
    pub proxy: Option<String>,
}

/// A client for one origin. It sends nothing to any other, whatever a redirect or a link says.
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    secrets: Vec<Secret>,
    reply_limit: usize,
}

/// A reply, read whole.
#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        serde_json::from_str(&self.body).map_err(|error| {
            CallError::permanent(format!(
                "the reply is {}",
                limits::describe_json_error(&error)
            ))
        })
    }
}

/// Reads an http or https address. Errors do not repeat it, since it may hold a secret.
pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Error::input("the address is not a URL that starts with https:// or http://")
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::input(
            "the address holds a user name or password; pass secrets by environment variable",
        ));
    }
    Ok(url)
}

/// The address without its query, which may hold a key.
pub fn public_form(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn redirects_within(origin: Origin) -> Policy {
    Policy::custom(move |redirect| {
        if redirect.url().origin() != origin {
            redirect.stop()
        } else if redirect.previous().len() > MOST_REDIRECTS {
            redirect.error("too many redirects")
        } else {
            redirect.follow()
        }
    })
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate>> {
    let place = format!("ca_file {}", path.display());
    let pem = std::fs::read(path).map_err(|error| Error::input(&place).because(error))?;
    match Certificate::from_pem_bundle(&pem) {
        Ok(roots) if !roots.is_empty() => Ok(roots),
        _ => Err(Error::input("it holds no PEM certificate").at(place)),
    }
}

impl Client {
    pub fn new(base: &Url, access: &Access) -> Result<Self> {
        Self::build(base, access, reqwest::Client::builder())
    }

    /// A client that never offers HTTP/2, over which a request cannot become a WebSocket.
    pub fn for_upgrades(base: &Url, access: &Access) -> Result<Self> {
        Self::build(base, access, reqwest::Client::builder().http1_only())
    }

    fn build(base: &Url, access: &Access, builder: ClientBuilder) -> Result<Self> {
        if base.scheme() == "http" && !is_loopback(base) && !access.allow_http {
            return Err(Error::input(message![
                public_form(base),
                " is plain HTTP beyond this machine; use https, or allow it with ",
                "allow_http: true in the configuration (",
                option("allow_http"),
                " for an agent on the command line)",
            ]));
        }
        // An error only means that a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

        let mut builder = builder
            .user_agent(concat!("probative/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .redirect(redirects_within(base.origin()));
        if let Some(proxy) = &access.proxy {
            let proxy =
                Proxy::all(proxy).map_err(|_| Error::input("the proxy is not a valid URL"))?;
            builder = builder.proxy(proxy);
        } else if is_loopback(base) {
            builder = builder.no_proxy();
        }
        if let Some(path) = &access.ca_file {
            builder = builder.tls_certs_merge(read_certificates(path)?);
        } else if base.scheme() == "http" && is_loopback(base) {
            // Loading the system's roots would be most of a short run's time.
            builder = builder.tls_certs_only([]);
        }
        let http = builder
            .build()
            .map_err(|error| Error::unavailable("could not set up TLS").because(error))?;
        Ok(Self {
            http,
            base: base.clone(),
            secrets: Vec::new(),
            reply_limit: limits::REPLY_BYTES,
        })
    }

    /// Secrets to blank out of replies, should a server echo them.
    #[must_use]
    pub fn scrubbing(mut self, secrets: impl IntoIterator<Item = Secret>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    #[must_use]
    pub fn with_reply_limit(self, reply_limit: usize) -> Self {
        Self {
            reply_limit,
            ..self
        }
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    /// The inner client, for a library that makes its own requests to the same origin.
    pub fn inner(&self) -> reqwest::Client {
        self.http.clone()
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    /// Makes one attempt. Any status but 2xx is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let reply = self.exchange(request).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        let error = CallError::from_status(reply.status, &reply.headers, &reply.body);
        Err(error.refuse_long_wait())
    }

    /// Makes one attempt, and returns the reply whatever its status.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let request = request.build().map_err(CallError::from_transport)?;
        if request.url().origin() != self.base.origin() {
            return Err(CallError::permanent(format!(
                "refused to follow a link to {}, which is not the configured {}",
                request.url().origin().ascii_serialization(),
                self.base.origin().ascii_serialization()
            )));
        }
        let mut response = self
            .http
            .execute(request)
            .await
            .map_err(CallError::from_transport)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(CallError::from_transport)? {
            if bytes.len() + chunk.len() > self.reply_limit {
                return Err(CallError::permanent(limits::exceeded(
                    "the reply",
                    self.reply_limit,
                )));
            }
            bytes.extend_from_slice(&chunk);
        }
        let mut body = String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{feff}')
            .to_owned();
        for secret in &self.secrets {
            body = secret.scrub(body);
        }
        Ok(Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }
}
