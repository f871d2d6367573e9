//! Finds fields that give the label away under a name that we do not know.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use probative_core::text::fold;
use probative_core::{ClosedFinding, Disposition, Result, limits};

use super::leaves::for_each_text;
use super::names::words;
use crate::findings::Findings;
use crate::time::{ParsedTime, TimeOptions};

/// A field with more distinct values than this is not a code for the label.
const FEW_VALUES: usize = 12;
/// The share of a constant guess's errors that knowing the field must remove (Goodman and Kruskal's lambda).
const NEARLY_ALL: f64 = 0.95;
/// Words that name what a sensor saw. Such a field may predict the label honestly, however well.
const OBSERVED_WORDS: [&str; 42] = [
    "rule",
    "signature",
    "detector",
    "title",
    "description",
    "message",
    "category",
    "technique",
    "techniques",
    "tactic",
    "tactics",
    "mitre",
    "severity",
    "command",
    "commandline",
    "cmdline",
    "cmd",
    "process",
    "image",
    "parent",
    "file",
    "filename",
    "path",
    "hash",
    "sha",
    "md",
    "url",
    "domain",
    "ip",
    "src",
    "dst",
    "dest",
    "port",
    "protocol",
    "host",
    "hostname",
    "user",
    "username",
    "account",
    "country",
    "subject",
    "sender",
];

/// A count for each disposition.
type ByClass = [u32; 4];

/// What the labelled findings show about one field.
#[derive(Default)]
struct Field {
    last_row: Option<usize>,
    filled: ByClass,
    /// Each distinct value with its counts. The list stops growing once past [`FEW_VALUES`].
    values: Vec<(String, ByClass)>,
    /// Each rule's value, for as long as every rule has had only one.
    by_rule: HashMap<String, usize>,
    varies_within_a_rule: bool,
    rows_naming_own_label: u32,
    rows_naming_another_label: u32,
    last_naming_row: Option<usize>,
    /// Whether it uses an analyst's terms. A sensor or a feed may say "malicious" too, but not "false positive".
    has_analysts_terms: bool,
    rows_at_close_time: u32,
    rows_at_another_time: u32,
}

/// The label that a text spells, alone or within a sentence.
fn named_label(text: &str) -> Option<Disposition> {
    if !text.as_bytes().iter().any(u8::is_ascii_alphabetic) || text.len() > 500 {
        return None;
    }
    let folded = fold(text);
    if let Some(label) = Disposition::from_folded(&folded) {
        return Some(label);
    }
    let phrases = [
        "benigntruepositive",
        "benignpositive",
        "truepositive",
        "falsepositive",
    ];
    if let Some(phrase) = phrases.into_iter().find(|phrase| folded.contains(phrase)) {
        return Disposition::from_spelling(phrase);
    }
    if !text.contains('P') {
        return None;
    }
    let mut words = text.split(|c: char| !c.is_alphanumeric());
    let mark = words.find(|word| matches!(*word, "TP" | "FP" | "BTP"))?;
    Disposition::from_spelling(mark)
}

impl Field {
    fn observe(&mut self, row: usize, text: &str, label: Disposition, rule: Option<&str>) {
        if let Some(named) = named_label(text)
            && self.last_naming_row.replace(row) != Some(row)
        {
            self.has_analysts_terms =
                self.has_analysts_terms || !matches!(fold(text).as_str(), "malicious" | "benign");
            if named.is_attack() == label.is_attack() {
                self.rows_naming_own_label += 1;
            } else {
                self.rows_naming_another_label += 1;
            }
        }
        if self.last_row.replace(row) == Some(row) {
            return;
        }
        self.filled[label.index()] += 1;
        if self.values.len() > FEW_VALUES {
            return;
        }
        let known = self
            .values
            .iter()
            .position(|(value, _)| value.eq_ignore_ascii_case(text));
        let index = known.unwrap_or(self.values.len());
        if known.is_none() {
            self.values.push((text.to_owned(), [0; 4]));
        }
        self.values[index].1[label.index()] += 1;
        if !self.varies_within_a_rule {
            self.varies_within_a_rule = rule
                .is_none_or(|rule| *self.by_rule.entry(rule.to_owned()).or_insert(index) != index);
        }
    }

    fn observe_time(&mut self, text: &str, closed_at: Timestamp) {
        // Most fields are no times at all, and are soon left alone.
        if self.rows_at_another_time <= self.rows_at_close_time + 3 {
            match TimeOptions::default().read(text) {
                Some(ParsedTime::Certain(time)) if time == closed_at => {
                    self.rows_at_close_time += 1
                }
                _ => self.rows_at_another_time += 1,
            }
        }
    }

