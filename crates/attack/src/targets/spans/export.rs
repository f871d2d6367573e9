//! OTLP over HTTP: takes an exporter's posts, as protobuf or JSON, plain or in gzip.

use std::io::Read;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use flate2::read::MultiGzDecoder;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use probative_core::limits::{self, MIB};
use probative_core::text::quoted;
use probative_evidence::read::{Span, spans_of};
use prost::Message;
use serde_json::Value;

use super::inbox::Inbox;

/// It holds for an export both as it is sent and unpacked.
const LONGEST_EXPORT: usize = 32 * MIB;
const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";

/// Why an export was not taken.
struct Refusal {
    status: StatusCode,
    reason: String,
}

impl Refusal {
    fn too_long() -> Self {
        let excess = limits::exceeded("the export", LONGEST_EXPORT);
        Self {
            status: StatusCode::PAYLOAD_TOO_LARGE,
            reason: format!("{excess}; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
        }
    }

    fn malformed(reason: impl ToString) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            reason: reason.to_string(),
        }
    }

    fn unsupported(reason: String) -> Self {
        Self {
            status: StatusCode::UNSUPPORTED_MEDIA_TYPE,
            reason,
        }
    }
}

/// A header's value in lower case, without its parameters.
fn header(headers: &HeaderMap, name: HeaderName) -> String {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    let first = value.unwrap_or_default().split(';').next();
    first.unwrap_or_default().trim().to_ascii_lowercase()
}

fn unpack(headers: &HeaderMap, body: Bytes) -> Result<Bytes, Refusal> {
    match header(headers, CONTENT_ENCODING).as_str() {
        "" | "identity" => Ok(body),
        "gzip" => {
            let mut unpacked = Vec::new();
            MultiGzDecoder::new(&body[..])
                .take(LONGEST_EXPORT as u64 + 1)
                .read_to_end(&mut unpacked)
                .map_err(|error| Refusal::malformed(format!("not valid gzip ({error})")))?;
            if unpacked.len() > LONGEST_EXPORT {
                return Err(Refusal::too_long());
            }
            Ok(unpacked.into())
        }
        other => Err(Refusal::unsupported(format!(
            "its encoding is {}; set OTEL_EXPORTER_OTLP_COMPRESSION to gzip or none",
            quoted(other)
        ))),
    }
}

fn parse(headers: &HeaderMap, body: &[u8]) -> Result<Value, Refusal> {
    match header(headers, CONTENT_TYPE).as_str() {
        PROTOBUF | "application/protobuf" => {
            let export = ExportTraceServiceRequest::decode(body).map_err(Refusal::malformed)?;
            serde_json::to_value(export).map_err(Refusal::malformed)
        }
        JSON => serde_json::from_slice(body)
            .map_err(|error| Refusal::malformed(limits::describe_json_error(&error))),
        other => Err(Refusal::unsupported(format!(
            "its content type is {}; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json",
            quoted(other)
        ))),
    }
}

fn decode(headers: &HeaderMap, body: Bytes) -> Result<Vec<Span>, Refusal> {
    let export = parse(headers, &unpack(headers, body)?)?;
    // JSON leaves out an empty list, so this is an export with no spans.
    if export.as_object().is_some_and(|members| members.is_empty()) {
        return Ok(Vec::new());
    }
    limits::check_value(&export).map_err(Refusal::malformed)?;
    spans_of(&export).map_err(Refusal::malformed)
}

async fn read_spans(request: Request) -> Result<Vec<Span>, Refusal> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, LONGEST_EXPORT).await;
    let body = body.map_err(|_| Refusal::too_long())?;
    let decoded = tokio::task::spawn_blocking(move || decode(&head.headers, body)).await;
    decoded.map_err(Refusal::malformed)?
}

/// The empty message by which a server accepts all of an export, in the export's own format.
fn accepted(headers: &HeaderMap) -> Response {
    if header(headers, CONTENT_TYPE) == JSON {
        ([(CONTENT_TYPE, JSON)], "{}").into_response()
    } else {
        ([(CONTENT_TYPE, PROTOBUF)], "").into_response()
    }
}

async fn receive(State(inbox): State<Arc<Inbox>>, request: Request) -> Response {
    let acceptance = accepted(request.headers());
    match read_spans(request).await {
        Ok(spans) => {
            inbox.add(spans);
            acceptance
        }
        Err(Refusal { status, reason }) => {
            inbox.note_loss(format!("an export of spans was refused: {reason}"));
            (status, reason).into_response()
        }
    }
}

/// The same endpoint gets an agent's metrics and logs, and a refusal would fill its own log with errors.
async fn discard(request: Request) -> Response {
    let (head, body) = request.into_parts();
    match axum::body::to_bytes(body, LONGEST_EXPORT).await {
        Ok(_) => accepted(&head.headers),
        Err(_) => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
    }
}

/// The routes of an OTLP endpoint whose address ends in `base_path`.
pub(super) fn router(base_path: &str, inbox: Arc<Inbox>) -> Router {
    Router::new()
        .route(&format!("{base_path}/v1/traces"), post(receive))
        .route(&format!("{base_path}/v1/metrics"), post(discard))
        .route(&format!("{base_path}/v1/logs"), post(discard))
        .with_state(inbox)
}
