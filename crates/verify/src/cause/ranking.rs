//! Ranks the candidates. A service's trouble counts for less as far as trouble further down explains it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::{Check, Test};
use super::trial::Tested;
use crate::detect::LEAST_STRENGTH;
use crate::graph::Graph;
use crate::question::State;
use crate::signal::{Mechanism, Signal};

/// How much slowness below explains of the failures of a service that is not slow itself.
const FAILING_FAST: f64 = 0.3;
/// The share of trouble that is still felt through a service that shows none.
const CARRIED: f64 = 0.6;
/// A callee begins to explain its caller's trouble when it accounts for the first share of it, and does so in full at the
/// second.
const EXPLAINING: [f64; 2] = [0.2, 0.7];
/// A service is a victim when so much of its trouble is explained.
const OF_A_VICTIM: f64 = 0.5;

/// A service that shows something.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rank {
    pub service: String,
    /// A number from 0 to 1 that orders the services. It is no probability, and is 0 if a test failed.
    pub score: f64,
    /// Whether a silent fault further down would look the same.
    pub has_only_symptoms: bool,
    pub calls: Vec<String>,
    /// The services that it calls and that no source shows.
    pub unseen_calls: Vec<String>,
    pub callers: Vec<String>,
    #[serde(default)]
    pub checks: Vec<Check>,
    /// Its signals that passed every test, the most telling first.
    #[serde(default)]
    pub evidence: Vec<Signal>,
    /// The service further down whose trouble explains most of its own.
    #[serde(default)]
    pub victim_of: Option<String>,
    /// The callee at whose answer its requests stop.
    #[serde(default)]
    pub points_to: Option<String>,
    #[serde(default)]
    pub is_node: bool,
}

/// The deviations of each service.
type ByService<'a> = BTreeMap<&'a str, Vec<&'a Tested>>;

/// A deviation, less what the trouble below explains.
struct Residue<'a> {
    tested: &'a Tested,
    weight: f64,
    explained_by: Option<&'a str>,
}

struct Ranker<'a> {
    graph: &'a Graph,
    /// The service on which the alert fired.
    start: &'a str,
    /// The deviations that passed, and are strong enough to explain others.
    troubles: ByService<'a>,
}

/// How much trouble a deviation makes for callers. A service that only waits is no cause, and still passes trouble on.
fn force_of(tested: &Tested) -> f64 {
    match tested.mechanism() {
        Mechanism::Waiting => tested.strength() * Mechanism::Latency.weight(),
        mechanism if mechanism.is_symptom() => {
            tested.weight().max(tested.strength() * mechanism.weight())
        }
        _ => tested.weight(),
    }
}

impl<'a> Ranker<'a> {
    /// Where no calls are known, the alert's service may call any. Another may call one whose cause outweighs its symptoms.
    fn felt_without_a_graph(&self, service: &str) -> Vec<(&'a str, f64)> {
        let own = self.troubles.get(service).into_iter().flatten();
        let highest = own.map(|own| own.weight()).fold(0.0, f64::max);
        let outweighs =
            |other: &&Tested| !other.mechanism().is_symptom() && other.weight() > highest;
        let mut felt = Vec::new();
        for (other, troubles) in &self.troubles {
            let may_be_called = service == self.start || troubles.iter().any(outweighs);
            if may_be_called && *other != service && *other != self.start {
                felt.push((*other, CARRIED));
            }
        }
        felt
    }

    /// The troubled services below this one, each with the share of its trouble that is felt here.
    fn felt_by(&self, service: &str) -> Vec<(&'a str, f64)> {
        if !self.graph.has_calls() {
            return self.felt_without_a_graph(service);
        }
        let below = self.graph.below(service);
        let troubled = self
            .troubles
            .keys()
            .filter(|own| below.contains(**own) && **own != service);
        let is_passed_on = |caller: &str| {
            caller == service || (below.contains(caller) && self.troubles.contains_key(caller))
        };
        let felt = |own: &&'a str| {
            let is_direct = self.graph.callers(own).any(is_passed_on);
            (*own, if is_direct { 1.0 } else { CARRIED })
        };
        troubled.map(felt).collect()
    }

    fn residues(&self, service: &str, passed: &[&'a Tested]) -> Vec<Residue<'a>> {
        let felt = self.felt_by(service);
        let highest = passed.iter().map(|own| own.weight()).fold(0.01, f64::max);
        let is_slow = passed.iter().any(|own| own.mechanism().is_slowness());
        let explained_share = |own: &Tested, cause: &Tested, carried: f64| {
            let effects = cause
                .deviation
                .effect
                .as_ref()
                .zip(own.deviation.effect.as_ref());
            let share = effects.and_then(|(cause, own)| cause.share_of(own));
            if let Some(share) =
                share.filter(|share| share.is_weighted && share.least == share.most)
            {
                let [least, full] = EXPLAINING;
                return (share.least - least) / (full - least);
            }
            let is_of_another_kind = cause.mechanism() == Mechanism::Latency && !is_slow;
            let trouble = force_of(cause)
                * carried
                * if is_of_another_kind {
                    FAILING_FAST
                } else {
                    1.0
                };
            1.25 * trouble / highest
        };
        let residue = |own: &&'a Tested| {
            let mut explained: f64 = 0.0;
            let mut explained_by = None;
            for (callee, carried) in &felt {
                for cause in &self.troubles[callee] {
                    let share = explained_share(own, cause, *carried).min(1.0);
                    if share > explained {
                        explained = share;
                        explained_by = Some(*callee).filter(|_| share >= OF_A_VICTIM);
                    }
                }
            }
            Residue {
                tested: own,
                weight: own.weight() * (1.0 - explained * own.mechanism().explainable_share()),
                explained_by,
            }
        };
        let mut residues: Vec<Residue<'a>> = passed.iter().map(residue).collect();
        residues.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        residues
    }
}

