//! What a run stores for each case: its input and its result.

use serde::{Deserialize, Serialize};

use crate::artifact::Artifact;
use crate::case::{Alert, Case};

/// The input of one unit of a run.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Unit {
    Case(Box<Case>),
    Prose(Box<ProseCase>),
}

impl Unit {
    pub(crate) fn alert(&self) -> &Alert {
        match self {
            Self::Case(case) => &case.alert,
            Self::Prose(prose) => &prose.alert,
        }
    }
}

/// An alert whose conclusion is prose, which a model must read first.
#[derive(Debug, Serialize, Deserialize)]
pub struct ProseCase {
    pub alert: Alert,
    pub conclusion: String,
}

/// The result of one unit of a run.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum CaseResult {
    Verified(Box<Artifact>),
    Unverified(Unverified),
}

impl CaseResult {
    /// Reads a stored result. Unlike a derived reader, it says what is wrong with a damaged artifact.
    pub(crate) fn parse(body: &str) -> serde_json::Result<Self> {
        match serde_json::from_str(body) {
            Ok(artifact) => Ok(Self::Verified(artifact)),
            Err(error) => serde_json::from_str(body)
                .map(Self::Unverified)
                .map_err(|_| error),
        }
    }
}

/// The result of a case in prose that has no artifact.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unverified {
    pub alert_id: String,
    /// Why the prose could not be read. Without an error, the conclusion was sure enough to be left alone.
    pub error: Option<String>,
    pub model_calls: u32,
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn stored_unit(conclusion: Value) -> Unit {
        let window = json!({"start": "2026-01-05T10:00:00Z", "end": "2026-01-05T11:00:00Z"});
        let unit = json!({"alert": {"object": "cart", "window": window}, "conclusion": conclusion});
        serde_json::from_str(&unit.to_string()).unwrap()
    }

    #[test]
    fn the_shape_of_its_conclusion_tells_a_case_from_prose() {
        let fields = json!({"object": "db", "category": "dependency", "confidence": 0.4});
        assert!(matches!(stored_unit(fields), Unit::Case(_)));
        assert!(matches!(
            stored_unit(json!("It is the db.")),
            Unit::Prose(_)
        ));
    }

    #[test]
    fn an_unverified_case_is_stored_without_a_tag() {
        let body = r#"{"alert_id":"a","error":null,"model_calls":1}"#;
        let result = CaseResult::parse(body).unwrap();
        assert_eq!(serde_json::to_string(&result).unwrap(), body);
    }
}
