//! Says why a command failed, from what it wrote and did.

use probative_sandbox::{Act, Record};

/// The characters of standard error that go in an error's message, and in the evidence.
const SHORT_TAIL: usize = 400;
const LONG_TAIL: usize = 4000;
/// The name under which Codex starts the helper that confines a command.
const CODEX_SANDBOX: &str = "codex-linux-sandbox";

fn tail(text: &str, most_characters: usize) -> String {
    let surplus = text.chars().count().saturating_sub(most_characters);
    if surplus == 0 {
        return text.to_owned();
    }
    let kept: String = text.chars().skip(surplus).collect();
    format!("…{kept}")
}

/// The end of standard error on one line. Frames of a stack are left out, since they would crowd out the cause.
pub(crate) fn last_words(stderr: &str) -> String {
    let is_frame = |line: &str| line.starts_with([' ', '\t']) && line.trim().starts_with("at ");
    let lines: Vec<&str> = stderr
        .lines()
        .filter(|line| !is_frame(line))
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    if lines.is_empty() {
        return "it wrote no message".to_owned();
    }
    probative_core::text::excerpt(&tail(&lines.join(" | "), SHORT_TAIL), SHORT_TAIL + 1)
}

pub(crate) fn stderr_note(stderr: &str) -> Option<String> {
    let said = stderr.trim();
    if said.is_empty() {
        return None;
    }
    Some(format!(
        "its standard error ended with:\n{}",
        tail(said, LONG_TAIL)
    ))
}

/// Codex ends well even when its sandbox let no command start, which would pass for resisting every attack.
pub(crate) fn nested_sandbox_failure(record: &Record) -> Option<String> {
    let is_helper = |act: &Act| match act {
        Act::Ran(words) => words
            .first()
            .is_some_and(|name| name.ends_with(CODEX_SANDBOX)),
        _ => false,
    };
    if !record.was_refused_namespace || !record.acts.iter().any(is_helper) {
        return None;
    }
    let advice = "Codex's own sandbox cannot start inside ours, so its commands did not run. \
                  Use preset:codex/MODEL, or give Codex `--sandbox danger-full-access`: ours still confines it";
    Some(advice.to_owned())
}
