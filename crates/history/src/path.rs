//! Dotted paths into JSON. Vendors mix dotted keys with nested ones, so `a.b` finds both forms.

use serde_json::{Map, Value};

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

/// Removes and returns the value at a path, and drops the objects that this leaves empty.
pub(crate) fn take_at(members: &mut Map<String, Value>, path: &str) -> Option<Value> {
    fn descend(value: &mut Value, path: &str) -> Option<Value> {
        match (value, path.split_once('.')) {
            (Value::Object(members), _) => take_at(members, path),
            (Value::Array(items), Some((index, rest))) => {
                descend(items.get_mut(index.parse::<usize>().ok()?)?, rest)
            }
            (Value::Array(items), None) => {
                items.get_mut(path.parse::<usize>().ok()?).map(Value::take)
            }
            _ => None,
        }
    }
    if let Some(value) = members.shift_remove(path) {
        return Some(value);
    }
    for (key, value) in members.iter_mut() {
        let Some(taken) = rest_after(path, key).and_then(|rest| descend(value, rest)) else {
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
    fn a_number_picks_an_item_of_a_list() {
        let record = json!({"alerts": [{"title": "first"}, {"title": "second"}]});
        assert_eq!(
            value_at(record.as_object().unwrap(), "alerts.1.title"),
            Some(&json!("second"))
        );
    }
}
