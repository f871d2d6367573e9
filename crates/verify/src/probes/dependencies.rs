//! The probe of where trouble begins.

use async_trait::async_trait;
use probative_core::text::plural;
use probative_telemetry::{Measure, Missing};

use super::changes::telling_changes;
use super::survey::{FAILURES, SLOWNESS, Survey};
use crate::bench::Bench;
use crate::case::Alert;
use crate::cause::callees::add_evidence;
use crate::cause::ranking::{Rank, rank};
use crate::cause::symptom::Showing;
use crate::cause::trial::Trial;
use crate::cause::verdict::LEAST_SCORE;
use crate::detect::meaning::measure_named;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::question::State;

/// The tests of so many services are told, and the others keep no more than their best signal.
pub(crate) const RANKS_TOLD: usize = 6;
const SIGNALS_KEPT: usize = 12;

/// Finds the symptom of the signal that is its detail, and tests all that the services show as its cause.
pub(super) struct Dependencies;

/// The alert's metric, or else the kind of symptom that its text speaks of.
fn signal_of(alert: &Alert) -> Option<&str> {
    let kind = || match measure_named(&alert.text) {
        Measure::Latency | Measure::ClientLatency => Some(SLOWNESS),
        Measure::Errors | Measure::ErrorShare | Measure::SuccessShare | Measure::ClientErrors => {
            Some(FAILURES)
        }
        _ => None,
    };
    alert.signal.as_deref().or_else(kind)
}

#[async_trait]
impl Probe for Dependencies {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 0,
            takes_detail: true,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::with_detail(
            &lead.alert.object,
            signal_of(lead.alert),
        )]
    }

    fn question(&self, object: &str) -> String {
        format!("Where around {object} does any deviation begin?")
    }

    fn assertion(&self, _: &Target, hypothesis: &Hypothesis) -> String {
        match &hypothesis.blamed {
            Some(blamed) => format!("The trouble begins in {blamed}."),
            None => "No service is at fault.".to_owned(),
        }
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let start = target.object.as_str();
        let graph = bench.graph().await;
        let mut survey = Survey::take(bench, start, result).await?;
        let symptom = survey.symptom(bench, start, target.detail.as_deref()).await;
        let mut deviations = std::mem::take(&mut survey.deviations);
        add_evidence(
            graph,
            &mut deviations,
            &survey.silent(graph),
            &survey.measured,
        );
        let trial = Trial {
            graph,
            start,
            window: &bench.window,
            symptom: &symptom,
            seen: &survey.seen_by_layer,
            measured: &survey.measured,
            fallen_silent: &survey.fallen_silent,
        };
        let seen = survey.seen();
        let mut ranking = rank(graph, start, &trial.run(deviations), &seen);
        add_changes(bench, &mut ranking, symptom.report.began, result).await;
        for (position, rank) in ranking.iter_mut().enumerate() {
            rank.evidence.truncate(if position < RANKS_TOLD {
                SIGNALS_KEPT
            } else {
                1
            });
        }

        let source = Vec::from_iter(survey.sources).join(", ");
        tell_candidates(&ranking, &source, result);
        let verdict = if result.signals.is_empty() {
            "no cause stands out in"
        } else {
            "compared"
        };
        let line = format!(
            "{verdict} {}, of which {start} depends on {}",
            plural(seen.len() as u64, "service"),
            graph.below(start).len()
        );
        result.say(&source, line);
        if symptom.report.showing != Showing::NotCompared {
            result.say(&source, symptom.report.text.clone());
        }
        tell_checks(&ranking, &source, result);
        if let Some(leader) = ranking.first() {
            result.below_leader = graph
                .below(&leader.service)
                .into_iter()
                .map(str::to_owned)
                .collect();
        }
        result.ranking = ranking;
        result.seen = seen.into_iter().collect();
        result.answering = survey.answering.into_iter().collect();
        result.symptom = Some(symptom.report);
        Ok(())
    }
}

/// Gives each candidate the last change that came before the trouble, if that change stands apart.
async fn add_changes(
    bench: &Bench<'_>,
    ranking: &mut [Rank],
    symptom_began: Option<f64>,
    result: &mut ProbeResult,
) {
    let leaders = ranking.iter_mut().take(RANKS_TOLD);
    for rank in leaders.filter(|rank| rank.score >= LEAST_SCORE) {
        let began = symptom_began.or(rank.evidence.first().and_then(|own| own.began));
        let changes = telling_changes(bench, &rank.service, began).await;
        if let Ok(changes) = result.take(&changes)
            && let Some(latest) = changes.signals.first()
        {
            rank.add_change(latest.clone());
        }
    }
    ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
}

fn tell_candidates(ranking: &[Rank], source: &str, result: &mut ProbeResult) {
    let leaders = ranking.iter().take(RANKS_TOLD);
    for rank in leaders.filter(|rank| rank.score >= LEAST_SCORE) {
        for signal in &rank.evidence {
            result.add_signal(signal);
        }
        let dependants = plural(rank.callers.len() as u64, "service");
        result.say(
            source,
            format!("{} is needed by {dependants}", rank.service),
        );
    }
}

fn tell_checks(ranking: &[Rank], source: &str, result: &mut ProbeResult) {
    for check in ranking
        .iter()
        .take(RANKS_TOLD)
        .flat_map(|rank| &rank.checks)
    {
        let line = match check.state {
            State::Unknown => format!("Not known: {}", check.text),
            _ => check.text.clone(),
        };
        result.say(source, line);
    }
}
