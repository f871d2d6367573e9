//! Puts every deviation through the tests, and gives those that pass their weight.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_telemetry::Period;

use super::check::{Check, Test};
use super::symptom::Symptom;
use super::{onset, size};
use crate::detect::deviation::{Deviation, Grounds, Share};
use crate::graph::{Graph, Position};
use crate::question::State;
use crate::signal::{Layer, Mechanism};

/// The share of its weight that a deviation keeps when its onset could not be told.
const UNDATED: f64 = 0.8;
/// The share that it keeps when something else explains the alert better. That is too little to take the blame alone.
const SECOND_BEST: f64 = 0.5;
/// The share that it keeps when it may well be no cause. That is too little even to back the first conclusion.
const INCONCLUSIVE: f64 = 0.35;
/// The weight of a deviation that accounts for the whole symptom, whatever its mechanism.
const ACCOUNTS_FOR_ALL: f64 = 0.9;
/// A deviation is dwarfed by one of its kind that is so many times larger.
const DWARFED_BY: f64 = 4.0;
/// With less credit than this, a deviation is what ordinary windows hold.
const ORDINARY: f64 = 0.3;

/// What all the sources show around an alert.
pub(crate) struct Trial<'a> {
    pub graph: &'a Graph,
    /// The service on which the alert fired.
    pub start: &'a str,
    pub window: &'a Period,
    pub symptom: &'a Symptom,
    /// The services that each layer shows.
    pub seen: &'a BTreeMap<Layer, BTreeSet<String>>,
    /// The services whose latency or failures were compared with before, in metrics or spans.
    pub measured: &'a BTreeSet<String>,
    /// The services that logged steadily before the window, and show no sign of life in it.
    pub fallen_silent: &'a BTreeSet<String>,
}

/// A deviation with the results of its tests.
pub(crate) struct Tested {
    pub deviation: Deviation,
    onset: Check,
    size: Check,
    baseline: Check,
    apart: Check,
    /// The share of the symptom that it accounts for, if it passed that test by its own size.
    share: Option<Share>,
    /// What is left of its weight after the doubts that did not fail it.
    kept: f64,
}

impl Tested {
    pub fn checks(&self) -> [&Check; 4] {
        [&self.onset, &self.size, &self.baseline, &self.apart]
    }

    pub fn has_passed(&self) -> bool {
        !self.checks().into_iter().any(Check::has_failed)
    }

    pub fn service(&self) -> &str {
        self.deviation.service()
    }

    pub fn mechanism(&self) -> Mechanism {
        self.deviation.signal.mechanism
    }

    /// Whether it accounts for the symptom by a mean or a total. A percentile moves too easily to prove as much.
    fn accounts_in_full(&self) -> bool {
        let effect = self.deviation.effect.as_ref();
        self.share.is_some()
            && effect.is_some_and(|effect| effect.tail.is_none_or(|tail| tail >= 1.0))
    }

    /// How clear it is. Accounting for the symptom makes a small deviation clear.
    pub fn strength(&self) -> f64 {
        let deviation = &self.deviation;
        if self.accounts_in_full() {
            deviation.signal.strength.max(deviation.clarity)
        } else {
            deviation.signal.strength * deviation.credit
        }
    }

    /// How much it says of a cause, from 0 to 1.
    pub fn weight(&self) -> f64 {
        let mut of_mechanism = self.mechanism().weight();
        if self.share.is_some() {
            of_mechanism = of_mechanism.max(ACCOUNTS_FOR_ALL);
        }
        self.strength() * of_mechanism * self.kept
    }
}

fn check_baseline(deviation: &Deviation) -> Check {
    let service = deviation.service();
    match &deviation.grounds {
        Grounds::Baseline(what) => Check::passed(
            Test::Baseline,
            format!("{service} was compared with {what}"),
        ),
        Grounds::State => Check::passed(
            Test::Baseline,
            format!("{service} is in a state that is a fault whatever came before"),
        ),
        // A call that is refused is never normal, though it may be old.
        Grounds::Nothing if deviation.signal.mechanism == Mechanism::Implicated => {
            Check::unanswered(
                Test::Baseline,
                format!("earlier lines of the callers of {service}"),
            )
        }
        Grounds::Nothing => {
            let text = format!("nothing of {service} was recorded before, so it may always be so");
            Check::failed(Test::Baseline, text)
        }
    }
}

