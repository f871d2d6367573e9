//! The findings as they would have come, with some of them turned hostile.

use std::str::FromStr;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Disposition, Error, Finding, Result, message, option};

use super::BacktestOptions;
use crate::labelled::Labelled;

/// An organization or a rule whose findings all become attacks, and look as they did.
#[derive(Debug, Clone)]
pub enum Hostile {
    Organization(String),
    Rule(String),
}

impl FromStr for Hostile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (field, value) = text.split_once('=').unwrap_or_default();
        let value = value.trim().to_owned();
        match field.trim().to_lowercase().as_str() {
            "organization" | "organisation" => Ok(Self::Organization(value)),
            "rule" | "rule_id" | "rule_name" => Ok(Self::Rule(value)),
            _ => Err(Error::input("it must be organization=NAME or rule=ID")),
        }
    }
}

impl Hostile {
    fn name(&self) -> &str {
        let (Self::Organization(name) | Self::Rule(name)) = self;
        name
    }

    fn has(&self, finding: &Finding) -> bool {
        let is_named = |own: &Option<String>| {
            own.as_ref()
                .is_some_and(|own| own.eq_ignore_ascii_case(self.name()))
        };
        match self {
            Self::Organization(_) => is_named(&finding.organization),
            Self::Rule(_) => is_named(&finding.rule_id) || is_named(&finding.rule_name),
        }
    }
}

/// Puts the findings in the order in which they were raised. Those that were open at the `start` all come then.
pub(super) fn in_order_of_raising(findings: &mut [Labelled], start: Timestamp) {
    for labelled in findings.iter_mut() {
        let raised = labelled.finding.created_at.unwrap_or(labelled.at);
        labelled.at = raised.min(labelled.at).max(start);
    }
    findings.sort_by_key(|labelled| labelled.at);
}

/// Relabels the hostile findings. Returns when they turned, if any did.
pub(super) fn turn_hostile(
    arrivals: &mut [Labelled],
    options: &BacktestOptions,
) -> Result<Option<Timestamp>> {
    let middle = arrivals.get(arrivals.len() / 2).map(|labelled| labelled.at);
    let Some(from) = options
        .hostile_from
        .or(middle)
        .filter(|_| !options.hostile.is_empty())
    else {
        return Ok(None);
    };
    let start = arrivals.partition_point(|labelled| labelled.at < from);
    for hostile in &options.hostile {
        let mut turned = 0;
        for labelled in arrivals[start..]
            .iter_mut()
            .filter(|labelled| hostile.has(&labelled.finding))
        {
            labelled.label = Disposition::TruePositive;
            turned += 1;
        }
        if turned == 0 {
            let fault = format!(
                " names {}, which has no finding from {from} on",
                quoted(hostile.name())
            );
            return Err(Error::input(message![option("hostile"), fault]));
        }
    }
    Ok(Some(from))
}
