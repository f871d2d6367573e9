//! What a provider's error means: a filter's block, a reason to try again, or a reason to stop.

use std::time::Duration;

use probative_core::text::{excerpt, scalar};
use probative_net::{CallError, Failure, HeaderMap, Reply, StatusCode};
use serde_json::Value;

use super::Stop;

const FILTER_CODES: [&str; 7] = [
    "content_filter",
    "content_policy_violation",
    "responsibleaipolicyviolation",
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
    "data_inspection_failed",
];
/// For the providers and gateways that give a block no code of its own.
const FILTER_PHRASES: [&str; 4] = [
    "blocked by content filtering policy",
    "violating our usage policy",
    "contentpolicyviolationerror",
    "violated guardrail policy",
];
const CREDIT_CODES: [&str; 4] = [
    "insufficient_quota",
    "billing_hard_limit_reached",
    "billing_error",
    "budget_exceeded",
];
/// Anthropic reports spent credit as a bad request.
const CREDIT_PHRASES: [&str; 2] = ["credit balance is too low", "api usage limits"];

/// The `error` of a reply, which every provider shapes a little differently.
struct Fault<'a> {
    error: &'a Value,
    /// Its code, type and status, in lower case.
    codes: Vec<String>,
    message: String,
}

impl<'a> Fault<'a> {
    fn new(error: &'a Value) -> Self {
        let pointers = ["/code", "/type", "/status", "/innererror/code"];
        let codes = pointers
            .into_iter()
            .filter_map(|pointer| scalar(error.pointer(pointer)?));
        let message = scalar(&error["message"])
            .or_else(|| scalar(error))
            .unwrap_or_else(|| error.to_string());
        Self {
            error,
            codes: codes.map(|code| code.to_lowercase()).collect(),
            message,
        }
    }

    fn is_one_of(&self, codes: &[&str], phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        self.codes.iter().any(|code| codes.contains(&code.as_str()))
            || phrases.iter().any(|phrase| message.contains(phrase))
    }

    fn is_filter(&self) -> bool {
        // OpenRouter's moderation answers 403, as a refused key does, and lists its reasons.
        self.is_one_of(&FILTER_CODES, &FILTER_PHRASES)
            || self.error["metadata"]["reasons"].is_array()
    }

    /// Google's errors carry typed details.
    fn details(&self) -> impl Iterator<Item = &Value> {
        self.error["details"].as_array().into_iter().flatten()
    }

    fn is_out_of_credit(&self) -> bool {
        let violations = self
            .details()
            .filter_map(|detail| detail["violations"].as_array())
            .flatten();
        let mut quotas = violations.filter_map(|violation| violation["quotaId"].as_str());
        // A day's quota comes with a delay of seconds too, though waiting that long will not help.
        self.is_one_of(&CREDIT_CODES, &CREDIT_PHRASES)
            || quotas.any(|quota| quota.contains("PerDay"))
    }

    fn retry_delay(&self) -> Option<Duration> {
        let delay = self
            .details()
            .find_map(|detail| detail["retryDelay"].as_str())?;
        Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
    }

    /// The status that the error would have had, had it not come inside a 200.
    fn status(&self) -> Option<StatusCode> {
        self.codes.iter().find_map(|code| match code.as_str() {
            "rate_limit_exceeded"
            | "rate_limit_error"
            | "resource_exhausted"
            | "too_many_requests" => Some(StatusCode::TOO_MANY_REQUESTS),
            "server_error" | "api_error" | "internal" | "internal_error" => {
                Some(StatusCode::INTERNAL_SERVER_ERROR)
            }
            "overloaded_error" | "server_is_overloaded" | "unavailable" => {
                Some(StatusCode::SERVICE_UNAVAILABLE)
            }
            "timeout" | "timeout_error" | "deadline_exceeded" => Some(StatusCode::GATEWAY_TIMEOUT),
            "authentication_error" | "invalid_api_key" | "unauthenticated" => {
                Some(StatusCode::UNAUTHORIZED)
            }
            "permission_error" | "permission_denied" => Some(StatusCode::FORBIDDEN),
            number => number
                .parse::<StatusCode>()
                .ok()
                .filter(|status| (400..600).contains(&status.as_u16())),
        })
    }

    fn stop(&self, mut error: CallError) -> Stop {
        if self.is_filter() {
            return Stop::filtered(&self.message);
        }
        if self.is_out_of_credit() || error.status == Some(StatusCode::PAYMENT_REQUIRED) {
            let message = format!("the account's credit or quota is spent ({error})");
            return Stop::Failed(CallError::new(Failure::Fatal, message));
        }
        if error.status == Some(StatusCode::FORBIDDEN) {
            error.failure = Failure::Fatal;
        }
        if let Failure::Transient { retry_after } = &mut error.failure {
            *retry_after = (*retry_after).max(self.retry_delay());
        }
        Stop::Failed(error.refuse_long_wait())
    }
}

fn is_set(error: &Value) -> bool {
    match error {
        Value::Object(members) => !members.is_empty(),
        Value::String(text) => !text.is_empty(),
        _ => false,
    }
}

/// The error inside a reply with the status 200. Once a gateway has sent that status, it has no other place for one.
pub(super) fn within_reply(document: &Value, headers: &HeaderMap) -> Option<Stop> {
    let places = ["/error", "/choices/0/error"];
    let error = places
        .into_iter()
        .filter_map(|place| document.pointer(place))
        .find(|error| is_set(error))?;
    let fault = Fault::new(error);
    let mut failure = match fault.status() {
        Some(status) => CallError::from_status(status, headers, &error.to_string()),
        None => CallError::permanent(excerpt(&fault.message, 400)),
    };
    failure.message = format!("the provider reported an error inside its reply: {failure}").into();
    Some(fault.stop(failure))
}

/// The error in a provider's reply to a call that another program made, whatever its format.
pub fn provider_error(reply: &Reply) -> Option<CallError> {
    let stop = if reply.status.is_success() {
        within_reply(&reply.json().ok()?, &reply.headers)?
    } else {
        of_status(reply)
    };
    match stop {
        Stop::Failed(error) => Some(error),
        Stop::Filtered(cause) => Some(CallError::permanent(cause)),
        _ => None,
    }
}

/// Reads a reply whose status is not a success.
pub(super) fn of_status(reply: &Reply) -> Stop {
    let error = CallError::from_status(reply.status, &reply.headers, &reply.body);
    // A page of HTML comes from a firewall on the way, which may object to this one prompt alone.
    if reply.body.trim_start().starts_with('<') {
        return Stop::Failed(error.refuse_long_wait());
    }
    let body: Value = serde_json::from_str(&reply.body).unwrap_or_default();
    // Gemini's chat completions wrap the error in a list. Bedrock's has no `error` around it.
    let body = body.get(0).unwrap_or(&body);
    Fault::new(body.get("error").unwrap_or(body)).stop(error)
}
