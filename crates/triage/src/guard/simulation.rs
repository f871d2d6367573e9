//! Seeded deployments whose true misses are known. The promise is looked at after each burst of attacks.

use std::time::Duration;

use jiff::Timestamp;
use probative_agent::Mode;
use probative_core::{Disposition, Finding};

use super::*;
use crate::{Action, Decision, HoldOut, Tier};

const LIMIT: f64 = 0.05;
const DEPLOYMENTS: u64 = 100;
const LOOKS: u64 = 25;
/// The attacks that are caught between two looks.
const CAUGHT: u64 = 76;

fn deployment() -> Deployment {
    Deployment {
        schema_version: Deployment::VERSION.to_owned(),
        id: String::new(),
        replay: None,
        agent: String::new(),
        threshold: Some(0.9),
        is_threshold_safe: true,
        max_miss_rate: LIMIT,
        guard: GuardSettings {
            is_on: true,
            hold_out: 0.05,
            audit_within: Duration::MAX,
        },
        baseline: None,
        context: None,
    }
}

fn caught_attack() -> Record {
    let decision = Decision::new(
        String::new(),
        None,
        Mode::Live,
        Tier::Agent,
        Err(String::new()),
    );
    let label = LiveLabel {
        disposition: Some(Disposition::TruePositive),
        by: None,
        at: Timestamp::UNIX_EPOCH,
    };
    Record::new(
        LedgerEntry::new(&decision, &Finding::default(), label.at),
        Some(label),
    )
}

/// Each promise that was made, with the true miss rate at that time. Nothing is stopped, which is the hardest case.
fn promises(seed: u64, called_harmless: impl Fn(u64) -> u64) -> Vec<(Promise, f64)> {
    let deployment = deployment();
    let caught = caught_attack();
    let mut totals = Totals::default();
    let mut records = Vec::new();
    let mut share = Standing::of(&deployment, totals, &[], &[]).audit_rate;
    let mut missed = 0.0;
    let mut promises = Vec::new();
    for look in 0..LOOKS {
        records.extend(std::iter::repeat_n(caught.clone(), CAUGHT as usize));
        totals.add(Route::Seen, CAUGHT, 0.0);
        // The harmless findings that are closed beside the attacks leave room for any number of misses.
        totals.add(Route::Closed, 1000, share);
        for attack in 0..called_harmless(look) {
            let mut record = caught.clone();
            let entry = &mut record.entry;
            entry.would_close = true;
            entry.audit_probability = share;
            entry.held_out = HoldOut { share, seed }.takes(&format!("{look}-{attack}"));
            entry.action = if entry.held_out {
                Action::QueueForApproval
            } else {
                Action::Close
            };
            totals.add_entry(entry);
            if entry.held_out {
                records.push(record);
            } else {
                missed += 1.0;
            }
        }
        let standing = Standing::of(&deployment, totals, &records, &[]);
        share = standing.audit_rate;
        promises.push((
            standing.promise(&deployment),
            missed / (missed + records.len() as f64),
        ));
    }
    promises
}

/// The deployments in which some look met the condition.
fn ever(called_harmless: fn(u64) -> u64, is_met: fn(Promise, f64) -> bool) -> usize {
    let has_met = |seed: &u64| {
        promises(*seed, called_harmless)
            .into_iter()
            .any(|(promise, rate)| is_met(promise, rate))
    };
    (0..DEPLOYMENTS).filter(has_met).count()
}

#[test]
fn the_promise_is_seldom_called_broken_when_the_misses_are_just_within_the_limit() {
    let steady = |_| 4;
    let in_groups = |look| if look % 5 == 4 { 21 } else { 0 };
    let late_shift = |look| if look >= 20 { 21 } else { 0 };
    for design in [steady, in_groups, late_shift] {
        let wrong = ever(design, |promise, rate| {
            promise == Promise::Broken && rate <= LIMIT
        });
        assert!(wrong <= 5, "{wrong}");
    }
}

#[test]
fn the_promise_is_seldom_called_shown_when_the_misses_are_just_over_the_limit() {
    let steady = |_| 5;
    let in_groups = |look| if look % 5 == 0 { 25 } else { 0 };
    let late_shift = |look| if look >= 20 { 30 } else { 0 };
    for design in [steady, in_groups, late_shift] {
        let wrong = ever(design, |promise, rate| {
            promise == Promise::Shown && rate > LIMIT
        });
        assert!(wrong <= 5, "{wrong}");
    }
}

#[test]
fn a_clean_deployment_is_shown_and_a_bad_one_is_broken() {
    assert_eq!(ever(|_| 0, |promise, _| promise == Promise::Shown), 100);
    assert!(ever(|_| 15, |promise, _| promise == Promise::Broken) >= 95);
}
