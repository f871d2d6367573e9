//! Withholds the fields whose values give the answer away, and warns of those that may.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::{quoted, shell_word};
use probative_core::{Result, message, option};

use super::filter::{RESTATES_LABEL, View};
use super::sample::Sample;
use super::{names, people, predicting, restating, timing};
use crate::findings::Findings;

const CHANGED: &str = "changed between an incident's versions";
const GIVES_CLOSE_TIME: &str = "the close time follows from it";
/// The most fields that get a warning of their own.
const MOST_WARNINGS: usize = 5;

impl View {
    /// Takes the paths of the fields that changed between an incident's versions, to be withheld with the others.
    pub(crate) fn note_changed(&mut self, paths: BTreeSet<String>) {
        self.changed = paths;
    }

    fn withhold_attribute(&mut self, name: &str, reason: &'static str) {
        if !self.user_shows(name) {
            self.note_withheld(name, reason);
            self.hide_attribute(name);
        }
    }

    /// Removes what gives the answer away. Returns warnings about what may do so and is shown all the same.
    pub(crate) fn withhold_by_value(&mut self, findings: &mut Findings) -> Result<Vec<String>> {
        self.account_for_attributes(findings)?;
        let restatements = restating::find(findings)?;
        let sample = Sample::of(findings)?;
        for name in restatements.attributes {
            self.withhold_attribute(name, RESTATES_LABEL);
        }
        if people::user_is_closer(&sample) {
            self.withhold_attribute("user", names::PERSON);
        }

        let mut reasons: BTreeMap<String, &'static str> = BTreeMap::new();
        for (paths, reason) in [
            (restatements.fields, RESTATES_LABEL),
            (timing::find(&sample), GIVES_CLOSE_TIME),
            (self.people.find(&sample), names::PERSON),
            (std::mem::take(&mut self.changed), CHANGED),
        ] {
            for path in paths {
                reasons.entry(path).or_insert(reason);
            }
        }
        reasons.retain(|path, _| !self.user_shows(path));

        let mut warnings = Vec::new();
        if restatements.severity_tells_labels_apart && !self.user_hides("severity") {
            warnings.push(severity_warning());
        }
        let mut telling = predicting::find(&sample);
        telling.retain(|path| {
            !reasons.contains_key(path) && !self.has_withheld(path) && !self.user_hides(path)
        });
        warnings.extend(
            telling
                .iter()
                .take(MOST_WARNINGS)
                .map(|path| text_warning(path)),
        );

        if reasons.is_empty() {
            return Ok(warnings);
        }
        self.withhold_paths(reasons);
        for position in 0..findings.len() {
            findings.change_fields(position, |members| self.filter(members))?;
        }
        Ok(warnings)
    }
}

fn severity_warning() -> String {
    let warning = message![
        "The severity alone tells the labels apart. If analysts change it when they close an \
         alert, it gives the answer away: run again with ",
        option("hide"),
        " severity.",
    ];
    warning.into()
}

fn text_warning(path: &str) -> String {
    let fault = format!(
        "The text of {} alone predicts the label almost perfectly, and the agent was given it. If analysts write it, \
         these figures are too good: run again with ",
        quoted(path)
    );
    message![fault, option("hide"), format!(" {}.", shell_word(path))].into()
}
