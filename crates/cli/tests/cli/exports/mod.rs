//! Exports as products write them. Every file here is synthetic.

mod inspecting;
mod leaks;
mod products;
mod rows;

use serde_json::Value;

use crate::support::*;

/// Writes a file, and returns its inspection. `name` may be followed by flags.
#[track_caller]
fn inspect(name: &str, content: &str) -> Value {
    let desk = Desk::new();
    desk.write(name.split(' ').next().unwrap(), content);
    desk.json(&format!("inspect {name}"))
}

fn withheld(inspection: &Value) -> Vec<&str> {
    let entries = inspection["source"]["withheld"].as_array().unwrap();
    entries
        .iter()
        .map(|entry| entry["field"].as_str().unwrap())
        .collect()
}

fn field_names(finding: &Value) -> Vec<&str> {
    finding["fields"]
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect()
}

/// When the synthetic alert of this number was raised, in seconds.
fn raised(number: usize) -> i64 {
    NEW_YEAR + 40_000 * number as i64
}

/// The seconds for which it stayed open.
fn open_for(number: usize) -> i64 {
    900 + (number as i64 * 7919) % 90_000
}

/// Its label, which its rule does not tell.
fn label(number: usize) -> &'static str {
    if number.is_multiple_of(3) { "TP" } else { "FP" }
}

/// A history of 60 alerts with these further columns.
fn with_columns(header: &str, cells: impl Fn(usize) -> String) -> String {
    let mut text = format!("id,created_at,closed_at,label,rule,{header}\n");
    for n in 0..60 {
        let closed = iso(raised(n) + open_for(n));
        text += &format!(
            "A{n},{},{closed},{},R{},{}\n",
            iso(raised(n)),
            label(n),
            n % 4,
            cells(n)
        );
    }
    text
}