/// The best of each layer counts, and the layers count as independent.
fn score(residues: &[Residue<'_>]) -> f64 {
    let mut layers = BTreeSet::new();
    let best = residues
        .iter()
        .filter(|own| layers.insert(own.tested.deviation.signal.layer));
    1.0 - best.map(|own| 1.0 - own.weight).product::<f64>()
}

/// The results of a service's tests: those of its best deviation, but for a size that another one settles.
fn checks_of(best: &Tested, passed: &[&Tested]) -> Vec<Check> {
    let mut checks: Vec<Check> = best.checks().into_iter().cloned().collect();
    for check in checks
        .iter_mut()
        .filter(|check| check.state == State::Unknown)
    {
        let others = passed.iter().flat_map(|other| other.checks());
        let mut answered =
            others.filter(|other| other.test == check.test && other.state == State::Confirmed);
        if let Some(other) = answered.next().filter(|_| check.test == Test::SizeAndKind) {
            *check = other.clone();
        }
    }
    checks
}

/// Ranks the services that have a deviation, the likeliest origin first. Those that failed come last, the loudest first.
pub(crate) fn rank(
    graph: &Graph,
    start: &str,
    tested: &[Tested],
    seen: &BTreeSet<String>,
) -> Vec<Rank> {
    let mut loudest_first: Vec<&Tested> = tested.iter().collect();
    let loudness = |own: &Tested| own.deviation.signal.weight();
    loudest_first.sort_by(|a, b| loudness(b).total_cmp(&loudness(a)));
    let mut all = ByService::new();
    let mut troubles = ByService::new();
    for own in &loudest_first {
        all.entry(own.service()).or_default().push(own);
        if own.has_passed() && force_of(own) >= LEAST_STRENGTH {
            troubles.entry(own.service()).or_default().push(own);
        }
    }
    let ranker = Ranker {
        graph,
        start,
        troubles,
    };
    let mut ranks = Vec::new();
    for own in &loudest_first {
        let Some(deviations) = all.remove(own.service()) else {
            continue;
        };
        let service = own.service();
        let passed: Vec<&Tested> = deviations
            .into_iter()
            .filter(|own| own.has_passed())
            .collect();
        let residues = ranker.residues(service, &passed);
        let best = residues.first().map_or(*own, |residue| residue.tested);
        let calls: Vec<String> = graph.callees(service).map(str::to_owned).collect();
        let unseen_calls = calls.iter().filter(|callee| !seen.contains(*callee));
        let as_evidence = |own: &Residue<'_>| Signal {
            strength: own.tested.strength(),
            ..own.tested.deviation.signal.clone()
        };
        let is_telling = |own: &&Residue<'_>| own.weight >= LEAST_STRENGTH;
        ranks.push(Rank {
            service: service.to_owned(),
            score: score(&residues),
            has_only_symptoms: residues
                .iter()
                .filter(is_telling)
                .all(|own| own.tested.mechanism().is_symptom()),
            unseen_calls: unseen_calls.cloned().collect(),
            callers: graph
                .above(service)
                .into_iter()
                .map(str::to_owned)
                .collect(),
            calls,
            checks: checks_of(best, &passed),
            evidence: residues.iter().map(as_evidence).collect(),
            victim_of: residues
                .iter()
                .find_map(|own| own.explained_by)
                .map(str::to_owned),
            is_node: graph.is_node(service),
            points_to: best.deviation.points_to.clone(),
        });
    }
    ranks.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranks
}

impl Rank {
    /// A change is no fault by itself, but it makes a troubled service likelier to be the cause.
    pub(crate) fn add_change(&mut self, change: Signal) {
        self.score += (1.0 - self.score) * self.score * change.strength * 0.5;
        self.evidence.push(change);
    }
}
