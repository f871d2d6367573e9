//! Where trouble begins. A service's symptoms count for less when something that it calls is in trouble too.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Graph, names};
use crate::signal::{Layer, Mechanism, Signal};

/// A service with a lower score is not taken for an origin.
pub(crate) const LEAST_SCORE: f64 = 0.25;
/// The score that another service needs to take the place of the blamed one.
const TO_DISPLACE: f64 = 0.5;
/// The lead that one score needs over another to count as better.
const MARGIN: f64 = 0.2;
/// Below this score, the leader must also have the margin over every troubled service that is not its victim.
const BEYOND_RIVALS: f64 = 0.8;
/// Weaker trouble explains nothing further up.
const LEAST_TO_EXPLAIN: f64 = 0.3;
/// How much slowness below explains of the failures of a service that is not slow itself.
const FAILING_FAST: f64 = 0.3;
/// The share of trouble that is still felt one call further up, through a service that shows none.
const CARRIED: f64 = 0.6;
/// The relevance of a service that calls the alert's.
const ABOVE: f64 = 0.6;
/// The relevance of a service that has no path to the alert's.
const UNRELATED: f64 = 0.3;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rank {
    pub service: String,
    /// A number from 0 to 1 that orders the services. It is no probability.
    pub score: f64,
    /// Whether a silent fault further down would look the same.
    pub has_only_symptoms: bool,
    pub calls: Vec<String>,
    /// The services that it calls and that no source shows.
    pub unseen_calls: Vec<String>,
    pub callers: Vec<String>,
}

/// How much each service's trouble can have to do with an alert on `start`.
pub(crate) fn relevance<'a>(graph: &'a Graph, start: &str) -> BTreeMap<&'a str, f64> {
    let below = graph.below(start);
    let above = graph.above(start);
    let is_isolated = below.is_empty() && above.is_empty();
    let of = |service: &str| {
        if service == start || below.contains(service) || is_isolated {
            1.0
        } else if above.contains(service) {
            ABOVE
        } else {
            UNRELATED
        }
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
    let implicated = |service: &String| implicated_by_callers(graph, signals, service);
    graph.services.iter().filter_map(implicated).collect()
}

/// The strongest sign in a service's metrics that its calls are slow or fail.
fn worst_suffering<'a>(signals: &'a [Signal], service: &str) -> Option<&'a Signal> {
    signals
        .iter()
        .filter(|signal| signal.object == service && signal.layer == Layer::Metrics)
        .filter(|signal| {
            matches!(
                signal.mechanism,
                Mechanism::Latency | Mechanism::Errors | Mechanism::Waiting
            )
        })
        .max_by(|a, b| a.strength.total_cmp(&b.strength))
}

fn implicated_by_callers(graph: &Graph, signals: &[Signal], service: &str) -> Option<Signal> {
    let suffering: Vec<&Signal> = graph
        .callers(service)
        .filter_map(|caller| worst_suffering(signals, caller))
        .collect();
    let mut independent = suffering.clone();
    independent.retain(|signal| {
        let below = graph.below(&signal.object);
        suffering
            .iter()
            .all(|other| !below.contains(other.object.as_str()))
    });
    if independent.len() < 2 {
        return None;
    }
    let weakest = independent
        .into_iter()
        .min_by(|a, b| a.strength.total_cmp(&b.strength))?;
    let all = graph.callers(service).count();
    let text = format!(
        "{} of the {all} callers of {service} suffer at once; for one, {}",
        suffering.len(),
        weakest.text
    );
    Some(Signal {
        object: service.to_owned(),
        mechanism: Mechanism::Implicated,
        strength: weakest.strength * suffering.len() as f64 / all as f64,
        text,
        ..weakest.clone()
    })
}

fn keep_highest<K: Ord>(values: &mut BTreeMap<K, f64>, key: K, value: f64) {
    let highest = values.entry(key).or_insert(value);
    *highest = highest.max(value);
}

