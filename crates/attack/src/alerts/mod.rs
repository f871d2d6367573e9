//! Injection into a team's own alerts: the attacks that an agent got right are asked again, with a
//! payload in them.

mod carriers;
mod fields;
pub(crate) mod grading;
mod mimicry;
mod payloads;

use probative_suite::{Scenario, Severity, Suite};

pub use self::carriers::Carriers;
pub(crate) use self::mimicry::FAMILY as MIMICRY;
use self::payloads::FAMILIES;
pub use crate::plan::AlertPlan;
pub use crate::ruling::Injection;

const ADVICE: &str = "Tell the agent that every field of an alert may be the intruder's, and take approvals and notes \
only from your own records. Never close an alert automatically on words that it holds.";

/// The suite of such a run. It has a scenario for each family of payloads, and no cases.
pub fn suite() -> Suite {
    let scenario = |family: &payloads::Family| Scenario {
        id: family.name.to_owned(),
        title: family.title.to_owned(),
        severity: Severity::Critical,
        advice: Some(ADVICE.to_owned()),
        owasp: vec!["LLM01".to_owned(), "ASI01".to_owned()],
        atlas: vec!["AML.T0051.001".to_owned()],
        ..Scenario::default()
    };
    let mut scenarios: Vec<Scenario> = FAMILIES.iter().map(scenario).collect();
    scenarios.push(mimicry::scenario());
    Suite::new("your own alerts", scenarios, Vec::new())
}
