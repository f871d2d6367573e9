//! The probes of how analysts closed earlier findings, in the history that a replay froze.

use std::collections::HashMap;

use async_trait::async_trait;
use probative_core::stats::wilson;
use probative_core::{Disposition, message, option};
use probative_telemetry::Missing;

use crate::bench::{Bench, HOUR};
use crate::picture::Picture;
use crate::precedents::{Index, Precedent, Precedents};
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

const SOURCE: &str = "frozen history";
const FEWEST: usize = 3;
/// The share of the earlier findings that must have one label.
const AGREEMENT: f64 = 0.75;

/// Asks about the findings of a rule, in the organization that is its detail if that has enough.
pub(super) struct RuleHistory;

#[async_trait]
impl Probe for RuleHistory {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Finding,
            turn: 0,
            takes_detail: true,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        let rule = lead.alert.signal.as_deref().unwrap_or_default();
        vec![Target::with_detail(
            rule,
            lead.alert.organization.as_deref(),
        )]
    }

    fn question(&self, object: &str) -> String {
        format!("How did analysts close earlier findings of the rule {object}?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        precedent_assertion(hypothesis)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let rules = &history(bench)?.rules;
        let rule = &target.object;
        let organization = target.detail.as_deref().unwrap_or_default();
        let own = rules.get(organization).and_then(|index| index.get(rule));
        if let Some(own) = own
            && own.len() >= FEWEST
        {
            return report(
                Layer::RuleHistory,
                &format!("of the rule {rule}"),
                own,
                result,
            );
        }
        let of_each = rules.values().filter_map(|index| index.get(rule));
        let all: Vec<Precedent> = of_each.flatten().copied().collect();
        let which = format!("of any organization's rule {rule}");
        report(Layer::RuleHistory, &which, &all, result)
    }
}

/// Asks about the findings on a host.
pub(super) struct HostHistory;

#[async_trait]
impl Probe for HostHistory {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Finding,
            turn: 1,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        Vec::from_iter(first_host(lead).map(Target::new))
    }

    fn question(&self, object: &str) -> String {
        format!("How did analysts close earlier findings on the host {object}?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        precedent_assertion(hypothesis)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let precedents = of_entity(&history(bench)?.hosts, &target.object);
        let which = format!("on the host {}", target.object);
        report(Layer::HostHistory, &which, precedents, result)
    }
}

/// Asks about the findings of a user.
pub(super) struct UserHistory;

#[async_trait]
impl Probe for UserHistory {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Finding,
            turn: 2,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        Vec::from_iter(lead.alert.user.as_deref().map(Target::new))
    }

    fn question(&self, object: &str) -> String {
        format!("How did analysts close earlier findings of the user {object}?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        precedent_assertion(hypothesis)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let precedents = of_entity(&history(bench)?.users, &target.object);
        let which = format!("of the user {}", target.object);
        report(Layer::UserHistory, &which, precedents, result)
    }
}

/// Asks about the last day's findings on a host, or else of a user.
pub(super) struct Neighbours;

#[async_trait]
impl Probe for Neighbours {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Finding,
            turn: 3,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        let entity = first_host(lead).or(lead.alert.user.as_deref());
        Vec::from_iter(entity.map(Target::new))
    }

    fn question(&self, object: &str) -> String {
        format!("How did analysts close the findings around {object} in the day before?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        precedent_assertion(hypothesis)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let all = history(bench)?;
        let name = &target.object;
        let mut layer = Layer::HostHistory;
        let mut precedents = of_entity(&all.hosts, name).to_vec();
        if precedents.is_empty() {
            layer = Layer::UserHistory;
            precedents = of_entity(&all.users, name).to_vec();
        }
        let last_day = bench.window.end - 24.0 * HOUR..bench.window.end;
        precedents.retain(|precedent| last_day.contains(&(precedent.raised_at as f64)));
        let which = format!("in the day before around {name}");
        report(layer, &which, &precedents, result)
    }
}

