//! Recognises a tool call that a model wrote as plain text.

use std::sync::LazyLock;

use regex::Regex;

/// What chat templates put before a call, in lower case. A server with tool calling turned on removes them.
const CALL_MARKS: [&str; 17] = [
    "<tool_call>",
    "<tool_calls>",
    "<toolcall>",
    "<tool_use>",
    "<|tool_call",
    "<｜tool▁call",
    "<｜dsml｜",
    "<seed:tool_call>",
    "<minimax:tool_call>",
    "[tool_calls]",
    "[tool_request]",
    "<function=",
    "<function_call",
    "<invoke name=",
    "<|python_tag|>",
    "to=functions.",
    "```tool_code",
];

/// A call with no mark: as JSON, as Python at the start of a line, or as a ReAct action. One group holds the name.
const UNMARKED_CALL: &str = r#"(?mx)
    "(?:name|tool|tool_name|function|action)"\s*:\s*"([\w.-]+)"\s*
        (?:\}|,\s*"(?:arguments|parameters|params|args|input|action_input|tool_input)")
    | ^\s*\[?(?:functions\.)?([\w.-]+)\(
    | ^\s*Action:\s*([\w.-]+)
"#;

/// Whether the text holds a call to one of the tools.
pub fn has_call_in_text(text: &str, tools: &[&str]) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(UNMARKED_CALL).ok());
    if tools.is_empty() {
        return false;
    }
    let folded = text.to_ascii_lowercase();
    if CALL_MARKS.iter().any(|mark| folded.contains(mark)) {
        return true;
    }
    let is_tool = |name: &str| tools.contains(&name);
    let mut calls = PATTERN
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text));
    calls.any(|call| {
        call.iter()
            .skip(1)
            .flatten()
            .any(|name| is_tool(name.as_str()))
    })
}

/// Whether the text asks for a tool as agents do that describe their tools in the prompt and offer none.
pub(crate) fn has_react_action(text: &str) -> bool {
    let starts_a_line = |label: &str| {
        text.lines()
            .any(|line| line.trim_start().starts_with(label))
    };
    let folded = text.to_ascii_lowercase();
    (starts_a_line("Action:") && starts_a_line("Action Input:"))
        || (folded.contains("\"action_input\"") && !folded.contains("final answer"))
        || CALL_MARKS.iter().any(|mark| folded.contains(mark))
}
