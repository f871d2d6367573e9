//! Reads a request's body, within its limits and within the server's memory.
//!
//! A large body goes to a temporary file as it arrives. So it takes no share of memory while its sender is slow, and
//! what it will take is known before it is loaded.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures::StreamExt;
use probative_app::blocking;
use probative_core::limits::{self, MIB};
use probative_core::{Error, JsonWeight};

use crate::costs;
use crate::memory::Purpose;
use crate::problem::{Answer, Problem};
use crate::visitor::Visitor;

const LARGEST_JSON: usize = 8 * MIB;
/// A body of up to so many bytes is read at once. A larger one waits for one of its tenant's places.
const SMALL_BODY: usize = 64 * 1024;
/// So many bytes are gathered before they are written to the file.
const WRITTEN_AT_ONCE: usize = 256 * 1024;
const TO_SEND_A_BODY: Duration = Duration::from_secs(300);

pub(crate) fn is_small(body: &Body) -> bool {
    let most = body.size_hint().upper();
    most.is_some_and(|size| size <= SMALL_BODY as u64)
}

/// Only the error's kind is told, since its text may hold a path of the server's.
fn not_kept(error: io::Error) -> Error {
    Error::unavailable(format!("the body could not be kept: {}", error.kind()))
}

/// A body as far as it has arrived.
#[derive(Default)]
struct Received {
    file: Option<File>,
    /// The bytes that follow those in the file.
    rest: Vec<u8>,
    length: usize,
    weight: JsonWeight,
}

impl Received {
    async fn write_out(&mut self) -> Answer<()> {
        let file = self.file.take();
        let bytes = std::mem::take(&mut self.rest);
        let append = move || {
            let mut file = file.map_or_else(tempfile::tempfile, Ok)?;
            file.write_all(&bytes)?;
            Ok(file)
        };
        self.file = Some(blocking(move || append().map_err(not_kept)).await?);
        Ok(())
    }

    async fn load(self) -> Answer<Bytes> {
        let Some(mut file) = self.file else {
            return Ok(self.rest.into());
        };
        let mut bytes = Vec::with_capacity(self.length);
        let read = move || {
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            bytes.extend(self.rest);
            Ok(bytes.into())
        };
        Ok(blocking(move || read().map_err(not_kept)).await?)
    }
}

async fn receive(body: Body, limit: usize, is_json: bool) -> Answer<Received> {
    let mut received = Received::default();
    let mut pieces = body.into_data_stream();
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| Problem::new(400, "the body was cut short"))?;
        received.length += piece.len();
        if received.length > limit {
            return Err(Problem::new(413, limits::exceeded("the body", limit)));
        }
        if is_json {
            received.weight.add(&piece);
        }
        received.rest.extend_from_slice(&piece);
        if received.rest.len() >= WRITTEN_AT_ONCE {
            received.write_out().await?;
        }
    }
    Ok(received)
}

/// Reads a file if `is_upload`, and otherwise JSON. The request then holds a share of memory for it.
pub(crate) async fn read(visitor: &Visitor, body: Body, is_upload: bool) -> Answer<Bytes> {
    let limit = if is_upload {
        let settings = &visitor.server.app.config.server;
        settings.upload_mib.saturating_mul(MIB)
    } else {
        LARGEST_JSON
    };
    let received = tokio::time::timeout(TO_SEND_A_BODY, receive(body, limit, !is_upload))
        .await
        .map_err(|_| Problem::new(408, "the body came too slowly"))??;
    if let Some(reason) = received.weight.refusal("the body") {
        return Err(Problem::new(413, reason));
    }
    let cost = if is_upload {
        costs::of_upload(received.length)
    } else {
        costs::of_body(received.weight)
    };
    visitor.reserve_for(Purpose::Body, cost).await?;
    received.load().await
}
