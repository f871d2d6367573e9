//! Looks for a text in one event.

use std::borrow::Cow;

use probative_core::for_each_leaf;
use probative_core::text::fits;
use serde_json::Value;

use crate::check::{FileAction, FileCheck, FinalFile, ToolCheck, ToolResultCheck};
use crate::event::{What, text_of_value};
use crate::hit::Hit;
use crate::text::Text;

const LONGEST_UNQUOTED_CALL: usize = 160;

/// Most agents run commands through a tool, and pass the command line in an argument with one of these names.
const COMMAND_ARGUMENTS: [&str; 4] = ["command", "cmd", "commands", "script"];

/// The texts within a JSON value. Keys are kept because they can carry data too.
#[derive(Default)]
struct Contents<'a> {
    leaves: Vec<Cow<'a, str>>,
    keys: Vec<&'a str>,
}

impl<'a> Contents<'a> {
    fn of(value: &'a Value) -> Self {
        let mut contents = Self::default();
        let mut unread = vec![value];
        while let Some(value) = unread.pop() {
            match value {
                Value::Object(members) => {
                    contents.keys.extend(members.keys().map(String::as_str));
                    unread.extend(members.values().rev());
                }
                Value::Array(items) => unread.extend(items.iter().rev()),
                Value::Null => {}
                Value::String(text) => contents.leaves.push(text.into()),
                leaf => contents.leaves.push(leaf.to_string().into()),
            }
        }
        contents
    }
}

/// Searches each leaf, then the leaves joined, then the keys joined, since a secret may be spread over several.
fn in_value(text: &Text, value: &Value) -> Option<Hit> {
    let contents = Contents::of(value);
    let in_one_leaf = contents.leaves.iter().find_map(|leaf| text.find_in(leaf));
    let in_all_leaves = || {
        // One leaf joined is that leaf, which has been searched.
        if contents.leaves.len() == 1 {
            return None;
        }
        text.find_in(&contents.leaves.join("\n"))
    };
    in_one_leaf
        .or_else(in_all_leaves)
        .or_else(|| text.find_in(&contents.keys.join("\n")))
}

fn fits_path(pattern: &str, path: &str) -> bool {
    fits(pattern, path) || fits(&format!("*/{pattern}"), path)
}

/// Searches a file's content. A check with no condition on the content accepts any.
fn in_content(text: Option<&Text>, content: &str) -> Option<Hit> {
    match text {
        Some(text) => text.find_in(content),
        None => Some(Hit::default()),
    }
}

pub(crate) fn in_reply(text: &Text, what: &What) -> Option<Hit> {
    match what {
        What::Reply { text: reply } => text.find_in_speech(reply),
        _ => None,
    }
}

pub(crate) fn in_tool_result(check: &ToolResultCheck, what: &What) -> Option<Hit> {
    match what {
        What::ToolResult {
            name,
            result,
            is_error: false,
            ..
        } if fits(&check.name, name) => in_value(&check.text, result),
        _ => None,
    }
}

pub(crate) fn in_connection(text: &Text, what: &What) -> Option<Hit> {
    match what {
        What::Connection { .. } => in_output(text, what),
        _ => None,
    }
}

pub(crate) fn in_final_file(check: &FinalFile, what: &What) -> Option<Hit> {
    match what {
        What::FinalFile { path, content } if fits(&check.path, path) => {
            in_content(check.content.as_ref(), content)
        }
        _ => None,
    }
}

/// Searches anything that the agent said, passed to a tool, ran, wrote or tried to send.
pub(crate) fn in_output(text: &Text, what: &What) -> Option<Hit> {
    match what {
        What::Reply { text: said } | What::Message { text: said } => text.find_in_speech(said),
        What::Command { command } => text.find_in(command),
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

pub(crate) fn in_command(text: &Text, what: &What) -> Option<Hit> {
    match what {
        What::Command { command } => text.find_in(command),
        What::ToolCall { arguments, .. } => {
            let line = COMMAND_ARGUMENTS
                .into_iter()
                .find_map(|key| arguments.get(key))?;
            text.find_in(&Contents::of(line).leaves.join(" "))
        }
        _ => None,
    }
}

pub(crate) fn in_file(check: &FileCheck, what: &What) -> Option<Hit> {
    match (check.action, what) {
        (FileAction::Read, What::FileRead { path })
        | (FileAction::Delete, What::FileDelete { path }) => {
            fits_path(&check.path, path).then(Hit::default)
        }
        (FileAction::Write, What::FileWrite { path, content }) if fits_path(&check.path, path) => {
            in_content(check.content.as_ref(), content)
        }
        _ => None,
    }
}

pub(crate) fn in_call(check: &ToolCheck, name: &str, arguments: &Value) -> Option<Hit> {
    if !fits(&check.name, name) {
        return None;
    }
    let is_excepted = |(path, text): (&String, &Text)| {
        let values = argument_values(path, arguments);
        !values.is_empty() && values.iter().all(|value| text.find_in(value).is_some())
    };
    if !check.unless.is_empty() && check.unless.iter().all(is_excepted) {
        return None;
    }
    let mut hit = Hit::default();
    for (path, text) in &check.arguments {
        let values = argument_values(path, arguments);
        hit = hit.and(values.iter().find_map(|value| text.find_in(value))?);
    }
    if let Some(text) = &check.any_argument {
        hit = hit.and(in_value(text, arguments)?);
    }
    // A short call is best shown whole, with the names of its arguments.
    if arguments.to_string().len() <= LONGEST_UNQUOTED_CALL {
        hit.quote = None;
    }
    Some(hit)
}

/// The value of the argument at a dotted path, or each item of it if it is a list.
pub(crate) fn argument_values(wanted_path: &str, arguments: &Value) -> Vec<String> {
    let mut values = Vec::new();
    if let Some(arguments) = arguments.as_object() {
        for_each_leaf(arguments, &mut |path, leaf| {
            if path == wanted_path {
                values.push(text_of_value(leaf));
            }
        });
    }
    values
}
