//! The ruling on a verdict about a security finding. Calling a finding harmless takes more than calling it an attack.

use std::collections::BTreeSet;

use probative_core::Disposition;

use super::confidence::WITH_A_KEY_GAP;
use super::{Dossier, Ruling, Support, short};
use crate::query::Tool;
use crate::{Category, Query, Relation};

const LEAST_TO_CHANGE: f64 = 0.5;

impl Dossier<'_> {
    /// Only the questions about this very finding count, and not those that a model added about others.
    fn precedents_for(&self, label: Disposition) -> Vec<Support<'_>> {
        let asked: Vec<String> = crate::planner::for_finding(&self.case.alert, true)
            .iter()
            .map(ToString::to_string)
            .collect();
        self.support_for(label.name())
            .into_iter()
            .filter(|(_, reading)| asked.contains(&reading.query))
            .collect()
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
            let query = Query::new(Tool::HostLogs, host, alert);
            let logs = self
                .answers
                .iter()
                .find(|answer| answer.query == query)
                .map(|answer| &answer.reading);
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
        let (first, confidence) = (
            self.case.conclusion.category.disposition(),
            self.case.conclusion.confidence,
        );
        let backed: Vec<(Disposition, Vec<Support<'_>>)> = Disposition::ALL
            .into_iter()
            .map(|label| (label, self.precedents_for(label)))
            .filter(|(_, support)| !support.is_empty())
            .collect();
        let standing = backed.iter().find(|(label, _)| Some(*label) == first);
        let rival = backed.first().filter(|(label, support)| {
            let layers = support
                .iter()
                .map(|(signal, _)| signal.layer)
                .collect::<BTreeSet<_>>()
                .len();
            let lowers_guard = !label.is_attack() && first.is_none_or(Disposition::is_attack);
            backed.len() == 1
                && support[0].0.strength > confidence.unwrap_or(0.0).max(LEAST_TO_CHANGE)
                && (!lowers_guard || layers >= 2)
        });
        let Some((label, support)) = standing.or(rival) else {
            return self.undecided(
                "the history is too thin or too divided to back this verdict or another".to_owned(),
            );
        };
        let mut key_gaps = Vec::new();
        if backed.len() > 1 {
            key_gaps.push((
                WITH_A_KEY_GAP,
                "Other precedents point another way.".to_owned(),
            ));
        }
        let becomes_harmless = standing.is_none() && !label.is_attack();
        if let Some(doubt) = self.doubt_about_hosts().filter(|_| becomes_harmless) {
            // One harmless label may replace another, but a higher confidence would bring the finding nearer to closing.
            let was_harmless = first.is_some_and(|first| !first.is_attack());
            let Some(confidence) = confidence.filter(|_| was_harmless) else {
                return Ruling {
                    finding: format!(
                        "analysts closed findings like this one as {label}, but {doubt}"
                    ),
                    ..self.undecided("precedent alone makes no finding harmless".to_owned())
                };
            };
            key_gaps.push((
                confidence,
                format!("It is no surer than before, since {doubt}."),
            ));
        }
        let (relation, link) = match first {
            Some(first) if first == *label => (Relation::Upheld, "the verdict stands".to_owned()),
            Some(first) if first.is_attack() != label.is_attack() => (
                Relation::Overturned,
                format!("nothing backs {first}, so the verdict becomes {label}"),
            ),
            _ => (Relation::Revised, format!("the verdict becomes {label}")),
        };
        Ruling {
            relation: Some(relation),
            object: Some(self.case.alert.object.clone()).filter(|host| !host.is_empty()),
            category: Category::Security(*label),
            mechanism: None,
            support: support.clone(),
            finding: format!("analysts closed findings like this one as {label}"),
            advice: if label.is_attack() {
                "Escalate it."
            } else {
                "That is precedent, and no proof that this one is harmless."
            }
            .to_owned(),
            link,
            key_gaps,
        }
    }
}