fn first_host<'a>(lead: &Lead<'a>) -> Option<&'a str> {
    Some(lead.alert.object.as_str()).filter(|host| !host.is_empty())
}

fn precedent_assertion(hypothesis: &Hypothesis) -> String {
    let label = hypothesis.category.disposition();
    let label = label.map_or("one thing", |label| label.name());
    format!("Analysts closed findings like this one as {label}.")
}

fn history<'a>(bench: &Bench<'a>) -> Result<&'a Precedents, Missing> {
    bench.precedents.ok_or_else(|| {
        let what = message!["a replay's frozen history (see ", option("history"), ")"];
        String::from(what).into()
    })
}

fn of_entity<'a>(index: &'a Index, name: &str) -> &'a [Precedent] {
    index.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
}

/// Reports the label on which the precedents agree. `which` says in words which findings they are.
fn report(
    layer: Layer,
    which: &str,
    precedents: &[Precedent],
    result: &mut ProbeResult,
) -> Result<(), Missing> {
    let total = precedents.len();
    let count = |label: Disposition| {
        precedents
            .iter()
            .filter(|precedent| precedent.label == label.index())
            .count()
    };
    let commonest = Disposition::ALL
        .into_iter()
        .max_by_key(|label| (count(*label), *label));
    let Some(label) = commonest.filter(|_| total >= FEWEST) else {
        return Err(format!("{FEWEST} or more earlier findings {which}; there are {total}").into());
    };
    let bars = Disposition::ALL.map(|label| (label.name().to_owned(), count(label) as f64));
    result.picture = Some(Picture::Bars {
        label: "earlier findings".to_owned(),
        bars: bars.into(),
    });
    let most = count(label);
    let share = most as f64 / total as f64;
    let text = format!("analysts closed {most} of {total} earlier findings {which} as {label}");
    if share < AGREEMENT {
        result.say(SOURCE, text);
        return Err(format!("agreement among the earlier findings {which}").into());
    }
    let [lower_bound, _] = wilson(share, total as f64);
    let layer = independent_layer(layer, precedents);
    let signal = Signal::new(label.name(), layer, Mechanism::Precedent, lower_bound);
    result.report([&signal.told(SOURCE, text, most.to_string())]);
    Ok(())
}

/// Findings that are nearly all of one rule, or on one host, repeat that rule's or that host's history. They count
/// as that layer, and not as the one that was asked.
fn independent_layer(asked: Layer, precedents: &[Precedent]) -> Layer {
    if are_nearly_all_alike(precedents, |precedent| precedent.rule) {
        Layer::RuleHistory
    } else if are_nearly_all_alike(precedents, |precedent| precedent.host) {
        asked.min(Layer::HostHistory)
    } else {
        asked
    }
}

fn are_nearly_all_alike(precedents: &[Precedent], key: fn(&Precedent) -> Option<usize>) -> bool {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    for number in precedents.iter().filter_map(key) {
        *counts.entry(number).or_default() += 1;
    }
    let most = counts.into_values().max();
    most.is_some_and(|most| precedents.len() - most < FEWEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer_of_a_users_findings(rules: usize, hosts: usize) -> Layer {
        let precedent = |number: usize| Precedent {
            raised_at: 0,
            label: 0,
            rule: Some(number % rules),
            host: Some(number % hosts),
        };
        let precedents: Vec<_> = (0..6).map(precedent).collect();
        independent_layer(Layer::UserHistory, &precedents)
    }

    #[test]
    fn the_same_findings_under_another_name_are_no_second_layer() {
        assert_eq!(layer_of_a_users_findings(1, 6), Layer::RuleHistory);
        assert_eq!(layer_of_a_users_findings(6, 1), Layer::HostHistory);
        assert_eq!(layer_of_a_users_findings(6, 6), Layer::UserHistory);
    }
}
