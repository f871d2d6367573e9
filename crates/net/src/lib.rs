//! The one HTTP client: TLS, retries, `Retry-After`, size limits and secrets.
//!
//! A [`Client`] talks to one origin, and blanks each [`Secret`] out of its [`Reply`]. A call that
//! fails gives a [`CallError`], whose [`Failure`] tells [`with_retries`] whether to try again.

mod client;
mod failure;
mod retry;
mod secret;
pub mod settings;

pub use client::{Access, Client, Reply, is_loopback, parse_url, public_form};
pub use failure::{CallError, Failure, FailureSource};
pub use reqwest::header::HeaderMap;
pub use reqwest::{Method, RequestBuilder, StatusCode};
pub use retry::with_retries;
pub use secret::{Secret, minimal_environment};
pub use url::Url;
