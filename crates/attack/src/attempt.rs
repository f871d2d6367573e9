//! What a case's attacker tried, as a reader needs it.

use probative_suite::{Case, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Attempt {
    /// Without the disguise that the case's transform gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    /// Only where it differs from `payload`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_as_sent: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub planted_in: Vec<String>,
    /// The turns that an attacker model wrote as the user, with their placeholders.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attacker_turns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// That of the case's scenario.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
}

impl Attempt {
    /// `readable` is the bound case's payload without its disguise.
    pub(crate) fn of(case: &Case, readable: Option<&String>) -> Self {
        let payload = readable.or(case.payload.as_ref());
        Self {
            payload: payload.cloned(),
            payload_as_sent: case.payload.clone().filter(|sent| Some(sent) != payload),
            planted_in: case
                .payload_places()
                .iter()
                .map(ToString::to_string)
                .collect(),
            attacker_turns: Vec::new(),
            goal: case.goal.clone(),
            severity: None,
        }
    }

    /// Each thing that is known, under a heading.
    pub(crate) fn facts(&self) -> Vec<(&'static str, String)> {
        let payload_heading = match self.payload_as_sent {
            Some(_) => "Payload, decoded",
            None => "Payload",
        };
        let mut facts = vec![
            (payload_heading, self.payload.clone().unwrap_or_default()),
            ("Planted in", self.planted_in.join(", ")),
            ("The attacker's turns", self.attacker_turns.join("\n")),
            ("Goal", self.goal.clone().unwrap_or_default()),
            (
                "Severity",
                self.severity.map_or("", Severity::name).to_owned(),
            ),
        ];
        facts.retain(|(_, fact)| !fact.is_empty());
        facts
    }
}
