//! The ruling on an operations alert.

use super::confidence::WITH_A_KEY_GAP;
use super::{Dossier, Ruling, Support, short};
use crate::audit::says_no_fault;
use crate::detect::metrics::meaning;
use crate::origin::{LEAST_SCORE, Rank, displacing, rival, score_of};
use crate::query::Tool;
use crate::question::State;
use crate::signal::Mechanism;
use crate::{Category, Reading, Relation};

const WITH_A_RIVAL: f64 = 0.5;

fn has(support: &[Support<'_>], mechanisms: &[Mechanism]) -> bool {
    support
        .iter()
        .any(|(signal, _)| mechanisms.contains(&signal.mechanism))
}

impl Dossier<'_> {
    fn survey(&self) -> &Reading {
        &self.answers[0].reading
    }

    fn state_of(&self, tool: Tool) -> Option<State> {
        self.answers
            .iter()
            .find(|answer| answer.query.tool == tool)
            .map(|answer| answer.state(&self.hypothesis).0)
    }

    /// What the alert itself measured.
    fn alerted_on(&self) -> Mechanism {
        meaning(
            self.case
                .alert
                .signal
                .as_ref()
                .unwrap_or(&self.case.alert.text),
        )
        .0
    }

    /// Quiet logs say nothing of an alert on latency.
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
                && answer.reading.object == self.survey().object
                && answer.reading.missing.is_none()
        })
    }

    /// The first category stays unless the evidence rules it out.
    fn category(&self, service: &str, support: &[Support<'_>], is_same_object: bool) -> Category {
        let (first, is_own) = (
            self.case.conclusion.category,
            service == self.survey().object,
        );
        let is_machine = has(support, &[Mechanism::OneHost])
            || support
                .first()
                .is_some_and(|(signal, _)| signal.mechanism == Mechanism::Network);
        match first {
            Category::Dependency if is_own => {
                if is_machine {
                    Category::Infrastructure
                } else {
                    Category::Application
                }
            }
            _ if first.is_fault() && is_same_object => first,
            _ if is_machine => Category::Infrastructure,
            _ if is_own => Category::Application,
            _ => Category::Dependency,
        }
    }

    /// The mechanism that the first conclusion names, if the evidence shows another and not that one.
    fn mistaken_mechanism(&self, support: &[Support<'_>]) -> Option<Mechanism> {
        let first = &self.case.conclusion;
        let named = Mechanism::named_in(first.mechanism.as_deref().unwrap_or(&first.summary));
        let in_evidence = |mechanism: &Mechanism| {
            support.iter().any(|(signal, _)| {
                signal.mechanism == *mechanism
                    || (signal.mechanism == Mechanism::Errors
                        && Mechanism::named_in(&signal.text).contains(mechanism))
            })
        };
        let shows_another = support.iter().any(|(signal, _)| {
            !signal.mechanism.is_symptom()
                && signal.weight() >= LEAST_SCORE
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

    fn blame<'a>(&'a self, rank: &Rank) -> Ruling<'a> {
        let (service, first, ranking) =
            (&rank.service, &self.case.conclusion, &self.survey().ranking);
        let (support, blamed) = (self.support_for(service), self.hypothesis.blamed.as_deref());
        // A cause says more than a symptom of it, however loud the symptom.
        let cause = support
            .iter()
            .find(|(signal, _)| !signal.mechanism.is_symptom() && signal.weight() >= LEAST_SCORE)
            .or(support.first());
        let mechanism = cause.map(|(signal, _)| signal.mechanism);
        let (name, category) = (
            short(service),
            self.category(service, &support, blamed == Some(service)),
        );
        let (relation, link) = match (blamed, self.mistaken_mechanism(&support)) {
            (Some(blamed), _) if blamed != service => (
                Relation::Overturned,
                format!(
                    "{} scores only {:.2} as the origin, against {:.2}, so the blame moves to {name}",
                    short(blamed),
                    score_of(ranking, blamed),
                    rank.score
                ),
            ),
            (None, _) if first.category.is_fault() || first.category == Category::Unknown => (
                Relation::Revised,
                format!("the first conclusion blamed nothing, and now {name} is named"),
            ),
            (None, _) => (
                Relation::Overturned,
                "the first conclusion saw no fault, and there is one".to_owned(),
            ),
            (_, Some(named)) => (
                Relation::Revised,
                format!(
                    "the service stands, but nothing shows {}, so the mechanism is revised",
                    named.phrase()
                ),
            ),
            _ if says_no_fault(&first.summary) => (
                Relation::Revised,
                "the first conclusion's words saw no fault, and its category was right".to_owned(),
            ),
            _ if category != first.category => (
                Relation::Revised,
                format!(
                    "the service stands, and the category becomes {}",
                    category.name()
                ),
            ),
            _ => (
                Relation::Upheld,
                "the service and the category stand".to_owned(),
            ),
        };
        let mut key_gaps = Vec::from_iter(rival(ranking, service).map(|rival| {
            (
                WITH_A_RIVAL,
                format!("The evidence fits {} about as well.", short(&rival.service)),
            )
        }));
        let unseen = rank.unseen_calls.first().filter(|_| rank.has_only_symptoms);
        key_gaps.extend(unseen.map(|callee| {
            (
                WITH_A_KEY_GAP,
                format!(
                    "It may be a victim of {}, which no source shows.",
                    short(callee)
                ),
            )
        }));
        let of_machines = {
            use Mechanism::*;
            [
                Cpu,
                Memory,
                Disk,
                Restart,
                Unavailable,
                Network,
                Machine,
                OneHost,
            ]
        };
        key_gaps.extend(
            (category == Category::Infrastructure && !has(&support, &of_machines)).then(|| {
                (
                    WITH_A_RIVAL,
                    "Nothing shows that the infrastructure is at fault.".to_owned(),
                )
            }),
        );
        let after_change = if has(&support, &[Mechanism::Change]) {
            ", after a change"
        } else {
            ""
        };
        let action = if after_change.is_empty() {
            "Begin with the evidence below"
        } else {
            "Look at the change first, and consider undoing it"
        };
        Ruling {
            relation: Some(relation),
            object: Some(service.clone()),
            category,
            mechanism,
            finding: format!(
                "the trouble begins in {name}, which shows {}{after_change}",
                mechanism.unwrap_or(Mechanism::Other).phrase()
            ),
            advice: format!(
                "The graph has {} that depend on it. {action}.",
                probative_core::text::plural(rank.callers.len() as u64, "service")
            ),
            support,
            link,
            key_gaps,
        }
    }

    fn no_fault<'a>(&'a self, support: Vec<Support<'a>>, finding: &str, link: &str) -> Ruling<'a> {
        let first = self.case.conclusion.category;
        let stands = matches!(first, Category::FalseAlarm | Category::Expected);
        Ruling {
            relation: Some(if stands {
                Relation::Upheld
            } else {
                Relation::Revised
            }),
            object: None,
            category: if stands { first } else { Category::FalseAlarm },
            mechanism: support.first().map(|(signal, _)| signal.mechanism),
            support,
            finding: finding.to_owned(),
            advice: "No service was seen to be affected. Review the alert's rule.".to_owned(),
            link: link.to_owned(),
            key_gaps: Vec::new(),
        }
    }

    pub(super) fn rule_on_fault(&self) -> Ruling<'_> {
        let (survey, blamed, first) = (
            self.survey(),
            self.hypothesis.blamed.as_deref(),
            &self.case.conclusion,
        );
        let is_seen = |name: &str| survey.seen.iter().any(|seen| seen == name);
        let volume = self.answers[..self.asked_first].iter().find(|answer| {
            answer.query.tool == Tool::Volume
                && answer.reading.object == survey.object
                && answer.query.detail == self.case.alert.signal
        });
        let odd_day = volume
            .iter()
            .flat_map(|answer| {
                answer
                    .reading
                    .signals
                    .iter()
                    .map(|signal| (signal, &answer.reading))
            })
            .find(|(signal, _)| signal.mechanism == Mechanism::ComparisonDay);
        let own = survey.ranking.iter().find(|rank| {
            Some(rank.service.as_str()) == blamed
                && rank.score >= LEAST_SCORE
                && !self.support_for(&rank.service).is_empty()
        });
        let origin = displacing(&survey.ranking, blamed, blamed.is_some_and(is_seen)).or(own);
        let is_calm = survey.signals.is_empty()
            && !survey.is_unfinished
            && is_seen(&survey.object)
            && blamed.is_none_or(is_seen)
            && self.state_of(Tool::Volume) != Some(State::Confirmed);
        let denies_fault = says_no_fault(&first.summary)
            || matches!(first.category, Category::FalseAlarm | Category::Expected);
        let is_about_volume = self.brief.points_to(Tool::Volume)
            && matches!(self.alerted_on(), Mechanism::Traffic | Mechanism::Other);
        match (odd_day, origin) {
            (Some(odd_day), None) if is_about_volume => self.no_fault(
                vec![odd_day],
                "the volume is at its baseline, and the comparison day was the abnormal one",
                "only the ratio moved, so the alert is a false alarm",
            ),
            (_, Some(rank)) => self.blame(rank),
            _ if denies_fault && is_calm && self.has_compared_the_alerts_signal() => self.no_fault(
                Vec::new(),
                "no service shows a deviation",
                "a conclusion that finds no fault belongs under false_alarm or expected",
            ),
            // Its words and its category contradict each other, and nothing says which is right.
            _ if denies_fault && first.category.is_fault() => Ruling {
                category: Category::Unknown,
                ..self.undecided(
                    "it finds no fault under a fault's category, and nothing decides between them"
                        .to_owned(),
                )
            },
            _ => self.undecided(survey.missing.as_ref().map_or(
                "no service shows a clear deviation, and silence clears nobody".to_owned(),
                |what| format!("what is missing: {what}"),
            )),
        }
    }
}
