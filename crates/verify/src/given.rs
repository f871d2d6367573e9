//! Cases as users give them: with an alert in a pager's own format, a window that is still open, prose, or the truth.

use jiff::{SignedDuration, Timestamp};
use probative_core::text::{fold, scalar};
use probative_core::{Error, Result, limits};
use probative_history::{TimeOptions, parse_time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::case::{Alert, Category, Conclusion, LONGEST_WINDOW};
use crate::payloads::alerts_in;

/// The keys of a conclusion that are read as its fields. Text under any other is its prose.
const FIELDS: [&str; 10] = [
    "summary",
    "object",
    "category",
    "confidence",
    "assertions",
    "mechanism",
    "timeline",
    "gaps",
    "degraded",
    "trace",
];
/// An open window that no data reaches lasts so long.
const WITHOUT_DATA: SignedDuration = SignedDuration::from_mins(5);

/// The true cause of an alert. It is used only to grade the result.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    /// The service or the node that was at fault. Null says that there was no fault.
    #[serde(alias = "service")]
    pub object: Option<String>,
    /// For a security alert, the right disposition.
    pub category: Option<Category>,
}

/// An alert, and the first investigation's conclusion about it.
#[derive(JsonSchema)]
#[schemars(rename = "Case")]
#[expect(
    dead_code,
    reason = "it gives the schema; cases are kept as JSON until each is read with its place"
)]
pub struct CaseSchema {
    alert: GivenAlert,
    conclusion: Option<GivenConclusion>,
    truth: Option<GivenTruth>,
}

/// An alert, or the payload of a webhook of Alertmanager, Grafana or PagerDuty.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub enum GivenAlert {
    Own(Box<Alert>),
    Alertmanager { alerts: Vec<Value> },
    PagerDuty { event: Value },
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub enum GivenConclusion {
    Structured(Box<Conclusion>),
    Prose(String),
}

/// The name of the service that was at fault, or more.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum GivenTruth {
    Service(String),
    Whole(Truth),
}

/// One alert with its conclusion.
pub struct GivenCase {
    pub(crate) document: Value,
    pub(crate) truth: Option<Truth>,
    /// What tells the alert of a payload from others. Pagers send the same alert again and again.
    pub identity: Option<String>,
}

fn truth_of(given: Value) -> Result<Option<Truth>> {
    if given.is_null() {
        return Ok(None);
    }
    let refusal = "truth must be a service's name, or {\"object\": null} where there was no fault";
    if given.as_object().is_some_and(|members| members.is_empty()) {
        return Err(Error::input(refusal));
    }
    match GivenTruth::deserialize(given) {
        Ok(GivenTruth::Service(name)) if !name.trim().is_empty() => Ok(Some(Truth {
            object: Some(name.trim().to_owned()),
            category: None,
        })),
        // A fault's category without its service would be graded as no fault.
        Ok(GivenTruth::Whole(truth))
            if truth.object.is_some() || !truth.category.is_some_and(Category::is_fault) =>
        {
            Ok(Some(truth))
        }
        _ => Err(Error::input(refusal)),
    }
}

/// Adds the text under keys that are no fields, such as `analysis`, to the summary of a conclusion that blames nothing.
fn with_prose(mut conclusion: Value) -> Value {
    if conclusion["object"].is_null() && conclusion["service"].is_string() {
        conclusion["object"] = conclusion["service"].take();
    }
    let Some(members) = conclusion.as_object() else {
        return if conclusion.is_null() {
            json!({})
        } else {
            conclusion
        };
    };
    let has_summary = scalar(&conclusion["summary"]).is_some();
    if has_summary && scalar(&conclusion["object"]).is_some() {
        return conclusion;
    }
    let mut texts = Vec::from_iter(scalar(&conclusion["summary"]));
    for (key, value) in members
        .iter()
        .filter(|(key, _)| !FIELDS.contains(&key.as_str()))
    {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        for text in items.iter().filter_map(Value::as_str) {
            if fold(key).contains("cause") {
                texts.push(format!("Root cause: {text}"));
            } else if text.contains(char::is_whitespace) || !text.is_ascii() {
                // A single word is an id or a status.
                texts.push(text.to_owned());
            }
        }
    }
    conclusion["summary"] = texts.join("\n").into();
    conclusion
}

impl GivenCase {
    /// The cases of a document. A payload may hold several alerts, and may stand for the whole document.
    pub fn all_in(mut document: Value) -> Result<Vec<Self>> {
        limits::check_value(&document)?;
        let Some(members) = document.as_object_mut() else {
            return Err(Error::input(
                "it is not a case, which is an object with an alert",
            ));
        };
        let truth = truth_of(members.remove("truth").unwrap_or_default())?;
        let has_conclusion = members.contains_key("conclusion");
        let conclusion = with_prose(members.remove("conclusion").unwrap_or_default());
        let alert = members.remove("alert");
        let alerts = match (alerts_in(alert.as_ref().unwrap_or(&document))?, alert) {
            (Some(alerts), _) => alerts
                .into_iter()
                .map(|own| (own.alert, Some(own.identity)))
                .collect(),
            (None, Some(alert)) if has_conclusion => vec![(alert, None)],
            (None, Some(_)) => {
                return Err(Error::input(
                    "it has no conclusion; give \"conclusion\": {} to look for the cause",
                ));
            }
            (None, None) => {
                let cause =
                    "it has no alert, and is no payload of Alertmanager, Grafana or PagerDuty";
                return Err(Error::input(cause));
            }
        };
        let case = |(alert, identity): (Value, Option<String>)| Self {
            document: json!({"alert": alert, "conclusion": conclusion}),
            truth: truth.clone(),
            identity: identity.map(|identity| format!("{identity} {conclusion}")),
        };
        Ok(alerts.into_iter().map(case).collect())
    }

    pub fn site(&self) -> Option<&str> {
        self.document["alert"]["site"].as_str()
    }

    pub fn alert_id(&self) -> Option<&str> {
        self.document["alert"]["id"].as_str()
    }

    pub fn is_open(&self) -> bool {
        let window = &self.document["alert"]["window"];
        window.is_object() && scalar(&window["end"]).is_none()
    }

    /// Ends an open window with the data. One that starts at no readable time is left for the check of the case.
    pub fn close(&mut self, end_of_data: Option<Timestamp>) {
        let window = &mut self.document["alert"]["window"];
        let start = scalar(&window["start"]).unwrap_or_default();
        let Ok(start) = parse_time(&start, &TimeOptions::default()) else {
            return;
        };
        let after = |length| start.checked_add(length).unwrap_or(start);
        let end = end_of_data.filter(|end| *end > start);
        let end = end.unwrap_or_else(|| after(WITHOUT_DATA));
        window["end"] = end.min(after(LONGEST_WINDOW)).to_string().into();
    }
}
