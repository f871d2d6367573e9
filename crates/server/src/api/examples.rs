//! The synthetic examples, for a newcomer to upload.

use axum::http::{Method, header};
use axum::response::IntoResponse;
use probative_app::examples;

use crate::Scope::Read;
use crate::problem::{Answer, Problem};
use crate::route::{Call, Route};

const CSV: &str = "text/csv; charset=utf-8";
/// Each example's name and media type.
const OFFERED: [(&str, &str); 3] = [
    ("history.csv", CSV),
    ("queue.csv", CSV),
    ("case.json", "application/json"),
];

async fn example(call: Call) -> Answer<impl IntoResponse> {
    let offered = OFFERED.into_iter().find(|(name, _)| *name == call.id);
    let Some(((_, media_type), text)) = offered.zip(examples::text_of(&call.id)) else {
        let names = OFFERED.map(|(name, _)| name).join(", ");
        return Err(Problem::new(404, format!("the examples are {names}")));
    };
    Ok(([(header::CONTENT_TYPE, media_type)], text))
}

pub(super) fn routes() -> Vec<Route> {
    let summary = "A synthetic example: history.csv, queue.csv or case.json";
    vec![Route::new(
        Method::GET,
        "/api/v1/examples/{name}",
        Read,
        summary,
        example,
    )]
}
