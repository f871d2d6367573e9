//! The ruling on an operations alert.

use probative_core::text::plural;

use super::confidence::WITH_A_KEY_GAP;
use super::dossier::{Cap, Dossier, Ruling, Support, short};
use crate::artifact::Relation;
use crate::audit::says_no_fault;
use crate::case::Category;
use crate::detect::meaning::mechanism_of;
use crate::origin::{LEAST_SCORE, Rank, rival, score_of};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;
use crate::question::State;
use crate::signal::{Mechanism, Signal};

const WITH_A_RIVAL: f64 = 0.5;
const OF_INFRASTRUCTURE: [Mechanism; 8] = [
    Mechanism::Cpu,
    Mechanism::Memory,
    Mechanism::Disk,
    Mechanism::Restart,
    Mechanism::Unavailable,
    Mechanism::Network,
    Mechanism::Machine,
    Mechanism::OneHost,
];

fn signals_of<'a>(support: &[Support<'a>]) -> impl Iterator<Item = &'a Signal> {
    support.iter().map(|support| support.signal)
}

fn has(support: &[Support<'_>], mechanisms: &[Mechanism]) -> bool {
    signals_of(support).any(|signal| mechanisms.contains(&signal.mechanism))
}

fn is_cause(signal: &Signal) -> bool {
    !signal.mechanism.is_symptom() && signal.weight() >= LEAST_SCORE
}

impl Dossier<'_> {
    /// The result of the dependencies probe, which is always asked first.
    fn survey(&self) -> &ProbeResult {
        &self.answers[0].result
    }

    fn state_of(&self, tool: Tool) -> Option<State> {
        self.answers
            .iter()
            .find(|answer| answer.query.tool == tool)
            .map(|answer| answer.state(&self.hypothesis))
    }

    /// What the alert itself measured.
    fn alerted_on(&self) -> Mechanism {
        let alert = &self.case.alert;
        mechanism_of(alert.signal.as_ref().unwrap_or(&alert.text))
    }

    /// Whether a probe compared what the alert measured. Quiet logs, for one, say nothing of an alert on latency.
    fn has_compared_the_alerts_signal(&self) -> bool {
        let tools: &[Tool] = match self.alerted_on() {
            Mechanism::Latency | Mechanism::Waiting => &[Tool::Bursts],
            Mechanism::Errors => &[Tool::Bursts, Tool::Errors],
            Mechanism::Traffic => &[Tool::Volume],
            Mechanism::Other => &[Tool::Bursts, Tool::Health, Tool::Volume],
            _ => &[Tool::Health],
        };
        self.answers.iter().any(|answer| {
            tools.contains(&answer.query.tool)
                && answer.result.object == self.survey().object
                && answer.result.missing.is_none()
        })
    }

    /// The first category stays unless the evidence rules it out.
    fn category(&self, service: &str, support: &[Support<'_>], is_same_object: bool) -> Category {
        let first = self.case.conclusion.category;
        let is_own = service == self.survey().object;
        let leading = signals_of(support).next().map(|signal| signal.mechanism);
        let is_machine = has(support, &[Mechanism::OneHost]) || leading == Some(Mechanism::Network);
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

    /// The mechanism that the first conclusion names, if the evidence shows another and not that one.
    fn mistaken_mechanism(&self, support: &[Support<'_>]) -> Option<Mechanism> {
        let first = &self.case.conclusion;
        let named = Mechanism::named_in(first.mechanism.as_deref().unwrap_or(&first.summary));
        let in_evidence = |mechanism: &Mechanism| {
            signals_of(support).any(|signal| {
                signal.mechanism == *mechanism
                    || (signal.mechanism == Mechanism::Errors
                        && Mechanism::named_in(&signal.text).contains(mechanism))
            })
        };
        let shows_another = signals_of(support).any(|signal| {
            is_cause(signal)
                && !matches!(
                    signal.mechanism,
                    Mechanism::Implicated | Mechanism::SlowWork | Mechanism::Other
                )
        });
        named
            .first()
            .copied()
            .filter(|_| shows_another && !named.iter().any(in_evidence))
    }

    /// How blaming `rank` relates to the first conclusion, and why.
    fn relation_to_first(
        &self,
        rank: &Rank,
        category: Category,
        support: &[Support<'_>],
    ) -> (Relation, String) {
        let first = &self.case.conclusion;
        let name = short(&rank.service);
        let Some(blamed) = &self.hypothesis.blamed else {
            if first.category.is_fault() || first.category == Category::Unknown {
                let reason =
                    format!("the first conclusion blamed nothing, and now {name} is named");
                return (Relation::Revised, reason);
            }
            let reason = "the first conclusion saw no fault, and there is one";
            return (Relation::Overturned, reason.to_owned());
        };
        if *blamed != rank.service {
            let reason = format!(
                "{} scores only {:.2} as the origin, against {:.2}, so the blame moves to {name}",
                short(blamed),
                score_of(&self.survey().ranking, blamed),
                rank.score
            );
            return (Relation::Overturned, reason);
        }
        if let Some(named) = self.mistaken_mechanism(support) {
            let reason = format!(
                "the service stands, but nothing shows {}, so the mechanism is revised",
                named.phrase()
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
        if let Some(rival) = rival(&self.survey().ranking, &rank.service) {
            let reason = format!("The evidence fits {} about as well.", short(&rival.service));
            caps.push(Cap::new(WITH_A_RIVAL, reason));
        }
        if rank.has_only_symptoms
            && let Some(callee) = rank.unseen_calls.first()
        {
            let reason = format!(
                "It may be a victim of {}, which no source shows.",
                short(callee)
            );
            caps.push(Cap::new(WITH_A_KEY_GAP, reason));
        }
        if category == Category::Infrastructure && !has(support, &OF_INFRASTRUCTURE) {
            let reason = "Nothing shows that the infrastructure is at fault.";
            caps.push(Cap::new(WITH_A_RIVAL, reason));
        }
        caps
    }

    fn blame(&self, rank: &Rank) -> Ruling<'_> {
        let service = &rank.service;
        let support = self.support_for(service);
        // A cause says more than a symptom of it, however loud the symptom.
        let cause = signals_of(&support).find(|signal| is_cause(signal));
        let leading = cause.or(signals_of(&support).next());
        let mechanism = leading.map(|signal| signal.mechanism);
        let is_same_object = self.hypothesis.blamed.as_ref() == Some(service);
        let category = self.category(service, &support, is_same_object);
        let (relation, reason) = self.relation_to_first(rank, category, &support);
        let mut finding = format!(
            "the trouble begins in {}, which shows {}",
            short(service),
            mechanism.unwrap_or(Mechanism::Other).phrase()
        );
        let mut action = "Begin with the evidence below";
        if has(&support, &[Mechanism::Change]) {
            finding.push_str(", after a change");
            action = "Look at the change first, and consider undoing it";
        }
        let dependants = plural(rank.callers.len() as u64, "service");
        Ruling {
            relation: Some(relation),
            object: Some(service.clone()),
            category,
            mechanism,
            finding,
            advice: format!("The graph has {dependants} that depend on it. {action}."),
            reason,
            caps: self.caps_on_blame(rank, category, &support),
            support,
        }
    }

    fn no_fault<'a>(
        &'a self,
        support: Vec<Support<'a>>,
        finding: &str,
        reason: &str,
    ) -> Ruling<'a> {
        let first = self.case.conclusion.category;
        let stands = first.denies_fault();
        let relation = if stands {
            Relation::Upheld
        } else {
            Relation::Revised
        };
        Ruling {
            relation: Some(relation),
            object: None,
            category: if stands { first } else { Category::FalseAlarm },
            mechanism: support.first().map(|support| support.signal.mechanism),
            support,
            finding: finding.to_owned(),
            advice: "No service was seen to be affected. Review the alert's rule.".to_owned(),
            reason: reason.to_owned(),
            caps: Vec::new(),
        }
    }

    /// The service in which the trouble begins: one that displaces the blamed service, or else that service itself.
    fn origin(&self) -> Option<&Rank> {
        let survey = self.survey();
        let blamed = self.hypothesis.blamed.as_deref();
        let as_blamed = survey.ranking.iter().find(|rank| {
            Some(rank.service.as_str()) == blamed
                && rank.score >= LEAST_SCORE
                && !self.support_for(&rank.service).is_empty()
        });
        survey.displacing(blamed).or(as_blamed)
    }

    /// The sign that an alert on volume fired only because its comparison day was abnormal.
    fn abnormal_comparison_day(&self) -> Option<Support<'_>> {
        let is_about_volume = self.brief.points_to(Tool::Volume)
            && matches!(self.alerted_on(), Mechanism::Traffic | Mechanism::Other);
        if !is_about_volume {
            return None;
        }
        let volume = self.answers[..self.asked_first].iter().find(|answer| {
            answer.query.tool == Tool::Volume
                && answer.result.object == self.survey().object
                && answer.query.detail == self.case.alert.signal
        })?;
        let result = &volume.result;
        let signal = result
            .signals
            .iter()
            .find(|signal| signal.mechanism == Mechanism::ComparisonDay)?;
        Some(Support { signal, result })
    }

    /// Whether the services in question were seen in full, and nothing deviates.
    fn is_calm(&self) -> bool {
        let survey = self.survey();
        let blamed = self.hypothesis.blamed.as_deref();
        survey.signals.is_empty()
            && !survey.is_unfinished
            && survey.has_seen(&survey.object)
            && blamed.is_none_or(|name| survey.has_seen(name))
            && self.state_of(Tool::Volume) != Some(State::Confirmed)
    }

    pub(super) fn rule_on_fault(&self) -> Ruling<'_> {
        if let Some(rank) = self.origin() {
            return self.blame(rank);
        }
        if let Some(comparison_day) = self.abnormal_comparison_day() {
            return self.no_fault(
                vec![comparison_day],
                "the volume is at its baseline, and the comparison day was the abnormal one",
                "only the ratio moved, so the alert is a false alarm",
            );
        }
        let first = &self.case.conclusion;
        let denies_fault = says_no_fault(&first.summary) || first.category.denies_fault();
        if denies_fault && self.is_calm() && self.has_compared_the_alerts_signal() {
            return self.no_fault(
                Vec::new(),
                "no service shows a deviation",
                "a conclusion that finds no fault belongs under false_alarm or expected",
            );
        }
        if denies_fault && first.category.is_fault() {
            let reason =
                "it finds no fault under a fault's category, and nothing decides between them";
            return Ruling {
                category: Category::Unknown,
                ..self.undecided(reason)
            };
        }
        match &self.survey().missing {
            Some(what) => self.undecided(format!("what is missing: {what}")),
            None => self.undecided("no service shows a clear deviation, and silence clears nobody"),
        }
    }
}
