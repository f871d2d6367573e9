//! The ruling when the tests settle on a cause.

use super::claim::{Claim, Unshown};
use super::confidence::WITH_A_KEY_GAP;
use super::dossier::{Cap, Dossier, Ruling, Support, short};
use crate::artifact::Relation;
use crate::audit::says_no_fault;
use crate::case::Category;
use crate::cause::ranking::Rank;
use crate::cause::verdict::{LEAST_SCORE, account_for_blamed};
use crate::probe_result::ProbeResult;
use crate::question::State;
use crate::signal::{Mechanism, Signal};
use probative_core::text::plural;

const WITHOUT_ITS_CATEGORY: f64 = 0.5;
const OF_INFRASTRUCTURE: [Mechanism; 10] = [
    Mechanism::Cpu,
    Mechanism::Memory,
    Mechanism::Disk,
    Mechanism::Restart,
    Mechanism::Unavailable,
    Mechanism::Network,
    Mechanism::Machine,
    Mechanism::OneHost,
    Mechanism::Scheduling,
    Mechanism::Configuration,
];

fn signals_of<'a>(support: &[Support<'a>]) -> impl Iterator<Item = &'a Signal> {
    support.iter().map(|support| support.signal)
}

fn has(support: &[Support<'_>], mechanisms: &[Mechanism]) -> bool {
    signals_of(support).any(|signal| mechanisms.contains(&signal.mechanism))
}

/// A cause says more than a symptom of it, however loud the symptom.
fn is_cause(support: &Support<'_>) -> bool {
    let Signal { mechanism, .. } = support.signal;
    let is_of_its_own = !mechanism.is_symptom() && *mechanism != Mechanism::Implicated;
    is_of_its_own && support.signal.weight() >= 2.0 * LEAST_SCORE
}

fn next_step(service: &str, mechanism: Option<Mechanism>, support: &[Support<'_>]) -> String {
    let step = match mechanism {
        _ if has(support, &[Mechanism::Change]) => {
            "Look at the last change to SERVICE, and consider undoing it."
        }
        Some(Mechanism::Cpu | Mechanism::Memory | Mechanism::Disk | Mechanism::Pool) => {
            "Find what uses the resource in SERVICE, or give it more."
        }
        Some(Mechanism::Restart) => "Read the last lines that SERVICE logged before it ended.",
        Some(Mechanism::Unavailable | Mechanism::Implicated) => {
            "Check that SERVICE is up and can be reached."
        }
        Some(Mechanism::Network) => "Check the network between SERVICE and its callers.",
        Some(Mechanism::Scheduling) => {
            "Remove what keeps the pods of SERVICE from being created or placed."
        }
        Some(Mechanism::Configuration) => {
            "Correct the configuration of SERVICE that the evidence names."
        }
        Some(Mechanism::Errors | Mechanism::Interrupted) => {
            "Follow one failing request through SERVICE."
        }
        _ => "Follow one slow request through SERVICE.",
    };
    step.replace("SERVICE", &short(service))
}

impl Dossier {
    /// The signals of a candidate that passed the tests, and what other probes add about their place.
    pub(super) fn support_of<'a>(&'a self, rank: &'a Rank) -> Vec<Support<'a>> {
        let found = self.support_for(&rank.service);
        let narrowest = |signal: &'a Signal| {
            let has_it =
                |result: &&ProbeResult| result.signals.iter().any(|own| own.text == signal.text);
            let result = self.results().skip(1).find(has_it).unwrap_or(self.survey());
            Support { signal, result }
        };
        let mut support: Vec<Support<'a>> = rank.evidence.iter().map(narrowest).collect();
        if let Some(position) = support.iter().position(is_cause) {
            support[..=position].rotate_right(1);
        }
        let is_about_place = |own: &&Support<'_>| {
            matches!(own.signal.mechanism, Mechanism::InCode | Mechanism::OneHost)
        };
        support.extend(found.iter().filter(is_about_place));
        support
    }

    /// The first category stays unless the evidence rules it out.
    fn category(&self, rank: &Rank, support: &[Support<'_>]) -> Category {
        let first = self.case.conclusion.category;
        let is_own = rank.service == self.survey().object;
        let is_same_object = self.hypothesis.blamed.as_ref() == Some(&rank.service);
        let leading = signals_of(support).next().map(|signal| signal.mechanism);
        let is_machine = rank.is_node
            || has(support, &[Mechanism::OneHost])
            || leading == Some(Mechanism::Network);
        // The alert's own service is no dependency.
        let is_ruled_out = first == Category::Dependency && is_own;
        if first.is_fault() && is_same_object && !is_ruled_out {
            first
        } else if is_machine {
            Category::Infrastructure
        } else if is_own {
            Category::Application
        } else {
            Category::Dependency
        }
    }

    /// The clause that names the part of the first conclusion that the evidence does not show, if there is one.
    fn unshown_claim(&self, service: &str, support: &[Support<'_>]) -> Option<String> {
        let first = &self.case.conclusion;
        let evidence: Vec<&Signal> = signals_of(support).collect();
        let mut services = self.survey().seen.clone();
        services.extend(first.object.clone());
        let mechanism = first.mechanism.as_deref().map(|text| (text, true));
        let mut texts = mechanism
            .into_iter()
            .chain([(first.summary.as_str(), false)]);
        let unshown = texts.find_map(|(text, is_mechanism)| {
            let claim = Claim {
                text,
                is_mechanism,
                blamed: service,
                services: &services,
            };
            claim.unshown_by(&evidence)
        })?;
        Some(match unshown {
            Unshown::Mechanism(mechanism) => format!("nothing shows {}", mechanism.phrase()),
            Unshown::Words(words) => format!("nothing shows \"{}\"", short(&words)),
        })
    }

    /// How blaming `rank` relates to the first conclusion, and why.
    fn relation_to_first(
        &self,
        rank: &Rank,
        category: Category,
        unshown: Option<&str>,
    ) -> (Relation, String) {
        let first = &self.case.conclusion;
        let name = short(&rank.service);
        if self.hypothesis.blamed.is_none() {
            let may_blame = first.category.is_fault() || first.category == Category::Unknown;
            if may_blame && !says_no_fault(&first.summary) {
                let reason =
                    format!("the first conclusion blamed nothing, and now {name} is named");
                return (Relation::Revised, reason);
            }
            let reason = "the first conclusion saw no fault, and there is one";
            return (Relation::Overturned, reason.to_owned());
        }
        if let Some(check) = account_for_blamed(self.survey(), &self.hypothesis) {
            let reason = match check.state {
                State::Unknown => {
                    format!("{name} passes the tests of a cause, so the blame moves to it")
                }
                _ => format!("{}, and the blame moves to {name}", check.text),
            };
            return (Relation::Overturned, reason);
        }
        if let Some(unshown) = unshown {
            let reason = format!(
                "the service was checked and stands, but {unshown}, so the mechanism is revised"
            );
            return (Relation::Revised, reason);
        }
        if says_no_fault(&first.summary) {
            let reason = "the first conclusion's words saw no fault, and its category was right";
            return (Relation::Revised, reason.to_owned());
        }
        if category != first.category {
            let reason = format!(
                "the service stands, and the category becomes {}",
                category.name()
            );
            return (Relation::Revised, reason);
        }
        let reason = "the service and the category stand";
        (Relation::Upheld, reason.to_owned())
    }

    fn caps_on_blame(&self, rank: &Rank, category: Category, support: &[Support<'_>]) -> Vec<Cap> {
        let mut caps = Vec::new();
        if rank.has_only_symptoms
            && let Some(callee) = rank.unseen_calls.first().or(rank.points_to.as_ref())
        {
            let reason = format!(
                "It may be a victim of {}, which nothing clears.",
                short(callee)
            );
            caps.push(Cap::new(WITH_A_KEY_GAP, reason));
        }
        if category == Category::Infrastructure && !has(support, &OF_INFRASTRUCTURE) {
            let reason = "Nothing shows that the infrastructure is at fault.";
            caps.push(Cap::new(WITHOUT_ITS_CATEGORY, reason));
        }
        caps
    }

    pub(super) fn blame<'a>(&'a self, rank: &'a Rank) -> Ruling<'a> {
        let service = &rank.service;
        let support = self.support_of(rank);
        let mechanism = signals_of(&support).next().map(|signal| signal.mechanism);
        let category = self.category(rank, &support);
        let is_blamed = self.hypothesis.blamed.as_ref() == Some(service);
        let unshown = if is_blamed {
            self.unshown_claim(service, &support)
        } else {
            None
        };
        let (relation, reason) = self.relation_to_first(rank, category, unshown.as_deref());
        let mut finding = format!(
            "the trouble begins in {}, which shows {}",
            short(service),
            mechanism.unwrap_or(Mechanism::Other).phrase()
        );
        if has(&support, &[Mechanism::Change]) {
            finding.push_str(", after a change");
        }
        if let Some(unshown) = unshown {
            finding += &format!("; only that was checked, and {unshown}");
        } else if is_blamed && category != self.case.conclusion.category {
            finding += &format!(
                "; the service stands, and its category becomes {}",
                category.name()
            );
        }
        let last_check = account_for_blamed(self.survey(), &self.hypothesis);
        let checks = rank.checks.iter().chain(&last_check);
        let dependants = plural(rank.callers.len() as u64, "service");
        Ruling {
            relation: Some(relation),
            object: Some(service.clone()),
            category,
            mechanism,
            finding,
            impact: (!rank.callers.is_empty())
                .then(|| format!("{} is needed by {dependants}", short(service))),
            advice: next_step(service, mechanism, &support),
            reason,
            caps: self.caps_on_blame(rank, category, &support),
            unanswered: checks
                .filter(|check| check.state == State::Unknown)
                .map(|check| check.test)
                .collect(),
            support,
        }
    }
}
