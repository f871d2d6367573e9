//! Where trouble begins. A service's symptoms count for less when something that it calls is in trouble too.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Graph, names};
use crate::signal::{Layer, Mechanism, Signal};

/// A service with less is not taken for an origin.
pub(crate) const LEAST_SCORE: f64 = 0.25;
/// What another service needs, and needs more than the blamed one, to take its place.
const TO_DISPLACE: f64 = 0.5;
const MARGIN: f64 = 0.2;
/// With less, it must also lead by the margin every troubled service that is not its victim.
const BEYOND_RIVALS: f64 = 0.8;
/// Weaker trouble explains nothing further up.
const LEAST_TO_EXPLAIN: f64 = 0.3;
/// How much slowness below explains of the failures of a service that is not slow itself.
const FAILING_FAST: f64 = 0.3;
/// The share of trouble that is still felt one call further up, through a service that shows none.
const CARRIED: f64 = 0.6;
/// How much a service counts that calls the alert's, and one that has no path to it.
const ABOVE: f64 = 0.6;
const UNRELATED: f64 = 0.3;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rank {
    pub service: String,
    /// From 0 to 1. It orders the services, and is no probability.
    pub score: f64,
    /// Whether a silent fault further down would look the same.
    pub has_only_symptoms: bool,
    pub calls: Vec<String>,
    /// Those of them that no source shows.
    pub unseen_calls: Vec<String>,
    pub callers: Vec<String>,
}

/// How much each service's trouble can have to do with an alert on `start`.
pub(crate) fn relevance<'a>(graph: &'a Graph, start: &str) -> BTreeMap<&'a str, f64> {
    let (below, above) = (graph.below(start), graph.above(start));
    let of = |service: &str| match service == start
        || below.contains(service)
        || below.len() + above.len() == 0
    {
        true => 1.0,
        false if above.contains(service) => ABOVE,
        false => UNRELATED,
    };
    graph
        .services
        .iter()
        .map(|service| (service.as_str(), of(service)))
        .collect()
}

/// A caller's new error that names a callee is evidence about the callee.
pub(crate) fn named_by(graph: &Graph, signal: &Signal, raw_line: &str) -> Option<Signal> {
    let callee = graph
        .callees(&signal.object)
        .find(|callee| names(raw_line, callee))
        .filter(|_| signal.mechanism == Mechanism::Errors)?;
    Some(Signal {
        object: callee.to_owned(),
        mechanism: Mechanism::Implicated,
        ..signal.clone()
    })
}

/// Services that suffer at once, and not through each other, point to a callee that they share, though it is silent.
pub(crate) fn shared_callees(graph: &Graph, signals: &[Signal]) -> Vec<Signal> {
    let is_suffering = |signal: &&Signal| {
        matches!(
            signal.mechanism,
            Mechanism::Latency | Mechanism::Errors | Mechanism::Waiting
        ) && signal.layer == Layer::Metrics
    };
    let worst = |service: &str| {
        signals
            .iter()
            .filter(is_suffering)
            .filter(|signal| signal.object == service)
            .max_by(|a, b| a.strength.total_cmp(&b.strength))
    };
    let implicated = |service: &String| {
        let suffering: Vec<&Signal> = graph.callers(service).filter_map(worst).collect();
        let lowest: Vec<&&Signal> = suffering
            .iter()
            .filter(|signal| {
                suffering
                    .iter()
                    .all(|other| !graph.below(&signal.object).contains(other.object.as_str()))
            })
            .collect();
        let weakest = lowest
            .iter()
            .min_by(|a, b| a.strength.total_cmp(&b.strength))
            .filter(|_| lowest.len() >= 2)?;
        let all = graph.callers(service).count();
        let text = format!(
            "{} of the {all} callers of {service} suffer at once; for one, {}",
            suffering.len(),
            weakest.text
        );
        let strength = weakest.strength * suffering.len() as f64 / all as f64;
        Some(Signal {
            object: service.clone(),
            mechanism: Mechanism::Implicated,
            strength,
            text,
            ..(**weakest).clone()
        })
    };
    graph.services.iter().filter_map(implicated).collect()
}

/// The trouble that reaches each service from those that it calls.
fn trouble_from_below<'a>(
    graph: &'a Graph,
    own: &BTreeMap<&'a str, f64>,
) -> BTreeMap<&'a str, f64> {
    let mut felt: BTreeMap<&str, f64> = BTreeMap::new();
    for (service, trouble) in own {
        let (mut reached, mut open) = (
            BTreeSet::from([*service]),
            std::collections::VecDeque::from([(*service, *trouble)]),
        );
        while let Some((callee, trouble)) = open.pop_front() {
            for caller in graph
                .callers(callee)
                .filter(|caller| reached.insert(*caller))
            {
                felt.entry(caller)
                    .and_modify(|most| *most = most.max(trouble))
                    .or_insert(trouble);
                open.push_back((
                    caller,
                    if own.contains_key(caller) {
                        trouble
                    } else {
                        trouble * CARRIED
                    },
                ));
            }
        }
    }
    felt
}