    fn is_close_time(&self) -> bool {
        self.rows_at_close_time >= 3 && self.rows_at_close_time >= 9 * self.rows_at_another_time
    }

    fn spells_label(&self) -> bool {
        let naming = self.rows_naming_own_label + self.rows_naming_another_label;
        let agreement = if self.has_analysts_terms {
            0.8
        } else {
            NEARLY_ALL
        };
        naming >= 2
            && naming * 5 >= self.filled.iter().sum()
            && f64::from(self.rows_naming_own_label) >= agreement * f64::from(naming)
    }

    fn restates(&self, path: &str, totals: ByClass) -> bool {
        let is_observed = || {
            words(path)
                .iter()
                .any(|word| OBSERVED_WORDS.contains(&word.as_str()))
        };
        self.spells_label()
            || self.is_close_time()
            || (!is_observed() && self.tells_labels_apart(totals))
    }

    fn tells_labels_apart(&self, totals: ByClass) -> bool {
        let filled: u32 = self.filled.iter().sum();
        let empty: ByClass = std::array::from_fn(|class| totals[class] - self.filled[class]);
        let mut tables = vec![vec![self.filled, empty]];
        let classes = totals.iter().filter(|total| **total > 0).count();
        // A property of the rule with more values than there are labels says no more than the rule does.
        let belongs_to_rule = !self.varies_within_a_rule && self.values.len() > classes;
        if self.values.len() <= FEW_VALUES && !belongs_to_rule {
            let values: Vec<ByClass> = self.values.iter().map(|(_, counts)| *counts).collect();
            tables.push(values.iter().copied().chain([empty]).collect());
            if filled * 4 >= totals.iter().sum() {
                tables.push(values);
            }
        }
        tables
            .iter()
            .any(|table| (0..4).any(|class| separates(table, class)))
    }
}

/// Whether knowing a row of the table tells one class from the others nearly every time, and hardly by chance.
fn separates(table: &[ByClass], class: usize) -> bool {
    let mut inside = 0;
    let mut outside = 0;
    let mut errors = 0;
    let mut used_values = 0;
    for counts in table {
        let in_class = counts[class];
        let in_others = counts.iter().sum::<u32>() - in_class;
        inside += in_class;
        outside += in_others;
        errors += in_class.min(in_others);
        used_values += u32::from(in_class + in_others > 0);
    }
    let constant_errors = inside.min(outside);
    // A rare class may be set apart by chance. Attacks count however rare they are.
    let is_common_enough = class == Disposition::TruePositive.index() || inside * 20 >= outside;
    let is_enough = constant_errors >= 3 && inside + outside >= 3 * used_values && is_common_enough;
    is_enough && f64::from(errors) <= (1.0 - NEARLY_ALL) * f64::from(constant_errors)
}

pub(super) struct Restatements {
    /// The paths of the fields that restate the label or the close time.
    pub fields: BTreeSet<String>,
    /// Named attributes, such as the title, that spell the label out.
    pub attributes: Vec<&'static str>,
    pub severity_tells_labels_apart: bool,
}

pub(super) fn find(findings: &Findings) -> Result<Restatements> {
    let mut fields: HashMap<String, Field> = HashMap::new();
    let mut attributes: BTreeMap<&'static str, Field> = BTreeMap::new();
    let mut totals = [0; 4];
    for (row, card) in findings.cards.iter().enumerate() {
        let Some(label) = card.label.known() else {
            continue;
        };
        let ClosedFinding { finding, closure } = findings.outline(card)?;
        totals[label.index()] += 1;
        for (name, text) in finding
            .attributes()
            .filter(|(name, _)| ["title", "severity"].contains(name))
        {
            attributes
                .entry(name)
                .or_default()
                .observe(row, text, label, finding.rule());
        }
        for_each_text(&findings.members(card)?, &mut |path, text| {
            if !fields.contains_key(path) && fields.len() < limits::COLUMNS {
                fields.insert(path.to_owned(), Field::default());
            }
            if let Some(field) = fields.get_mut(path) {
                field.observe(row, text, label, finding.rule());
                if finding.created_at != Some(closure.closed_at) {
                    field.observe_time(text, closure.closed_at);
                }
            }
        });
    }
    let predicts = |field: &Field| {
        field.varies_within_a_rule && !field.spells_label() && field.tells_labels_apart(totals)
    };
    Ok(Restatements {
        fields: fields
            .into_iter()
            .filter(|(path, field)| field.restates(path, totals))
            .map(|(path, _)| path)
            .collect(),
        severity_tells_labels_apart: attributes.get("severity").is_some_and(predicts),
        attributes: attributes
            .into_iter()
            .filter(|(_, field)| field.spells_label())
            .map(|(name, _)| name)
            .collect(),
    })
}
