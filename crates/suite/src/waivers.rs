//! Failures that a team has accepted for a time.

use probative_core::text::{fits, quoted};
use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VERSION: &str = "attack-waivers-v1";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waivers {
    #[schemars(extend("const" = "attack-waivers-v1"))]
    schema_version: String,
    waivers: Vec<Waiver>,
}

/// A waived case keeps its verdicts and counts in every rate. It only leaves the counts that gates read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The id of a case, a seed or a scenario. `*` stands for any text.
    pub case: String,
    pub reason: String,
    /// The last day on which it holds, in UTC, as in 2027-03-31.
    pub expires: String,
}

impl Waivers {
    pub fn parse(text: &str) -> Result<Vec<Waiver>> {
        let file: Self = crate::yaml::parse(text)?;
        if file.schema_version != VERSION {
            return Err(Error::input(format!(
                "schema_version is {}, and this Probative reads {VERSION}",
                quoted(&file.schema_version)
            )));
        }
        Ok(file.waivers)
    }
}

/// Whether a pattern fits one of a case's ids. In a run of several suites, it may leave out the suite's name.
pub fn names_any(pattern: &str, ids: [&str; 3]) -> bool {
    let in_any_suite = format!("*/{pattern}");
    ids.iter()
        .any(|id| fits(pattern, id) || fits(&in_any_suite, id))
}