/// The likeliest origin first. Only services with a signal are ranked.
pub(crate) fn rank(
    graph: &Graph,
    relevance: &BTreeMap<&str, f64>,
    signals: &[Signal],
    seen: &BTreeSet<String>,
) -> Vec<Rank> {
    let mut by_service: BTreeMap<&str, Vec<&Signal>> = BTreeMap::new();
    signals
        .iter()
        .for_each(|signal| by_service.entry(&signal.object).or_default().push(signal));
    let telling = |signals: &[&Signal]| {
        signals
            .iter()
            .map(|signal| signal.weight())
            .fold(0.0, f64::max)
    };
    let felt = |is_counted: fn(&&Signal) -> bool| {
        let trouble = |signals: &Vec<&Signal>| {
            telling(
                &signals
                    .iter()
                    .copied()
                    .filter(is_counted)
                    .collect::<Vec<_>>(),
            )
        };
        let own = by_service
            .iter()
            .map(|(service, signals)| (*service, trouble(signals)));
        trouble_from_below(
            graph,
            &own.filter(|(_, trouble)| *trouble >= LEAST_TO_EXPLAIN)
                .collect(),
        )
    };
    let from_below = [
        felt(|_| true),
        felt(|signal| !signal.mechanism.is_slowness()),
    ];
    let rank = |(service, signals): (&&str, &Vec<&Signal>)| {
        let [any, not_slowness] = from_below
            .each_ref()
            .map(|felt| felt.get(service).copied().unwrap_or(0.0));
        let is_slow = signals
            .iter()
            .any(|signal| signal.mechanism.is_slowness() && signal.strength >= LEAST_TO_EXPLAIN);
        let trouble = if is_slow {
            any
        } else {
            not_slowness.max(any * FAILING_FAST)
        };
        let explained = (trouble / telling(signals).max(0.01) * 1.25).min(1.0);
        let mut layers: BTreeMap<Layer, f64> = BTreeMap::new();
        for signal in signals {
            let weight = signal.weight() * (1.0 - explained * signal.mechanism.weights().1);
            layers
                .entry(signal.layer)
                .and_modify(|most| *most = most.max(weight))
                .or_insert(weight);
        }
        let score = 1.0 - layers.values().map(|weight| 1.0 - weight).product::<f64>();
        // A change is no fault by itself, but it makes a troubled service likelier to be the cause.
        let change = signals
            .iter()
            .find(|signal| signal.mechanism == Mechanism::Change)
            .map_or(0.0, |signal| signal.strength * telling(signals));
        let calls: Vec<String> = graph.callees(service).map(str::to_owned).collect();
        Rank {
            service: (*service).to_owned(),
            score: (score + (1.0 - score) * change * 0.5) * relevance.get(service).unwrap_or(&1.0),
            has_only_symptoms: signals.iter().all(|signal| signal.mechanism.is_symptom()),
            unseen_calls: calls
                .iter()
                .filter(|callee| !seen.contains(*callee))
                .cloned()
                .collect(),
            callers: graph
                .above(service)
                .into_iter()
                .map(str::to_owned)
                .collect(),
            calls,
        }
    };
    let mut ranks: Vec<Rank> = by_service.iter().map(rank).collect();
    ranks.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranks
}

pub(crate) fn score_of(ranks: &[Rank], service: &str) -> f64 {
    ranks
        .iter()
        .find(|rank| rank.service == service)
        .map_or(0.0, |rank| rank.score)
}

/// The service whose evidence is strong enough to take the place of the blamed one. Silence clears nobody, so the
/// symptoms of a caller never displace a service that no source shows.
pub(crate) fn displacing<'a>(
    ranks: &'a [Rank],
    blamed: Option<&str>,
    is_blamed_seen: bool,
) -> Option<&'a Rank> {
    let top = ranks
        .first()
        .filter(|top| top.score >= TO_DISPLACE && Some(top.service.as_str()) != blamed)?;
    let Some(blamed) = blamed else {
        return Some(top);
    };
    let is_close = |rank: &Rank| top.score - rank.score < MARGIN;
    let is_contested = top.score < BEYOND_RIVALS
        && ranks[1..]
            .iter()
            .any(|rank| is_close(rank) && !top.callers.contains(&rank.service));
    let leads = top.score - score_of(ranks, blamed) >= MARGIN && !is_contested;
    (leads && (is_blamed_seen || !top.has_only_symptoms)).then_some(top)
}

/// Another service that the evidence supports about as well.
pub(crate) fn rival<'a>(ranks: &'a [Rank], service: &str) -> Option<&'a Rank> {
    ranks
        .iter()
        .find(|rank| rank.service != service)
        .filter(|rank| rank.score >= LEAST_SCORE && rank.score > score_of(ranks, service) - MARGIN)
}
