//! An inspection, as a terminal shows it.

use probative_core::text::{count, excerpt, plural, printable, quoted, shell_word};
use probative_core::{Label, Message, Result, option};
use probative_history::{Inspection, Mend};
use serde_json::json;

/// A column's name is padded to at most so many characters.
const WIDEST_NAME: usize = 44;

/// Lines with two columns.
fn aligned(rows: &[(String, String)]) -> impl Iterator<Item = String> {
    let widest = rows.iter().map(|(name, _)| name.chars().count()).max();
    let width = widest.unwrap_or(0).min(WIDEST_NAME);
    rows.iter()
        .map(move |(name, about)| format!("  {name:width$}  {about}"))
}

fn section(lines: &mut Vec<String>, title: &str, rows: &[(String, String)]) {
    if !rows.is_empty() {
        lines.push(format!("\n{title}"));
        lines.extend(aligned(rows));
    }
}

fn overview(inspection: &Inspection) -> Vec<String> {
    let source = &inspection.source;
    let format = match &source.profile {
        Some(profile) => format!("Read with the profile {profile}."),
        None if inspection.columns.is_empty() => format!("Read as {}.", source.kind),
        None => "Read by the names of its columns; no profile fits it.".to_owned(),
    };
    let mut lines = vec![
        format,
        format!(
            "{}, {} with a usable label.",
            plural(inspection.findings, "closed finding"),
            count(inspection.labelled)
        ),
        format!(
            "Open and left out: {}. Rows merged into another with their id: {}. Reopened: {}.",
            count(source.findings_open),
            count(source.rows_merged),
            count(source.findings_reopened)
        ),
    ];
    if let Some(why) = &source.approximate_close_times {
        lines.push(format!("Close times are approximate: {why}."));
    }
    lines.extend(source.caveats.iter().cloned());
    lines.extend(
        source
            .warnings
            .iter()
            .map(|warning| format!("Warning: {warning}")),
    );
    lines
}

fn column_rows(inspection: &Inspection) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for column in &inspection.columns {
        let read_as = column.read_as.join(", ");
        let fate = match (&column.withheld, read_as.is_empty()) {
            (None, true) => "a field".to_owned(),
            (None, false) => read_as,
            (Some(_), true) => "withheld".to_owned(),
            (Some(_), false) => format!("{read_as}; withheld"),
        };
        rows.push((excerpt(&column.column, 200), fate));
    }
    rows
}

fn label_rows(inspection: &Inspection) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for label in &inspection.labels {
        let findings = plural(label.findings, "finding");
        let fate = match label.read_as {
            Label::Known(disposition) => format!("{disposition}, {findings}"),
            Label::Unlabeled => format!("unlabeled and not scored, {findings}"),
        };
        rows.push((quoted(&label.text), fate));
    }
    rows
}

fn as_flag(mend: &Mend) -> Message {
    let value = match &mend.key {
        Some(key) => format!("{key}={}", mend.value),
        None => mend.value.clone(),
    };
    option(mend.option).and(format!(" {}", shell_word(&value)))
}

/// The lines of a profile that does what these mends do. JSON's texts are YAML's too.
fn as_profile(inspection: &Inspection, mends: &[&Mend]) -> Vec<String> {
    const COLUMNS_TO_KNOW_IT_BY: usize = 4;
    let entries = |name: &'static str| {
        let own = mends.iter().filter(move |mend| mend.option == name);
        own.filter_map(|mend| Some((mend.key.as_deref()?, mend.value.as_str())))
    };
    let columns: Vec<String> = entries("map")
        .map(|(field, column)| format!("    {field}: {}", json!([column])))
        .collect();
    let labels: Vec<String> = entries("label")
        .map(|(word, label)| format!("    {}: {label}", json!(word)))
        .collect();
    if inspection.columns.is_empty()
        || inspection.source.profile.is_some()
        || (columns.is_empty() && labels.is_empty())
    {
        return Vec::new();
    }
    let names = inspection.columns.iter().take(COLUMNS_TO_KNOW_IT_BY);
    let names: Vec<&str> = names.map(|column| column.column.as_str()).collect();
    let mut lines = vec![
        "\nOr save this as ours.yaml, and add `profiles: {ours: {path: ours.yaml}}` to probative.yaml:".to_owned(),
        "  schema_version: export-profile-v1".to_owned(),
        format!("  recognise: {}", json!([names])),
    ];
    for (key, entries) in [("columns", columns), ("labels", labels)] {
        if !entries.is_empty() {
            lines.push(format!("  {key}:"));
            lines.extend(entries);
        }
    }
    if let Some(mend) = mends.iter().find(|mend| mend.option == "time_format") {
        lines.push(format!("  time_format: {}", mend.value));
    }
    lines
}

fn ending(inspection: &Inspection) -> Vec<String> {
    if inspection.unsettled.is_empty() {
        return vec!["\nNothing is unsettled.".to_owned()];
    }
    let mut lines = vec!["\nUnsettled".to_owned()];
    let mut mends: Vec<&Mend> = Vec::new();
    for doubt in &inspection.unsettled {
        let weight = if doubt.stops_replay {
            "Stops a replay"
        } else {
            "Worth a look"
        };
        lines.push(format!("  {weight}: {}.", doubt.problem));
        mends.extend(&doubt.mends);
    }
    if mends.is_empty() {
        return lines;
    }
    lines.push("\nTo mend it, add these, and fill in the words in capitals:".to_owned());
    lines.extend(mends.iter().map(|mend| format!("  {}", as_flag(mend))));
    if mends.iter().any(|mend| mend.option == "label") {
        lines.push(
            "A DISPOSITION is true_positive, benign_true_positive, false_positive or benign."
                .to_owned(),
        );
    }
    lines.extend(as_profile(inspection, &mends));
    lines
}

pub fn inspection_text(inspection: &Inspection) -> Result<String> {
    let mut lines = overview(inspection);
    section(&mut lines, "Columns", &column_rows(inspection));
    section(&mut lines, "Labels", &label_rows(inspection));
    let withheld = inspection.source.withheld.iter();
    let withheld: Vec<_> = withheld
        .map(|entry| (excerpt(&entry.field, 200), entry.reason.clone()))
        .collect();
    section(&mut lines, "Withheld from the agent", &withheld);
    if let Some(example) = &inspection.example {
        lines.push("\nOne finding, as the agent would get it".to_owned());
        // A finding keeps its fields as text, which would not be indented.
        let finding: serde_json::Value = serde_json::from_str(&serde_json::to_string(example)?)?;
        lines.push(serde_json::to_string_pretty(&finding)?);
    }
    lines.extend(ending(inspection));
    Ok(printable(&(lines.join("\n") + "\n")))
}
