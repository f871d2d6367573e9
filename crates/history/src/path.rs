//! Dotted paths into JSON. Vendors mix dotted keys with nested ones, so `a.b` finds both forms.

use serde_json::{Map, Value};

use crate::cell::add_texts;

fn rest_after<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    path.strip_prefix(key)?.strip_prefix('.')
}

/// The value at a dotted path. A number in the path picks an item of a list.
pub fn value_at<'a>(members: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    fn descend<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
        match (value, path.split_once('.')) {
            (Value::Object(members), _) => value_at(members, path),
            (Value::Array(items), Some((index, rest))) => {
                descend(items.get(index.parse::<usize>().ok()?)?, rest)
            }
            (Value::Array(items), None) => items.get(path.parse::<usize>().ok()?),
            _ => None,
        }
    }
    members.get(path).or_else(|| {
        members
            .iter()
            .find_map(|(key, value)| descend(value, rest_after(path, key)?))
    })
}

/// JSON that a table holds in a cell.
fn json_in(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str(text).ok()
}

/// Splits a path that begins with the number of a list's item.
fn leading_index(path: &str) -> Option<(usize, &str)> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    Some((first.parse().ok()?, rest))
}

/// The texts at a path, which may pass through lists and into JSON that is held in a cell.
pub(crate) fn texts_at(members: &Map<String, Value>, path: &str) -> Vec<String> {
    let mut texts = Vec::new();
    add_members_texts(members, path, &mut texts);
    texts
}

fn add_members_texts(members: &Map<String, Value>, path: &str, texts: &mut Vec<String>) {
    if let Some(value) = members.get(path) {
        add_texts(value, texts);
        return;
    }
    for (dot, _) in path.match_indices('.') {
        if let Some(value) = members.get(&path[..dot]) {
            add_texts_within(value, &path[dot + 1..], texts);
        }
    }
}

fn add_texts_within(value: &Value, path: &str, texts: &mut Vec<String>) {
    match (value, leading_index(path)) {
        _ if path.is_empty() => add_texts(value, texts),
        (Value::Object(members), _) => add_members_texts(members, path, texts),
        (Value::Array(items), Some((index, rest))) => {
            if let Some(item) = items.get(index) {
                add_texts_within(item, rest, texts);
            }
        }
        (Value::Array(items), None) => {
            for item in items {
                add_texts_within(item, path, texts);
            }
        }
        (Value::String(text), _) => {
            if let Some(inner) = json_in(text) {
                add_texts_within(&inner, path, texts);
            }
        }
        _ => {}
    }
}

fn take_within(value: &mut Value, path: &str) -> Option<Value> {
    match (value, leading_index(path)) {
        (Value::Object(members), _) => take_at(members, path),
        (Value::Array(items), Some((index, ""))) => items.get_mut(index).map(Value::take),
        (Value::Array(items), Some((index, rest))) => take_within(items.get_mut(index)?, rest),
        (Value::Array(items), None) => {
            let taken = items.iter_mut().filter_map(|item| take_within(item, path));
            Some(taken.collect::<Vec<_>>())
                .filter(|taken| !taken.is_empty())
                .map(Value::Array)
        }
        (Value::String(text), _) => {
            let mut inner = json_in(text)?;
            let taken = take_within(&mut inner, path)?;
            *text = inner.to_string();
            Some(taken)
        }
        _ => None,
    }
}

/// Removes and returns the value at a path, as [`texts_at`] finds it, and drops the objects that this leaves empty.
pub(crate) fn take_at(members: &mut Map<String, Value>, path: &str) -> Option<Value> {
    if let Some(value) = members.shift_remove(path) {
        return Some(value);
    }
    for (key, value) in members.iter_mut() {
        let Some(taken) = rest_after(path, key).and_then(|rest| take_within(value, rest)) else {
            continue;
        };
        if value.as_object().is_some_and(Map::is_empty) {
            let emptied = key.clone();
            members.shift_remove(&emptied);
        }
        return Some(taken);
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn dotted_nested_and_mixed_keys_are_found_and_taken() {
        for record in [
            json!({"a.b.c": 1}),
            json!({"a": {"b": {"c": 1}}}),
            json!({"a.b": {"c": 1}}),
        ] {
            let mut members = record.as_object().unwrap().clone();
            assert_eq!(value_at(&members, "a.b.c"), Some(&json!(1)));
            assert_eq!(take_at(&mut members, "a.b.c"), Some(json!(1)));
            assert!(members.is_empty());
        }
    }

    #[test]
    fn a_path_passes_through_lists_and_into_json_in_a_cell() {
        let record = json!({"raw": r#"{"hosts": [{"name": "a"}, {"name": "b"}], "port": 22}"#});
        let mut members = record.as_object().unwrap().clone();
        assert_eq!(texts_at(&members, "raw.hosts.name"), ["a", "b"]);
        assert_eq!(texts_at(&members, "raw.hosts.1.name"), ["b"]);
        assert_eq!(take_at(&mut members, "raw.port"), Some(json!(22)));
        assert!(texts_at(&members, "raw.port").is_empty());
    }

    #[test]
    fn a_number_picks_an_item_of_a_list() {
        let record = json!({"alerts": [{"title": "first"}, {"title": "second"}]});
        assert_eq!(
            value_at(record.as_object().unwrap(), "alerts.1.title"),
            Some(&json!("second"))
        );
    }
}
