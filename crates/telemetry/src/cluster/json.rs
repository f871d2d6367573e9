//! The parts that all Kubernetes objects have in common.

use probative_core::text::scalar;
use serde_json::Value;

use crate::data::seconds;
use crate::server::items;

pub(super) fn text(value: &Value) -> String {
    scalar(value).unwrap_or_default()
}

pub(super) fn time(value: &Value) -> Option<f64> {
    value.as_str()?.parse().ok().map(seconds)
}

pub(super) fn name(object: &Value) -> String {
    text(&object["metadata"]["name"])
}

pub(super) fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    let found = conditions.find(|condition| condition["type"] == kind);
    found.unwrap_or(&Value::Null)
}
