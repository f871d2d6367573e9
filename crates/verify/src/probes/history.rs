//! What analysts made of earlier findings, in the history that a replay froze.

use std::collections::HashMap;

use probative_core::Disposition;
use probative_core::stats::wilson;
use probative_telemetry::Missing;

use super::{Bench, HOUR};
use crate::precedents::{Index, Precedent};
use crate::query::Tool;
use crate::reading::Picture;
use crate::signal::{Layer, Mechanism, Signal};
use crate::{Query, Reading};

const SOURCE: &str = "frozen history";
const FEWEST: usize = 3;
const AGREEMENT: f64 = 0.75;

/// Findings that are nearly all of one rule, or on one host, are that rule's or that host's evidence over again.
fn independent_layer(asked: Layer, precedents: &[Precedent]) -> Layer {
    let are_alike = |part: &usize| {
        let mut counts = HashMap::new();
        precedents
            .iter()
            .filter_map(|(.., whose)| whose[*part])
            .for_each(|number| *counts.entry(number).or_insert(0) += 1);
        counts
            .into_values()
            .max()
            .is_some_and(|most: usize| precedents.len() - most < FEWEST)
    };
    (0..2).find(are_alike).map_or(asked, |part| {
        asked.min([Layer::RuleHistory, Layer::HostHistory][part])
    })
}

impl Bench<'_> {
    pub(super) fn history(&self, query: &Query, reading: &mut Reading) -> Result<(), Missing> {
        let (all, name) = (
            self.precedents
                .ok_or("a replay's frozen history (see --history)".to_owned())?,
            &query.object,
        );
        let under = |index: &Index, key: &str| index.get(key).cloned().unwrap_or_default();
        let of_entity = |index| under(index, &name.to_lowercase());
        let (layer, what, precedents): (_, _, Vec<Precedent>) = match query.tool {
            Tool::RuleHistory => {
                let organization = all.rules.get(query.detail.as_deref().unwrap_or_default());
                match organization
                    .map(|rules| under(rules, name))
                    .filter(|own| own.len() >= FEWEST)
                {
                    Some(own) => (Layer::RuleHistory, "of the rule", own),
                    None => (
                        Layer::RuleHistory,
                        "of any organization's rule",
                        all.rules
                            .values()
                            .flat_map(|rules| under(rules, name))
                            .collect(),
                    ),
                }
            }
            Tool::HostHistory => (Layer::HostHistory, "on the host", of_entity(&all.hosts)),
            Tool::UserHistory => (Layer::UserHistory, "of the user", of_entity(&all.users)),
            _ => {
                let (layer, index) = if of_entity(&all.hosts).is_empty() {
                    (Layer::UserHistory, &all.users)
                } else {
                    (Layer::HostHistory, &all.hosts)
                };
                let is_near = |(raised, ..): &Precedent| {
                    (self.window.end - 24.0 * HOUR..self.window.end).contains(&(*raised as f64))
                };
                (
                    layer,
                    "in the day before around",
                    of_entity(index).into_iter().filter(is_near).collect(),
                )
            }
        };
        let counts = Disposition::ALL.map(|label| {
            (
                precedents
                    .iter()
                    .filter(|(_, own, _)| *own == label.index())
                    .count(),
                label,
            )
        });
        let ((most, label), total) = (
            counts.into_iter().max().unwrap_or(counts[0]),
            precedents.len(),
        );
        if total < FEWEST {
            return Err(format!(
                "{FEWEST} or more earlier findings {what} {name}; there are {total}"
            )
            .into());
        }
        let (share, text) = (
            most as f64 / total as f64,
            format!("analysts closed {most} of {total} earlier findings {what} {name} as {label}"),
        );
        reading.picture = Some(Picture::Bars {
            label: "earlier findings".to_owned(),
            bars: counts
                .map(|(count, label)| (label.name().to_owned(), count as f64))
                .into(),
        });
        if share < AGREEMENT {
            reading.say(SOURCE, text);
            return Err(format!("agreement among the earlier findings {what} {name}").into());
        }
        let strength = wilson(share, total as f64)[0];
        reading.report([&Signal {
            object: label.name().to_owned(),
            layer: independent_layer(layer, &precedents),
            mechanism: Mechanism::Precedent,
            strength,
            source: SOURCE.to_owned(),
            text,
            figure: most.to_string(),
        }]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_findings_under_another_name_are_no_second_layer() {
        let layer = |whose: fn(usize) -> [usize; 2]| {
            independent_layer(
                Layer::UserHistory,
                &(0..6)
                    .map(|n| (0, 0, whose(n).map(Some)))
                    .collect::<Vec<_>>(),
            )
        };
        assert_eq!(
            [layer(|n| [0, n]), layer(|n| [n, 0]), layer(|n| [n, n])],
            [Layer::RuleHistory, Layer::HostHistory, Layer::UserHistory]
        );
    }
}
