//! Finds the line of an entry in a suite or a rule file, for error messages and SARIF.

use std::collections::BTreeMap;

use probative_core::Error;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use crate::suite::Suite;

type Entries = Vec<Spanned<IgnoredAny>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Lines {
    pub scoring: Option<Spanned<IgnoredAny>>,
    pub scenarios: Entries,
    pub seeds: Entries,
    pub cases: Entries,
    pub rules: Entries,
}

impl Suite {
    /// The line of each seed and case in `text`, which the suite was read from.
    pub fn lines_in(&self, text: &str) -> BTreeMap<String, u64> {
        let lines: Lines = crate::yaml::parse(text).unwrap_or_default();
        let entries = self.seeds.iter().chain(&self.cases);
        entries
            .zip(lines.seeds.iter().chain(&lines.cases))
            .map(|(case, entry)| (case.id.clone(), entry.referenced.line()))
            .collect()
    }
}

/// Puts the line before an error. The text is read again for it, which only a faulty file pays for.
pub(crate) fn at_line(
    error: Error,
    text: &str,
    entry: impl Fn(&Lines) -> Option<&Spanned<IgnoredAny>>,
) -> Error {
    let lines: Lines = crate::yaml::parse(text).unwrap_or_default();
    match entry(&lines) {
        Some(entry) => error.at(format!("line {}", entry.referenced.line())),
        None => error,
    }
}
