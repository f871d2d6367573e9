//! Describes a finding by its values, whatever columns a history has.

use std::collections::{BTreeMap, BTreeSet};

use probative_core::text::scalar;
use probative_core::{Finding, Result, for_each_leaf};

const WORDS_KEPT: usize = 100;

/// A finding's values in some columns, and the words of all its values that are text.
pub(super) struct Description {
    pub values: BTreeMap<String, String>,
    pub words: Vec<u64>,
    pub organization: u64,
    pub rule: u64,
}

/// Hashes with FNV-1a. Hashes are stored with a fitted agent, so they must not depend on the toolchain.
pub(super) fn hash(seed: u64, text: &str) -> u64 {
    let bytes = seed
        .to_le_bytes()
        .into_iter()
        .chain(text.bytes().map(|byte| byte.to_ascii_lowercase()));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// Visits a finding's values with their columns. A column may have several.
pub(super) fn for_each_value(finding: &Finding, mut visit: impl FnMut(&str, &str)) -> Result<()> {
    let entities = finding
        .entities
        .iter()
        .map(|(kind, value)| (kind.name(), value));
    for (name, value) in finding.attributes().chain(entities) {
        visit(name, value);
    }
    if let Some(created_at) = finding.created_at {
        visit("hour of day (UTC)", &created_at.strftime("%H").to_string());
    }
    for_each_leaf(&finding.fields.parse()?, &mut |path, leaf| {
        if let Some(value) = scalar(leaf) {
            visit(path, &value);
        }
    });
    Ok(())
}

pub(super) fn organization_of(finding: &Finding) -> u64 {
    hash(1, finding.organization.as_deref().unwrap_or_default())
}

impl Description {
    /// Keeps the first value of each of the `columns`.
    pub fn of(finding: &Finding, columns: &[&str]) -> Result<Self> {
        let mut values = BTreeMap::new();
        let mut words = BTreeSet::new();
        for_each_value(finding, |column, value| {
            let room = WORDS_KEPT.saturating_sub(words.len()).min(WORDS_KEPT / 3);
            if room > 0 && value.contains([' ', '\\', '/', '@']) {
                let pieces = value
                    .split(|c: char| !c.is_alphanumeric())
                    .filter(|word| (2..40).contains(&word.len()));
                words.extend(pieces.take(room).map(|word| hash(0, word)));
            }
            if columns.contains(&column) && !values.contains_key(column) {
                values.insert(column.to_owned(), value.to_owned());
            }
        })?;
        let rule = finding.rule().or(finding.title.as_deref());
        Ok(Self {
            values,
            words: words.into_iter().collect(),
            organization: organization_of(finding),
            rule: hash(2, rule.unwrap_or_default()),
        })
    }
}