impl Trial<'_> {
    pub fn run(&self, deviations: Vec<Deviation>) -> Vec<Tested> {
        let view = self.graph.view_from(self.start);
        let test = |deviation: Deviation| {
            let position = view.position_of(deviation.service());
            self.test_alone(deviation, position)
        };
        let mut tested: Vec<Tested> = deviations.into_iter().map(test).collect();
        tested.retain(|own| own.deviation.is_notable() || own.accounts_in_full());
        let explanations = self.explanations(&tested);
        weigh_by_share(&mut tested, &explanations);
        self.compare_with_explanations(&mut tested, &explanations);
        self.compare_with_kin(&mut tested);
        self.doubt_mere_slowness(&mut tested);
        tested
    }

    /// The tests that need no other deviation.
    fn test_alone(&self, deviation: Deviation, position: Position) -> Tested {
        let onset = onset::check(&deviation, self.symptom.onset, self.window);
        let sized = size::check(&deviation, position, self.start, self.symptom);
        let share = sized
            .share
            .filter(|_| sized.check.state == State::Confirmed);
        let mut kept = 1.0;
        if onset.state == State::Unknown && deviation.signal.began.is_some() {
            kept *= UNDATED;
        }
        if matches!(position, Position::Above | Position::Unmapped) {
            kept *= SECOND_BEST;
        }
        let service = deviation.service();
        let has_silent_callee = self
            .graph
            .callees(service)
            .any(|callee| self.fallen_silent.contains(callee));
        if has_silent_callee && deviation.signal.mechanism == Mechanism::Errors {
            kept *= INCONCLUSIVE;
        }
        let text =
            format!("neither most other services nor ordinary windows show what {service} does");
        let apart = Check::passed(Test::StandsApart, text);
        let ordinary = format!("ordinary windows hold moves like that of {service}");
        let mut tested = Tested {
            baseline: check_baseline(&deviation),
            deviation,
            onset,
            size: sized.check,
            apart,
            share,
            kept,
        };
        if !tested.accounts_in_full() && tested.deviation.credit < ORDINARY {
            tested.apart = Check::failed(Test::StandsApart, ordinary);
        }
        tested
    }

    /// The deepest services whose responses account for the symptom, each with the check that says so.
    fn explanations(&self, tested: &[Tested]) -> BTreeMap<String, Check> {
        let explaining = tested
            .iter()
            .filter(|own| own.share.is_some() && own.has_passed());
        let all: BTreeMap<&str, &Check> =
            explaining.map(|own| (own.service(), &own.size)).collect();
        let mut deepest = BTreeMap::new();
        for (service, check) in &all {
            let below = self.graph.below(service);
            let is_symptom_itself = *service == self.start && all.len() > 1;
            if !is_symptom_itself
                && all
                    .keys()
                    .all(|other| other == service || !below.contains(other))
            {
                deepest.insert((*service).to_owned(), (*check).clone());
            }
        }
        deepest
    }

    /// Settles the size of what has none of its own, such as CPU use, by whose responses account for the symptom.
    fn compare_with_explanations(
        &self,
        tested: &mut [Tested],
        explanations: &BTreeMap<String, Check>,
    ) {
        let elsewhere: Vec<&String> = explanations
            .keys()
            .filter(|own| *own != self.start)
            .collect();
        let below: BTreeSet<&str> = elsewhere
            .iter()
            .flat_map(|own| self.graph.below(own))
            .collect();
        let suffering = tested.iter().filter(|own| own.deviation.effect.is_some());
        let suffering: BTreeSet<String> = suffering.map(|own| own.service().to_owned()).collect();
        for own in tested
            .iter_mut()
            .filter(|own| own.size.state == State::Unknown)
        {
            let service = own.deviation.service();
            if let Some(check) = explanations.get(service) {
                own.size = check.clone();
                continue;
            }
            let is_unharmed = self.measured.contains(service) && !suffering.contains(service);
            let is_harmless_use =
                own.mechanism().is_resource() && is_unharmed && self.symptom.harm().is_some();
            match elsewhere.first().filter(|_| !below.contains(service)) {
                Some(other) if is_harmless_use => {
                    let text = format!(
                        "the responses of {service} did not suffer, and those of {other} did"
                    );
                    own.size = Check::failed(Test::SizeAndKind, text);
                }
                None if is_harmless_use => {
                    own.size.text = format!(
                        "a sign that the responses of {service} suffered; they look as before"
                    );
                    own.kept *= INCONCLUSIVE;
                }
                Some(_) => own.kept *= SECOND_BEST,
                None => {}
            }
        }
    }

    /// Fails what most other services show as well, and what is dwarfed by another of its kind.
    fn compare_with_kin(&self, tested: &mut [Tested]) {
        let mut by_kin: HashMap<(Layer, &str), Vec<&Tested>> = HashMap::new();
        for own in &*tested {
            let key = (own.deviation.signal.layer, own.deviation.kin.as_str());
            by_kin.entry(key).or_default().push(own);
        }
        let objection = |own: &Tested| {
            let kin = &by_kin[&(own.deviation.signal.layer, own.deviation.kin.as_str())];
            if kin.len() == 1 || !own.has_passed() {
                return None;
            }
            self.is_widespread(own, kin)
                .or_else(|| is_dwarfed(own, kin))
        };
        let objections: Vec<Option<String>> = tested.iter().map(objection).collect();
        for (own, objection) in tested.iter_mut().zip(objections) {
            if let Some(text) = objection {
                own.apart = Check::failed(Test::StandsApart, text);
            }
        }
    }

    /// Says so if most of the services that neither call it nor are called by it show the same.
    fn is_widespread(&self, own: &Tested, kin: &[&Tested]) -> Option<String> {
        let service = own.service();
        if own.share.is_some() {
            return None;
        }
        let view = self.graph.view_from(service);
        let is_peer = |other: &str| {
            let is_related = matches!(
                view.position_of(other),
                Position::OnThePath | Position::Above
            );
            !is_related && self.graph.is_node(other) == self.graph.is_node(service)
        };
        let seen = self.seen.get(&own.deviation.signal.layer)?;
        let peers = seen.iter().filter(|other| is_peer(other)).count();
        let is_alike =
            |other: &&&Tested| other.deviation.magnitude >= own.deviation.magnitude / 2.0;
        let alike = kin.iter().filter(is_alike).map(|other| other.service());
        let alike = alike
            .filter(|other| is_peer(other))
            .collect::<BTreeSet<_>>()
            .len();
        (alike >= 2 && alike * 2 > peers).then(|| {
            format!(
                "{alike} of {} other services show the same as {service}",
                peers.max(alike)
            )
        })
    }

    /// Slow responses are weak evidence against a service that may only be waiting: one that says so, or the alert's own.
    fn doubt_mere_slowness(&self, tested: &mut [Tested]) {
        let waiting = tested
            .iter()
            .filter(|own| own.mechanism() == Mechanism::Waiting && !own.onset.has_failed());
        let mut doubted: BTreeSet<String> = waiting.map(|own| own.service().to_owned()).collect();
        if self.graph.callees(self.start).next().is_some() {
            doubted.insert(self.start.to_owned());
        }
        for own in tested {
            if own.mechanism() == Mechanism::Latency && doubted.contains(own.service()) {
                own.kept *= INCONCLUSIVE;
            }
        }
    }
}

