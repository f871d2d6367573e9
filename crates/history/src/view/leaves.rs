//! Visits the texts of a finding's fields, under the paths by which a view would withhold them.

use serde_json::{Map, Value};

use super::embedded::{embedded_json, pair_name};

/// Visits every text, number and boolean, also inside JSON that a cell holds. The items of a list share the list's path,
/// and the value of a name-and-value pair has the pair's name.
pub(crate) fn for_each_text(members: &Map<String, Value>, visit: &mut impl FnMut(&str, &str)) {
    let mut path = String::new();
    for (key, value) in members {
        walk_member(key, value, &mut path, visit);
    }
}

/// Visits the texts of one value, without their paths.
pub(super) fn for_each_text_in(value: &Value, visit: &mut impl FnMut(&str)) {
    walk(value, &mut String::new(), &mut |_, text| visit(text));
}

fn walk_member(key: &str, value: &Value, path: &mut String, visit: &mut impl FnMut(&str, &str)) {
    let parent = path.len();
    if parent > 0 {
        path.push('.');
    }
    path.push_str(key);
    walk(value, path, visit);
    path.truncate(parent);
}

fn walk_item(item: &Value, path: &mut String, visit: &mut impl FnMut(&str, &str)) {
    let (Some(name), Some(pair)) = (pair_name(item), item.as_object()) else {
        return walk(item, path, visit);
    };
    for (key, value) in pair {
        if key.eq_ignore_ascii_case("value") {
            walk_member(name, value, path, visit);
        } else if value.as_str() != Some(name) {
            walk_member(key, value, path, visit);
        }
    }
}

fn walk(value: &Value, path: &mut String, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::Null => {}
        Value::Object(members) => {
            for (key, member) in members {
                walk_member(key, member, path, visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                walk_item(item, path, visit);
            }
        }
        Value::String(text) => match embedded_json(text) {
            Ok(Some(inner)) => walk(&inner, path, visit),
            _ if text.trim().is_empty() => {}
            _ => visit(path, text.trim()),
        },
        other => visit(path, &other.to_string()),
    }
}
