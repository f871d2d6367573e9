//! Whether the tests settle on one cause, given the service that the first conclusion blames.

use super::check::{Check, Test};
use super::ranking::Rank;
use crate::probe::Hypothesis;
use crate::probe_result::ProbeResult;
use crate::signal::Layer;

/// A service with a lower score is no candidate.
pub(crate) const LEAST_SCORE: f64 = 0.2;
/// The score that a service needs to be taken for the cause, if the first conclusion does not blame it.
const TO_TAKE_THE_BLAME: f64 = 0.5;
/// A service that is already blamed needs so much less.
const BENEFIT_OF_THE_BLAME: f64 = 0.1;
/// The doubt that is left about the second candidate, as a multiple of that about the first.
const LEAD: f64 = 1.5;

pub(crate) enum Verdict<'a> {
    Cause(&'a Rank),
    /// The tests do not settle it, for the reason that this clause gives.
    Open(String),
}

/// The services that passed their tests and show enough to be named.
pub(crate) fn candidates(survey: &ProbeResult) -> impl Iterator<Item = &Rank> {
    let ranks = survey.ranking.iter();
    ranks.filter(|rank| rank.score >= LEAST_SCORE)
}

/// The last test of a candidate that the first conclusion does not blame.
pub(crate) fn account_for_blamed(survey: &ProbeResult, hypothesis: &Hypothesis) -> Option<Check> {
    let leader = candidates(survey).next()?;
    let blamed = hypothesis
        .blamed
        .as_deref()
        .filter(|own| *own != leader.service)?;
    let test = Test::BlamedAccountedFor;
    let name = &leader.service;
    if !hypothesis.is_resolved {
        return Some(Check::unanswered(
            test,
            format!("a service to which the name {blamed} resolves"),
        ));
    }
    let own = survey.ranking.iter().find(|rank| rank.service == blamed);
    let is_above = leader.callers.iter().any(|caller| caller == blamed);
    if is_above && own.is_some_and(|own| own.victim_of.is_some()) {
        let text =
            format!("{blamed} needs {name}, whose trouble explains its own, so it is a victim");
        return Some(Check::passed(test, text));
    }
    let is_needed = survey.below_leader.iter().any(|callee| callee == blamed);
    if leader.has_only_symptoms && is_needed {
        if leader.points_to.as_deref() == Some(blamed) {
            return Some(Check::failed(
                test,
                format!("the requests of {name} stop at the answer of {blamed}"),
            ));
        }
        if !survey.answering.iter().any(|own| own == blamed) {
            // A callee that is alive may only be unmeasured. Errors in a log say too little to pass over that.
            let is_measured = leader
                .evidence
                .first()
                .is_some_and(|best| best.layer != Layer::Logs);
            if is_measured && survey.has_seen(blamed) {
                return Some(Check::unanswered(
                    test,
                    format!("the responses of {blamed}"),
                ));
            }
            let text = format!(
                "{name} shows only symptoms, and nothing shows how its callee {blamed} answered"
            );
            return Some(Check::failed(test, text));
        }
    }
    if !survey.has_seen(blamed) {
        return Some(Check::unanswered(
            test,
            format!("any sign of {blamed} in the window"),
        ));
    }
    let failed = own.and_then(|own| own.checks.iter().find(|check| check.has_failed()));
    let text = match (own, failed) {
        (_, Some(failed)) => format!("{blamed} is cleared: {}", failed.text),
        (Some(_), None) => format!("{blamed} shows less than {name}"),
        (None, None) => format!("{blamed} was seen in the window, and shows nothing unusual"),
    };
    Some(Check::passed(test, text))
}

pub(crate) fn settle<'a>(survey: &'a ProbeResult, hypothesis: &Hypothesis) -> Verdict<'a> {
    if let Some(name) = hypothesis
        .blamed
        .as_ref()
        .filter(|_| !hypothesis.is_resolved)
    {
        return Verdict::Open(format!(
            "the name {name} resolves to no service in the data"
        ));
    }
    let mut candidates = candidates(survey);
    let Some(leader) = candidates.next() else {
        return Verdict::Open(
            "nothing that a service shows passes the tests of a cause".to_owned(),
        );
    };
    let name = &leader.service;
    let is_blamed = hypothesis.blamed.as_ref() == Some(name);
    let needed = TO_TAKE_THE_BLAME - if is_blamed { BENEFIT_OF_THE_BLAME } else { 0.0 };
    if leader.score < needed {
        return Verdict::Open(format!("the evidence against {name} is too weak"));
    }
    if let Some(rival) = candidates.next()
        && 1.0 - rival.score < LEAD * (1.0 - leader.score)
    {
        return Verdict::Open(format!(
            "the evidence fits {name} and {} about as well",
            rival.service
        ));
    }
    match account_for_blamed(survey, hypothesis) {
        Some(check) if check.has_failed() => Verdict::Open(check.text),
        _ => Verdict::Cause(leader),
    }
}