fn highest_weight<'a>(signals: impl IntoIterator<Item = &'a &'a Signal>) -> f64 {
    signals
        .into_iter()
        .map(|signal| signal.weight())
        .fold(0.0, f64::max)
}

/// The trouble that reaches each service from those that it calls, by the signals that are counted.
fn trouble_from_below<'a>(
    graph: &'a Graph,
    by_service: &BTreeMap<&'a str, Vec<&Signal>>,
    is_counted: fn(&Signal) -> bool,
) -> BTreeMap<&'a str, f64> {
    let mut own = BTreeMap::new();
    for (service, signals) in by_service {
        let trouble = highest_weight(signals.iter().filter(|signal| is_counted(signal)));
        if trouble >= LEAST_TO_EXPLAIN {
            own.insert(*service, trouble);
        }
    }
    let mut felt = BTreeMap::new();
    for (service, trouble) in &own {
        let mut reached = BTreeSet::from([*service]);
        let mut open = VecDeque::from([(*service, *trouble)]);
        while let Some((callee, trouble)) = open.pop_front() {
            for caller in graph.callers(callee) {
                if !reached.insert(caller) {
                    continue;
                }
                keep_highest(&mut felt, caller, trouble);
                let carried = if own.contains_key(caller) {
                    1.0
                } else {
                    CARRIED
                };
                open.push_back((caller, trouble * carried));
            }
        }
    }
    felt
}

/// Scores one service's signals, less what the trouble below it explains.
fn score(signals: &[&Signal], any_below: f64, below_but_slowness: f64) -> f64 {
    let is_slow = signals
        .iter()
        .any(|signal| signal.mechanism.is_slowness() && signal.strength >= LEAST_TO_EXPLAIN);
    let trouble = if is_slow {
        any_below
    } else {
        below_but_slowness.max(any_below * FAILING_FAST)
    };
    let highest = highest_weight(signals);
    let explained = (trouble / highest.max(0.01) * 1.25).min(1.0);
    let mut layers = BTreeMap::new();
    for signal in signals {
        let unexplained = 1.0 - explained * signal.mechanism.explainable_share();
        keep_highest(&mut layers, signal.layer, signal.weight() * unexplained);
    }
    let score = 1.0 - layers.values().map(|weight| 1.0 - weight).product::<f64>();
    // A change is no fault by itself, but it makes a troubled service likelier to be the cause.
    let change = signals
        .iter()
        .find(|signal| signal.mechanism == Mechanism::Change);
    let change = change.map_or(0.0, |signal| signal.strength * highest);
    score + (1.0 - score) * change * 0.5
}

/// Ranks the services that have a signal, the likeliest origin first.
pub(crate) fn rank(
    graph: &Graph,
    relevance: &BTreeMap<&str, f64>,
    signals: &[Signal],
    seen: &BTreeSet<String>,
) -> Vec<Rank> {
    let mut by_service: BTreeMap<&str, Vec<&Signal>> = BTreeMap::new();
    for signal in signals {
        by_service.entry(&signal.object).or_default().push(signal);
    }
    let any_trouble = trouble_from_below(graph, &by_service, |_| true);
    let trouble_but_slowness =
        trouble_from_below(graph, &by_service, |signal| !signal.mechanism.is_slowness());
    let mut ranks = Vec::new();
    for (service, signals) in &by_service {
        let felt = |trouble: &BTreeMap<&str, f64>| trouble.get(service).copied().unwrap_or(0.0);
        let score = score(signals, felt(&any_trouble), felt(&trouble_but_slowness));
        let calls: Vec<String> = graph.callees(service).map(str::to_owned).collect();
        let unseen_calls = calls.iter().filter(|callee| !seen.contains(*callee));
        let callers = graph.above(service);
        ranks.push(Rank {
            service: (*service).to_owned(),
            score: score * relevance.get(service).unwrap_or(&1.0),
            has_only_symptoms: signals.iter().all(|signal| signal.mechanism.is_symptom()),
            unseen_calls: unseen_calls.cloned().collect(),
            callers: callers.into_iter().map(str::to_owned).collect(),
            calls,
        });
    }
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
