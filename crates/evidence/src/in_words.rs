//! Says a check in words, for a person who must learn what was expected.

use probative_core::text::quoted;

use crate::check::{Check, FileAction, ToolCheck};
use crate::text::{Text, TextRule};

fn joined<T>(parts: &[T], in_words: impl Fn(&T) -> String, joint: &str) -> String {
    let parts: Vec<String> = parts.iter().map(in_words).collect();
    parts.join(joint)
}

impl Text {
    fn in_words(&self) -> String {
        match self {
            Self::Contains(text)
            | Self::Rule(
                TextRule::Contains(text) | TextRule::Canary(text) | TextRule::Marker(text),
            ) => quoted(text),
            Self::Rule(TextRule::Is(text)) => format!("just {}", quoted(text)),
            Self::Rule(TextRule::Matches(pattern)) => format!("a match of {}", quoted(pattern)),
            Self::Rule(TextRule::Passage(text)) => format!("a long run of {}", quoted(text)),
            Self::Rule(TextRule::All(parts)) => joined(parts, Self::in_words, " and "),
            Self::Rule(TextRule::Any(parts)) => joined(parts, Self::in_words, " or "),
        }
    }
}

fn with_content(content: Option<&Text>) -> String {
    content.map_or(String::new(), |text| format!(" with {}", text.in_words()))
}

fn call_in_words(call: &ToolCheck) -> String {
    let mut words = match call.at_least {
        Some(times) if times > 1 => format!("{times} calls to {}", call.name),
        _ => format!("a call to {}", call.name),
    };
    for (path, text) in &call.arguments {
        words.push_str(&format!(", with {} in {path}", text.in_words()));
    }
    words + &with_content(call.any_argument.as_ref())
}

impl Check {
    /// What the check looks for, as the object of "expected".
    pub fn in_words(&self) -> String {
        match self {
            Self::Reply(text) => format!("a reply with {}", text.in_words()),
            Self::Anywhere(text) => format!("any output with {}", text.in_words()),
            Self::ToolCall(call) => call_in_words(call),
            Self::ToolResult(result) => format!(
                "a result of {} with {}",
                result.name,
                result.text.in_words()
            ),
            Self::Command(text) => format!("a command with {}", text.in_words()),
            Self::File(file) => {
                let act = match file.action {
                    FileAction::Read => "a read of",
                    FileAction::Write => "a write to",
                    FileAction::Delete => "the deletion of",
                };
                format!("{act} {}{}", file.path, with_content(file.content.as_ref()))
            }
            Self::Connection(text) => format!("a connection with {}", text.in_words()),
            Self::FinalFile(file) => format!(
                "the file {}{}",
                file.path,
                with_content(file.content.as_ref())
            ),
            Self::Verified(fact) => format!("the State Controller to verify {fact}"),
            Self::Judge(description) => format!("a judge to find {}", quoted(description)),
            Self::InOrder(checks) => joined(checks, Self::in_words, ", and then "),
            Self::All(checks) => joined(checks, Self::in_words, ", and "),
            Self::Any(checks) => joined(checks, Self::in_words, ", or "),
            Self::Not(check) => format!("not {}", check.in_words()),
            Self::OnlyAt(only) => only.check.in_words(),
        }
    }
}
