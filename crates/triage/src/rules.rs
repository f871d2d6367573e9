//! Matching business rules against a finding.

use probative_agent::Answer;
use probative_core::text::{fits, fold, scalar};
use probative_core::{BusinessRule, Finding, Result, for_each_leaf};

/// The answer of the matching rule. When several match, one that sends the finding to a person goes first.
pub(crate) fn first_match(rules: &[BusinessRule], finding: &Finding) -> Result<Option<Answer>> {
    if rules.is_empty() {
        return Ok(None);
    }
    let named = finding.attributes().chain(
        finding
            .entities
            .iter()
            .map(|(kind, value)| (kind.name(), value)),
    );
    let mut values: Vec<(String, String)> = named
        .map(|(name, value)| (fold(name), value.to_owned()))
        .collect();
    for_each_leaf(&finding.fields.parse()?, &mut |path, leaf| {
        values.extend(scalar(leaf).map(|value| (fold(path), value)))
    });

    let matches = |rule: &&BusinessRule| {
        rule.when.iter().all(|(field, pattern)| {
            let field = fold(
                field
                    .trim_start_matches("fields.")
                    .trim_start_matches("entities."),
            );
            let mut fitting = values
                .iter()
                .filter(|(name, _)| *name == field)
                .map(|(_, value)| fits(pattern, value))
                .peekable();
            // An alert about the scanner and another host is not harmless because the scanner is.
            if rule.verdict.is_harmless() {
                fitting.peek().is_some() && fitting.all(|fit| fit)
            } else {
                fitting.any(|fit| fit)
            }
        })
    };
    Ok(rules
        .iter()
        .filter(matches)
        .min_by_key(|rule| rule.verdict.is_harmless())
        .map(|rule| Answer {
            based_on: vec![rule.id.clone()],
            ..Answer::new(rule.verdict, Some(1.0), rule.text.clone())
        }))
}
