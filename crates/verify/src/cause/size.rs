//! The test of size and kind: a cause can account for the symptom, along a path to the alert.

use probative_core::text::number;

use super::check::{Check, Test};
use super::symptom::Symptom;
use crate::detect::deviation::{Deviation, Effect, Harm, Share};
use crate::detect::logs::SHARE_OF_LINES;
use crate::graph::Position;
use crate::signal::Mechanism;

/// A cause accounts for at least this share of the symptom.
const LEAST_SHARE: f64 = 0.2;
/// Where the number of calls in a request is not known, it is taken to be at most this.
const MOST_CALLS: f64 = 10.0;
/// A smaller share of failures explains no slowness.
const FEW_FAILURES: f64 = 0.05;

/// The result of the test, and the share behind it if one could be worked out.
pub(super) struct SizeTest {
    pub check: Check,
    pub share: Option<Share>,
}

fn without_share(check: Check) -> SizeTest {
    SizeTest { check, share: None }
}

fn are_few(failures: &Effect) -> bool {
    let share = match (failures.unit.as_str(), &failures.volume) {
        ("share" | SHARE_OF_LINES, _) => failures.added,
        (_, Some(volume)) => failures.added / volume.amount,
        _ => return false,
    };
    share < FEW_FAILURES
}

fn by_share(service: &str, start: &str, harm: Harm, share: Share) -> Check {
    let what = match harm {
        Harm::Slowness => "added time",
        Harm::Failures => "added failures",
    };
    let value = if share.least >= LEAST_SHARE {
        share.least
    } else {
        share.most
    };
    let part = if value >= 1.0 {
        "all".to_owned()
    } else {
        format!("{}%", number(100.0 * value))
    };
    let told = format!("{service} can account for {part} of the {what} of {start}");
    if share.least >= LEAST_SHARE {
        Check::passed(Test::SizeAndKind, told)
    } else if share.most >= LEAST_SHARE {
        let missing =
            format!("how many requests of {service} were slow; only a high percentile moved");
        Check::unanswered(Test::SizeAndKind, missing)
    } else if share.is_weighted || share.most * MOST_CALLS < LEAST_SHARE {
        Check::failed(Test::SizeAndKind, format!("{told}, which is too little"))
    } else {
        let missing = format!("the number of requests of each: with one call in a request, {told}");
        Check::unanswered(Test::SizeAndKind, missing)
    }
}

pub(super) fn check(
    deviation: &Deviation,
    position: Position,
    start: &str,
    symptom: &Symptom,
) -> SizeTest {
    let service = deviation.service();
    let mechanism = deviation.signal.mechanism;
    let failed = |text| without_share(Check::failed(Test::SizeAndKind, text));
    let unanswered = |missing| without_share(Check::unanswered(Test::SizeAndKind, missing));
    match position {
        Position::OnThePath | Position::Unknown => {}
        Position::Apart => {
            return failed(format!("no path of calls leads from {start} to {service}"));
        }
        Position::Above if mechanism.is_symptom() => {
            return failed(format!("{service} calls {start}, so it suffers from it"));
        }
        Position::Above | Position::Unmapped => {
            return unanswered(format!("a path of calls from {start} to {service}"));
        }
    }
    let Some(harm) = symptom.harm() else {
        if service == start && symptom.mechanism == Some(mechanism) {
            let text = format!("it is what the alert measured in {start}");
            return without_share(Check::passed(Test::SizeAndKind, text));
        }
        return unanswered(format!("the added time or the failed requests of {start}"));
    };
    let effect = deviation
        .effect
        .as_ref()
        .filter(|_| mechanism != Mechanism::Waiting);
    if let Some(effect) = effect {
        if harm == Harm::Slowness && effect.harm == Harm::Failures && are_few(effect) {
            return failed(format!(
                "a few failures in {service} do not explain the slowness of {start}"
            ));
        }
        let shares = symptom
            .effects
            .iter()
            .filter_map(|own| effect.share_of(own));
        if let Some(share) = shares.max_by(|a, b| a.least.total_cmp(&b.least)) {
            return SizeTest {
                check: by_share(service, start, harm, share),
                share: Some(share),
            };
        }
    }
    unanswered(format!(
        "a measure of what this cost the requests of {start}"
    ))
}