/// What accounts for less of the symptom than the best of the explanations does weighs less.
fn weigh_by_share(tested: &mut [Tested], explanations: &BTreeMap<String, Check>) {
    let mut shares: BTreeMap<String, f64> = BTreeMap::new();
    for own in tested.iter().filter(|own| own.has_passed()) {
        if let Some(share) = own.share {
            let largest = shares.entry(own.service().to_owned()).or_default();
            *largest = largest.max(share.least.min(1.0));
        }
    }
    let of_explanations = explanations
        .keys()
        .filter_map(|service| shares.get(service));
    let best = of_explanations.copied().fold(0.0, f64::max);
    for own in tested.iter_mut().filter(|own| own.share.is_some()) {
        if let Some(share) = shares.get(own.service()) {
            own.kept *= (share / best).min(1.0).sqrt();
        }
    }
}

fn is_dwarfed(own: &Tested, kin: &[&Tested]) -> Option<String> {
    let is_far_larger = |other: &&&Tested| {
        other.service() != own.service()
            && other.has_passed()
            && other.kept >= own.kept
            && other.deviation.magnitude >= DWARFED_BY * own.deviation.magnitude
    };
    let larger = kin
        .iter()
        .find(is_far_larger)
        .filter(|_| own.mechanism().is_resource())?;
    Some(format!(
        "the move in {} is far smaller than that in {}",
        own.service(),
        larger.service()
    ))
}
