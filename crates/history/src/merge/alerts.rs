//! Joins the alerts of one incident.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use probative_core::{Fields, Finding, Result};
use serde_json::{Map, Value};

/// The words for severities, with the lowest first.
const SEVERITY_WORDS: [&[&str]; 6] = [
    &["info", "informational", "information", "lowest", "trivial"],
    &["low", "minor"],
    &["medium", "med", "moderate", "warning"],
    &["high", "major"],
    &["critical", "highest", "severe", "urgent", "blocker"],
    &["fatal", "emergency"],
];

/// How severe a severity is. A word counts before a number, since "1 - Critical" has both.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Absent,
    Unknown,
    /// A code such as P1 or Sev2, in which the lowest number is the most severe.
    Code(Reverse<u32>),
    /// A number, in hundredths.
    Number(i64),
    /// The word's place in [`SEVERITY_WORDS`], and whether "very" moves it up or down.
    Word(usize, i8),
}

fn rank(severity: Option<&str>) -> Rank {
    let Some(text) = severity.map(str::to_lowercase) else {
        return Rank::Absent;
    };
    let words: Vec<&str> = text.split(|c: char| !c.is_alphabetic()).collect();
    let is_named = |names: &&[&str]| names.iter().any(|name| words.contains(name));
    if let Some(level) = SEVERITY_WORDS.iter().position(is_named) {
        let direction = if words.contains(&"low") { -1 } else { 1 };
        return Rank::Word(
            level,
            if words.contains(&"very") {
                direction
            } else {
                0
            },
        );
    }
    if let Ok(number) = text.parse::<f64>() {
        return Rank::Number((number * 100.0) as i64);
    }
    let digits = text.trim_start_matches(|c: char| !c.is_ascii_digit());
    digits
        .parse()
        .map_or(Rank::Unknown, |code| Rank::Code(Reverse(code)))
}

/// Every distinct value, in the order of the alphabet.
fn all_of(alerts: &[&Finding], value: impl Fn(&Finding) -> &Option<String>) -> Option<String> {
    let values = alerts.iter().filter_map(|alert| value(alert).as_deref());
    let distinct: BTreeSet<&str> = values.collect();
    Some(Vec::from_iter(distinct).join(", ")).filter(|joined| !joined.is_empty())
}

fn first_of(alerts: &[&Finding], value: impl Fn(&Finding) -> &Option<String>) -> Option<String> {
    alerts.iter().find_map(|alert| value(alert).clone())
}

/// One finding with every rule, entity and field of the alerts. The most severe gives its severity and its title.
pub(super) fn join(mut alerts: Vec<&Finding>) -> Result<Finding> {
    if let [only] = alerts[..] {
        return Ok(only.clone());
    }
    alerts.sort_by_cached_key(|alert| {
        let severity = Reverse(rank(alert.severity.as_deref()));
        (
            severity,
            alert.created_at,
            serde_json::to_string(alert).ok(),
        )
    });
    let entities = alerts.iter().flat_map(|alert| alert.entities.iter());
    Ok(Finding {
        finding_id: alerts
            .first()
            .map(|alert| alert.finding_id.clone())
            .unwrap_or_default(),
        rule_id: all_of(&alerts, |alert| &alert.rule_id),
        rule_name: all_of(&alerts, |alert| &alert.rule_name),
        title: first_of(&alerts, |alert| &alert.title),
        severity: first_of(&alerts, |alert| &alert.severity),
        source: first_of(&alerts, |alert| &alert.source),
        organization: first_of(&alerts, |alert| &alert.organization),
        created_at: alerts.iter().filter_map(|alert| alert.created_at).min(),
        entities: entities
            .map(|(kind, value)| (kind, value.to_owned()))
            .collect(),
        fields: join_fields(&alerts)?,
    })
}

/// The fields of all the alerts. A field becomes a list of its values where they differ.
fn join_fields(alerts: &[&Finding]) -> Result<Fields> {
    let mut distinct = HashSet::new();
    let mut fields = Map::new();
    for alert in alerts {
        for (name, value) in alert.fields.parse()? {
            let is_new = distinct.insert((name.clone(), value.to_string()));
            let values = fields.entry(name).or_insert(Value::Array(Vec::new()));
            if is_new && let Value::Array(values) = values {
                values.push(value);
            }
        }
    }
    for values in fields.values_mut() {
        if let Some([only]) = values.as_array_mut().map(Vec::as_mut_slice) {
            *values = only.take();
        }
    }
    Fields::new(&fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn severities_rise_in_each_spelling() {
        for scale in [
            &[
                "Informational",
                "very low",
                "LOW",
                "Medium",
                "High",
                "Very High",
                "critical",
            ][..],
            &["4 - Low", "3 - Moderate", "1 - Critical"],
            &["2", "9.5", "10"],
            &["P4", "P2", "P1"],
        ] {
            for pair in scale.windows(2) {
                assert!(rank(Some(pair[0])) < rank(Some(pair[1])), "{pair:?}");
            }
        }
    }
}
