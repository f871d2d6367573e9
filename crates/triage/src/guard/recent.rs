//! A deployment's latest findings, in which a jump shows.

use std::collections::{HashMap, VecDeque};

use probative_core::Signature;

use super::baseline::Baseline;

/// With fewer findings, a high share closed may be one burst.
const FEWEST_FOR_SHARE: usize = 200;
/// The share closed has jumped once it has gone this part of the way from the replay's to all.
const SHARE_JUMP: f64 = 0.6;
const FEWEST_FOR_VOLUME: u32 = 100;
/// A signature's volume has jumped at so many times its share of the history.
const VOLUME_JUMP: f64 = 10.0;

#[derive(Default)]
pub struct Recent {
    findings: VecDeque<(Option<Signature>, bool)>,
    by_signature: HashMap<Signature, u32>,
    would_close: usize,
}

impl Recent {
    pub const FINDINGS: u32 = 1000;

    pub fn add(&mut self, signature: Option<Signature>, would_close: bool) {
        if let Some(signature) = &signature {
            *self.by_signature.entry(signature.clone()).or_default() += 1;
        }
        self.would_close += usize::from(would_close);
        self.findings.push_back((signature, would_close));
        if self.findings.len() > Self::FINDINGS as usize {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        let Some((signature, would_close)) = self.findings.pop_front() else {
            return;
        };
        self.would_close -= usize::from(would_close);
        if let Some(signature) = signature
            && let Some(findings) = self.by_signature.get_mut(&signature)
        {
            *findings -= 1;
            if *findings == 0 {
                self.by_signature.remove(&signature);
            }
        }
    }

    pub fn share_has_jumped(&self, baseline: &Baseline) -> bool {
        let limit = baseline.share_closed + SHARE_JUMP * (1.0 - baseline.share_closed);
        let findings = self.findings.len();
        findings >= FEWEST_FOR_SHARE && self.would_close as f64 > limit * findings as f64
    }

    pub(super) fn volume_has_jumped(&self, signature: &Signature, baseline: &Baseline) -> bool {
        let findings = self.by_signature.get(signature).copied().unwrap_or(0);
        let usual = baseline.share_of(signature) * self.findings.len() as f64;
        findings >= FEWEST_FOR_VOLUME && f64::from(findings) > VOLUME_JUMP * usual
    }
}
