//! Why a call failed, and whether to try it again.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use probative_core::text::excerpt;
use probative_core::{Error, ErrorKind, Message};
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER, WWW_AUTHENTICATE};

/// A server that asks for a longer wait than this is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// What a failed call means for the next one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Another try may work. The server may have said when.
    Transient { retry_after: Option<Duration> },
    /// This call will not work, though others may.
    Permanent,
    /// No call will work until the user changes something, such as the key.
    Fatal,
}

/// Where a call went wrong, for the few places that code must tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureSource {
    /// No connection was made, so no request was sent.
    Connecting,
    /// Our own store failed during the call.
    Store,
    Other,
}

/// Why one call failed.
#[derive(Debug, Clone)]
pub struct CallError {
    pub failure: Failure,
    pub source: FailureSource,
    pub status: Option<StatusCode>,
    /// The start of the server's own words. It is empty when there were none.
    pub body_excerpt: String,
    pub message: Message,
}

impl CallError {
    /// How the message starts when no request was sent.
    pub const NOT_CONNECTED: &str = "could not connect";

    pub fn never_connected(&self) -> bool {
        self.source == FailureSource::Connecting
    }

    /// Whether the server's own words hold any of these.
    pub fn body_mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.body_excerpt.contains(word))
    }

    pub fn new(failure: Failure, message: impl Into<Message>) -> Self {
        Self {
            failure,
            source: FailureSource::Other,
            status: None,
            body_excerpt: String::new(),
            message: message.into(),
        }
    }

    pub fn transient(message: impl Into<Message>) -> Self {
        Self::new(Failure::Transient { retry_after: None }, message)
    }

    pub fn permanent(message: impl Into<Message>) -> Self {
        Self::new(Failure::Permanent, message)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self.failure {
            Failure::Transient { retry_after } => retry_after,
            _ => None,
        }
    }

    pub fn from_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let failure = match status.as_u16() {
            401 | 402 => Failure::Fatal,
            // Without this header, a 403 may be a firewall's answer to one request.
            403 if headers.contains_key(WWW_AUTHENTICATE) => Failure::Fatal,
            // OpenAI reports an empty account as a rate limit, and Gemini a wrong key as a bad request.
            429 if body.contains("insufficient_quota") => Failure::Fatal,
            400 if body.contains("API_KEY_INVALID") => Failure::Fatal,
            408 | 425 | 429 | 500 | 502..=599 => Failure::Transient {
                retry_after: retry_after(headers),
            },
            _ => Failure::Permanent,
        };
        let body_excerpt = excerpt(body, 400);
        let message = if status.is_redirection() {
            format!("HTTP {status}: a redirect to another host is not followed")
        } else if body_excerpt.is_empty() {
            format!("HTTP {status}")
        } else {
            format!("HTTP {status}: {body_excerpt}")
        };
        Self {
            status: Some(status),
            body_excerpt,
            ..Self::new(failure, message)
        }
    }

    /// Turns a request to wait for longer than anyone would into a reason to stop.
    pub fn refuse_long_wait(mut self) -> Self {
        if let Some(wait) = self.retry_after().filter(|wait| *wait > LONGEST_WAIT) {
            let minutes = wait.as_secs() / 60;
            self.failure = Failure::Fatal;
            self.message = self
                .message
                .and(format!("; the server asks to wait {minutes} minutes"));
        }
        self
    }

    pub(crate) fn from_transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let cause = cause.to_string();
        if cause.contains("certificate") {
            Self::new(
                Failure::Fatal,
                format!("{cause}; for a private CA, set ca_file in the configuration"),
            )
        } else if error.is_builder() || error.is_redirect() {
            Self::permanent(cause)
        } else if error.is_connect() {
            Self {
                source: FailureSource::Connecting,
                ..Self::transient(format!("could not connect: {cause}"))
            }
        } else {
            Self::transient(format!("the connection failed: {cause}"))
        }
    }
}

/// `Retry-After` is a number of seconds or an HTTP date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let when = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
            Some(Duration::try_from(when.duration_since(Timestamp::now())).unwrap_or_default())
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error.source {
            FailureSource::Store => Self::new(ErrorKind::Store, error.message),
            FailureSource::Connecting | FailureSource::Other => Self::unavailable(error.message),
        }
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        let source = match error.kind {
            ErrorKind::Store => FailureSource::Store,
            _ => FailureSource::Other,
        };
        Self {
            source,
            ..Self::permanent(error.message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn throttled(value: &str) -> Option<Duration> {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, value.parse().unwrap())]);
        CallError::from_status(StatusCode::TOO_MANY_REQUESTS, &headers, "").retry_after()
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(throttled("7"), Some(Duration::from_secs(7)));
        assert_eq!(
            throttled("Sun, 06 Nov 1994 08:49:37 GMT"),
            Some(Duration::ZERO)
        );
        assert!(throttled("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > Duration::from_secs(3600));
        assert_eq!(throttled("soon"), None);
        assert_eq!(throttled("-1"), None);
    }

    #[test]
    fn a_store_error_keeps_its_kind_through_a_call() {
        let call = CallError::from(Error::new(ErrorKind::Store, "the disk is full"));
        assert_eq!(Error::from(call).kind, ErrorKind::Store);
    }

    #[test]
    fn our_own_words_decide_nothing() {
        let error = CallError::permanent("could not connect, for want of credit");
        assert!(!error.never_connected());
        assert!(!error.body_mentions(&["credit"]));
    }

    #[test]
    fn a_spent_quota_is_not_retried() {
        let body = r#"{"error": {"code": "insufficient_quota"}}"#;
        assert_eq!(
            CallError::from_status(StatusCode::TOO_MANY_REQUESTS, &HeaderMap::new(), body).failure,
            Failure::Fatal
        );
    }
}
