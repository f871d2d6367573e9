//! Matches business rules against a finding.

use probative_agent::Answer;
use probative_core::text::{fits, fold, scalar};
use probative_core::{BusinessRule, Finding, Result, for_each_leaf};

/// One of a finding's values, under its folded name.
struct NamedValue {
    name: String,
    text: String,
}

/// Every value that a condition can name: the finding's attributes, its entities and the leaves of its fields.
fn values_of(finding: &Finding) -> Result<Vec<NamedValue>> {
    let mut values = Vec::new();
    let mut add = |name: &str, text: String| {
        let name = fold(name);
        values.push(NamedValue { name, text });
    };
    for (name, text) in finding.attributes() {
        add(name, text.to_owned());
    }
    for (kind, text) in finding.entities.iter() {
        add(kind.name(), text.to_owned());
    }
    for_each_leaf(&finding.fields.parse()?, &mut |path, leaf| {
        if let Some(text) = scalar(leaf) {
            add(path, text);
        }
    });
    Ok(values)
}

fn matches(rule: &BusinessRule, values: &[NamedValue]) -> bool {
    rule.when.iter().all(|(field, pattern)| {
        let field = field
            .trim_start_matches("fields.")
            .trim_start_matches("entities.");
        let name = fold(field);
        let mut named = values.iter().filter(|value| value.name == name).peekable();
        if rule.verdict.is_harmless() {
            // An alert about the scanner and another host is not harmless because the scanner is.
            named.peek().is_some() && named.all(|value| fits(pattern, &value.text))
        } else {
            named.any(|value| fits(pattern, &value.text))
        }
    })
}

/// The answer of the matching rule. When several match, one that sends the finding to a person goes first.
pub(crate) fn first_match(rules: &[BusinessRule], finding: &Finding) -> Result<Option<Answer>> {
    if rules.is_empty() {
        return Ok(None);
    }
    let values = values_of(finding)?;
    let matching = rules.iter().filter(|rule| matches(rule, &values));
    let Some(rule) = matching.min_by_key(|rule| rule.verdict.is_harmless()) else {
        return Ok(None);
    };
    let mut answer = Answer::new(rule.verdict, Some(1.0), rule.text.clone());
    answer.based_on = vec![rule.id.clone()];
    Ok(Some(answer))
}
