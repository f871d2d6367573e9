//! The thresholds that keep the misses of an organization or a severity within its own limit.

use std::collections::HashMap;

use probative_triage::{Measure, SliceField, SliceLimit, SliceThresholds};

use super::attacks::Attacks;
use super::closing::Closing;
use super::graded::Graded;
use super::weights::WeightedRows;

/// The slices in which nothing is ever closed, whatever the findings show.
pub(super) fn never_closed(limits: &[SliceLimit]) -> SliceThresholds {
    let mut thresholds = SliceThresholds::default();
    for limit in limits {
        // A slice with a limit of its own is an exception to one for each.
        let threshold = (limit.max_miss_rate > 0.0).then_some(0.0);
        thresholds.set(limit.field, &limit.value, threshold);
    }
    thresholds
}

fn rows_by_slice<'a>(
    window: &WeightedRows<'a>,
    field: SliceField,
) -> HashMap<String, Vec<&'a Graded>> {
    let mut slices: HashMap<String, Vec<&Graded>> = HashMap::new();
    for row in window.by_group() {
        slices
            .entry(row.place().slice(field))
            .or_default()
            .push(row);
    }
    slices
}

/// Each limited slice's own safe threshold. One that has too few attacks to show its limit closes nothing.
pub(super) fn slice_thresholds<'a>(
    window: &'a WeightedRows<'a>,
    limits: &[SliceLimit],
    measure: Measure,
) -> SliceThresholds {
    let closing = Closing {
        threshold: None,
        measure,
        slices: &SliceThresholds::default(),
    };
    let mut limits: Vec<&SliceLimit> = limits.iter().collect();
    // A limit for each value goes first, so that a value's own replaces it.
    limits.sort_by_key(|limit| limit.value != SliceLimit::EACH);
    let mut thresholds = SliceThresholds::default();
    for limit in limits {
        thresholds.set(limit.field, &limit.value, None);
        for (value, rows) in rows_by_slice(window, limit.field) {
            if limit.value == SliceLimit::EACH || limit.value == value {
                let attacks = Attacks::among(window, rows.into_iter());
                thresholds.set(
                    limit.field,
                    &value,
                    attacks.safe_threshold(closing, limit.max_miss_rate),
                );
            }
        }
    }
    thresholds
}
