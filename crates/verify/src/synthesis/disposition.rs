//! The ruling on a verdict about a security finding. Calling a finding harmless takes more than calling it an attack.

use std::collections::BTreeSet;

use probative_core::Disposition;

use super::confidence::WITH_A_KEY_GAP;
use super::{Dossier, Ruling, Support};
use crate::query::Tool;
use crate::{Category, Relation};

const LEAST_TO_CHANGE: f64 = 0.5;

impl Dossier<'_> {
    /// Only the questions about this very finding count, and not those that a model added about others.
    fn precedents_for(&self, label: Disposition) -> Vec<Support<'_>> {
        let asked: Vec<String> =
            crate::planner::for_finding(&self.case.alert, true).iter().map(ToString::to_string).collect();
        self.support_for(label.name()).into_iter().filter(|(_, reading)| asked.contains(&reading.query)).collect()
    }

    pub(super) fn rule_on_disposition(&self) -> Ruling<'_> {
        let (first, confidence) = (self.case.conclusion.category.disposition(), self.case.conclusion.confidence);
        let backed: Vec<(Disposition, Vec<Support<'_>>)> = Disposition::ALL
            .into_iter()
            .map(|label| (label, self.precedents_for(label)))
            .filter(|(_, support)| !support.is_empty())
            .collect();
        let mut host_logs =
            self.answers.iter().filter(|answer| answer.query.tool == Tool::HostLogs).map(|answer| &answer.reading);
        let is_host_quiet =
            host_logs.all(|logs| logs.signals.is_empty() && logs.missing.is_none() && !logs.is_unfinished);
        let may_replace = |(label, support): &&(Disposition, Vec<Support<'_>>)| {
            let layers = support.iter().map(|(signal, _)| signal.layer).collect::<BTreeSet<_>>().len();
            let lowers_guard = !label.is_attack() && first.is_none_or(Disposition::is_attack);
            backed.len() == 1
                && support[0].0.strength > confidence.unwrap_or(0.0).max(LEAST_TO_CHANGE)
                && (!lowers_guard || (layers >= 2 && is_host_quiet))
        };
        let Some((label, support)) =
            backed.iter().find(|(label, _)| Some(*label) == first).or(backed.iter().find(may_replace))
        else {
            return self.undecided("the history is too thin or too divided to back this verdict or another".to_owned());
        };
        let (relation, link) = match first {
            Some(first) if first == *label => (Relation::Upheld, "the verdict stands".to_owned()),
            Some(first) if first.is_attack() != label.is_attack() => {
                (Relation::Overturned, format!("nothing backs {first}, so the verdict becomes {label}"))
            }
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
            key_gaps: Vec::from_iter(
                (backed.len() > 1).then(|| (WITH_A_KEY_GAP, "Other precedents point another way.".to_owned())),
            ),
        }
    }
}
