//! A seeded sample of the test window, stratified by label.

use std::collections::BTreeMap;

use probative_core::{Disposition, Error, Result, digest, message, option};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fewer findings of a label than this would say nothing about its spread.
const LEAST_PER_LABEL: u64 = 2;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub strata: BTreeMap<Disposition, Stratum>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stratum {
    pub drawn: u64,
    pub in_window: u64,
}

impl Sample {
    /// Draws `size` of the `(id, label)` findings, and returns their positions in order. `None` when that is all.
    pub(crate) fn draw(
        findings: &[(&str, Disposition)],
        size: u64,
        seed: u64,
    ) -> Result<Option<(Self, Vec<usize>)>> {
        if size >= findings.len() as u64 {
            return Ok(None);
        }
        // The draw goes by id, so that two runs with one seed ask about the same findings and can be compared.
        let mut by_label: BTreeMap<Disposition, Vec<(String, usize)>> = BTreeMap::new();
        for (at, (id, label)) in findings.iter().enumerate() {
            by_label
                .entry(*label)
                .or_default()
                .push((digest(&[&seed.to_string(), id]), at));
        }
        let sample = Self::allocate(
            by_label
                .iter()
                .map(|(label, members)| (*label, members.len() as u64)),
            size,
        )?;
        let mut drawn = Vec::new();
        for (mut members, stratum) in by_label.into_values().zip(sample.strata.values()) {
            members.sort_unstable();
            members.truncate(stratum.drawn as usize);
            drawn.extend(members.into_iter().map(|(_, position)| position));
        }
        drawn.sort_unstable();
        Ok(Some((sample, drawn)))
    }

    /// Attacks get half of the sample, as far as there are any. The rest goes by the size of each label.
    fn allocate(sizes: impl Iterator<Item = (Disposition, u64)>, size: u64) -> Result<Self> {
        let least = |in_window: u64| Stratum {
            drawn: in_window.min(LEAST_PER_LABEL),
            in_window,
        };
        let mut sample = Self {
            strata: sizes
                .map(|(label, in_window)| (label, least(in_window)))
                .collect(),
        };
        let taken = sample.drawn();
        if size < taken {
            return Err(Error::input(message![
                option("sample"),
                format!(" must be at least {taken}, to hold some findings of each label"),
            ]));
        }
        let need = |label: Disposition, stratum: &Stratum| {
            if label.is_attack() && stratum.drawn < size / 2 {
                f64::INFINITY
            } else {
                stratum.weight()
            }
        };
        for _ in taken..size {
            let neediest = sample
                .strata
                .iter_mut()
                .filter(|(_, stratum)| stratum.drawn < stratum.in_window)
                .map(|(label, stratum)| (need(*label, stratum), stratum))
                .max_by(|(one, _), (other, _)| one.total_cmp(other));
            if let Some((_, stratum)) = neediest {
                stratum.drawn += 1;
            }
        }
        Ok(sample)
    }

    pub fn drawn(&self) -> u64 {
        self.strata.values().map(|stratum| stratum.drawn).sum()
    }

    pub fn in_window(&self) -> u64 {
        self.strata.values().map(|stratum| stratum.in_window).sum()
    }
}

impl Stratum {
    /// The number of the window's findings that each drawn one stands for.
    pub(crate) fn weight(&self) -> f64 {
        self.in_window as f64 / self.drawn as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(sizes: [u64; 3], size: u64) -> Vec<u64> {
        let sample = Sample::allocate(Disposition::ALL.into_iter().zip(sizes), size).unwrap();
        sample
            .strata
            .values()
            .map(|stratum| stratum.drawn)
            .collect()
    }

    #[test]
    fn attacks_get_half_and_the_rest_goes_by_size() {
        assert_eq!(drawn([200, 3000, 1000], 200), [100, 75, 25]);
    }

    #[test]
    fn rare_attacks_are_all_drawn_and_a_rare_label_is_not_lost() {
        assert_eq!(drawn([7, 5000, 3], 100), [7, 91, 2]);
    }
}
