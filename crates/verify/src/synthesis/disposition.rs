//! The ruling on a verdict about a security finding. Calling a finding harmless takes more than calling it an attack.

use std::collections::BTreeSet;

use probative_core::Disposition;

use super::confidence::WITH_A_KEY_GAP;
use super::dossier::{Cap, Dossier, Ruling, Support, short};
use crate::artifact::Relation;
use crate::case::Category;
use crate::planner::{Available, first_queries};
use crate::probe::{Scope, Target};
use crate::probes::Tool;
use crate::query::Query;

/// The strength that precedent needs to change a verdict.
const LEAST_TO_CHANGE: f64 = 0.5;

/// A label, with the precedents that back it.
struct Backing<'a> {
    label: Disposition,
    support: Vec<Support<'a>>,
}

impl Dossier {
    /// The labels that precedents back. Questions that a model added about other findings do not count.
    fn backings(&self) -> Vec<Backing<'_>> {
        let available = Available {
            has_sources: true,
            has_cluster: false,
        };
        let queries = first_queries(
            Scope::Finding,
            &self.case.alert,
            None,
            &self.brief,
            available,
        );
        let own: Vec<String> = queries.iter().map(ToString::to_string).collect();
        let mut backings = Vec::new();
        for label in Disposition::ALL {
            let mut support = self.support_for(label.name());
            support.retain(|support| own.contains(&support.result.query));
            if !support.is_empty() {
                backings.push(Backing { label, support });
            }
        }
        backings
    }

    /// Whether a label's precedents are strong enough to replace the verdict.
    fn outweighs_verdict(&self, backing: &Backing<'_>) -> bool {
        let first = &self.case.conclusion;
        let needed = first.confidence.unwrap_or(0.0).max(LEAST_TO_CHANGE);
        let layers: BTreeSet<_> = backing
            .support
            .iter()
            .map(|support| support.signal.layer)
            .collect();
        let was_guarded = first
            .category
            .disposition()
            .is_none_or(Disposition::is_attack);
        let lowers_guard = was_guarded && !backing.label.is_attack();
        backing.support[0].signal.strength > needed && (!lowers_guard || layers.len() >= 2)
    }

    /// Why the finding's hosts cannot be called quiet, as a clause. Logs that were not read are not quiet.
    fn doubt_about_hosts(&self) -> Option<String> {
        let alert = &self.case.alert;
        if alert.hosts().next().is_none() {
            return Some("it names no host whose logs could be read".to_owned());
        }
        if alert.is_undated {
            return Some("it has no time at which to read its host's logs".to_owned());
        }
        alert.hosts().find_map(|host| {
            let query = Query::new(Tool::HostLogs, Target::new(host), alert);
            let logs = self
                .answers
                .iter()
                .find(|answer| answer.query == query)
                .map(|answer| &answer.result);
            let state = match logs {
                None => "were not read",
                Some(logs) if !logs.signals.is_empty() => "show something new",
                Some(logs) if logs.is_unfinished => "could not be read whole",
                Some(logs) if logs.missing.is_some() => "do not show that it was quiet",
                Some(_) => return None,
            };
            Some(format!("the logs of {} {state}", short(host)))
        })
    }

    pub(super) fn rule_on_disposition(&self) -> Ruling<'_> {
        let first = self.case.conclusion.category.disposition();
        let confidence = self.case.conclusion.confidence;
        let backings = self.backings();
        let standing = backings.iter().find(|backing| Some(backing.label) == first);
        let rival = match backings.as_slice() {
            [only] if self.outweighs_verdict(only) => Some(only),
            _ => None,
        };
        let Some(Backing { label, support }) = standing.or(rival) else {
            return self.undecided(
                "the history is too thin or too divided to back this verdict or another",
            );
        };
        let mut caps = Vec::new();
        if backings.len() > 1 {
            caps.push(Cap::new(
                WITH_A_KEY_GAP,
                "Other precedents point another way.",
            ));
        }
        let becomes_harmless = standing.is_none() && !label.is_attack();
        if becomes_harmless && let Some(doubt) = self.doubt_about_hosts() {
            // One harmless label may replace another, but a higher confidence would bring the finding nearer to closing.
            let was_harmless = first.is_some_and(|first| !first.is_attack());
            let Some(confidence) = confidence.filter(|_| was_harmless) else {
                return Ruling {
                    finding: format!(
                        "analysts closed findings like this one as {label}, but {doubt}"
                    ),
                    ..self.undecided("precedent alone makes no finding harmless")
                };
            };
            caps.push(Cap::new(
                confidence,
                format!("It is no surer than before, since {doubt}."),
            ));
        }
        let (relation, reason) = match first {
            Some(first) if first == *label => (Relation::Upheld, "the verdict stands".to_owned()),
            Some(first) if first.is_attack() != label.is_attack() => (
                Relation::Overturned,
                format!("nothing backs {first}, so the verdict becomes {label}"),
            ),
            _ => (Relation::Revised, format!("the verdict becomes {label}")),
        };
        let advice = if label.is_attack() {
            "Escalate it."
        } else {
            "That is precedent, and no proof that this one is harmless."
        };
        Ruling {
            relation: Some(relation),
            object: Some(self.case.alert.object.clone()).filter(|host| !host.is_empty()),
            category: Category::Security(*label),
            mechanism: None,
            support: support.clone(),
            finding: format!("analysts closed findings like this one as {label}"),
            impact: None,
            advice: advice.to_owned(),
            reason,
            caps,
            unanswered: Vec::new(),
        }
    }
}
