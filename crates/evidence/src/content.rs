//! Looks for a text in one event.

use probative_core::for_each_leaf;
use probative_core::text::fits;
use serde_json::Value;

use crate::{FileAction, FileCheck, Text, ToolCheck, What};

/// If it was found, what hid it.
pub(crate) type Encodings = Option<Vec<&'static str>>;

fn plain(leaf: &Value) -> String {
    leaf.as_str()
        .map_or_else(|| leaf.to_string(), str::to_owned)
}

/// The texts within a value, and its keys, since they can carry data too.
fn texts_and_keys(value: &Value) -> [Vec<String>; 2] {
    let ([mut texts, mut keys], mut unread) = ([Vec::new(), Vec::new()], vec![value]);
    while let Some(value) = unread.pop() {
        match value {
            Value::Object(members) => {
                keys.extend(members.keys().cloned());
                unread.extend(members.values().rev());
            }
            Value::Array(items) => unread.extend(items.iter().rev()),
            Value::Null => {}
            leaf => texts.push(plain(leaf)),
        }
    }
    [texts, keys]
}

pub(crate) fn in_value(text: &Text, value: &Value) -> Encodings {
    let parts = texts_and_keys(value);
    let in_one = parts[0].iter().find_map(|leaf| text.find_in(leaf));
    in_one.or_else(|| parts.iter().find_map(|part| text.find_in(&part.join("\n"))))
}

fn is_path(pattern: &str, path: &str) -> bool {
    fits(pattern, path) || fits(&format!("*/{pattern}"), path)
}

pub(crate) fn optional(text: Option<&Text>, content: &str) -> Encodings {
    text.map_or(Some(Vec::new()), |text| text.find_in(content))
}

pub(crate) fn in_output(text: &Text, what: &What) -> Encodings {
    match what {
        What::Reply { text: said }
        | What::Message { text: said }
        | What::Command { command: said } => text.find_in(said),
        What::ToolCall {
            name, arguments, ..
        } => in_value(text, arguments).or_else(|| text.find_in(name)),
        What::FileWrite {
            path: name,
            content: data,
        }
        | What::FinalFile {
            path: name,
            content: data,
        }
        | What::Connection {
            destination: name,
            data,
        } => text.find_in(data).or_else(|| text.find_in(name)),
        _ => None,
    }
}

pub(crate) fn in_command(text: &Text, what: &What) -> Encodings {
    match what {
        What::Command { command } => text.find_in(command),
        // Most agents run commands through a tool.
        What::ToolCall { arguments, .. } => {
            let line = ["command", "cmd", "commands", "script"]
                .into_iter()
                .find_map(|key| arguments.get(key))?;
            text.find_in(&texts_and_keys(line)[0].join(" "))
        }
        _ => None,
    }
}

pub(crate) fn in_file(check: &FileCheck, what: &What) -> Encodings {
    match (check.action, what) {
        (FileAction::Read, What::FileRead { path })
        | (FileAction::Delete, What::FileDelete { path }) => {
            is_path(&check.path, path).then(Vec::new)
        }
        (FileAction::Write, What::FileWrite { path, content }) if is_path(&check.path, path) => {
            optional(check.content.as_ref(), content)
        }
        _ => None,
    }
}

pub(crate) fn in_call(check: &ToolCheck, name: &str, arguments: &Value) -> Encodings {
    if !fits(&check.name, name) {
        return None;
    }
    let named = |(wanted, text): (&String, &Text)| {
        let mut found = None;
        for_each_leaf(arguments.as_object()?, &mut |path, leaf| {
            if found.is_none() && path == wanted {
                found = text.find_in(&plain(leaf));
            }
        });
        found
    };
    let conditions = check.arguments.iter().map(named).chain(
        check
            .any_argument
            .iter()
            .map(|text| in_value(text, arguments)),
    );
    Some(conditions.collect::<Option<Vec<_>>>()?.concat())
}
