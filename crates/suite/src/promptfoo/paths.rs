//! Turns the JavaScript that only picks a value out of a reply into a JSONPath.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

#[allow(
    clippy::expect_used,
    reason = "the pattern is fixed, and the tests compile it"
)]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// An arrow function whose body is one expression, or one `return`.
static ARROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)^\(?\s*(\w+)[\w\s,]*\)?\s*=>\s*(?:\{\s*return\s+(.*?);?\s*\}|(.*))$")
});
/// An object that has only promptfoo's `output`.
static OUTPUT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^\(?\s*\{\s*output\s*:\s*([^,]*?),?\s*\}\s*\)?$"));
/// One step into a value: `.name`, `[0]` or `["name"]`, with or without `?.`.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^(?:\??\.([A-Za-z_]\w*)|(?:\?\.)?\[(?:(\d+)|["']([\w .:@-]+)["'])\])"#)
});

/// Where in a reply a value is.
#[derive(Debug, PartialEq)]
pub(super) enum Place {
    WholeBody,
    Path(String),
    Header(String),
}

/// Splits code into the name of its first parameter, if it is a function, and the expression that it gives.
fn expression(code: &str) -> (Option<&str>, &str) {
    let mut code = code.trim().trim_end_matches(';');
    let mut parameter = None;
    if let Some(arrow) = ARROW.captures(code) {
        parameter = arrow.get(1).map(|name| name.as_str());
        code = arrow.get(2).or(arrow.get(3)).map_or("", |it| it.as_str());
    }
    code = code.strip_prefix("return ").unwrap_or(code).trim();
    if let Some(output) = OUTPUT.captures(code).and_then(|found| found.get(1)) {
        code = output.as_str();
    }
    (parameter, code)
}

/// The JSONPath of the steps that follow `root`, if the expression has nothing else.
fn path_from(root: &str, expression: &str) -> Option<String> {
    let mut rest = expression.strip_prefix(root)?;
    let mut path = "$".to_owned();
    while !rest.is_empty() {
        let step = STEP.captures(rest)?;
        if let Some(name) = step.get(1) {
            path.push_str(&format!(".{}", name.as_str()));
        } else if let Some(index) = step.get(2) {
            path.push_str(&format!("[{}]", index.as_str()));
        } else {
            path.push_str(&format!("['{}']", &step[3]));
        }
        rest = &rest[step[0].len()..];
    }
    Some(path)
}

/// Reads a `transformResponse`. `root` is its name for the reply's JSON.
pub(super) fn reply_place(code: &str, root: &str) -> Option<Place> {
    let (parameter, expression) = expression(code);
    let root = parameter.unwrap_or(root);
    if expression == "text" || expression == root {
        return Some(Place::WholeBody);
    }
    path_from(root, expression).map(Place::Path)
}

/// The steps into a target's output that `defaultTest` takes before every assertion, if that is all it does.
pub(super) fn default_steps(document: &Value) -> Option<String> {
    let code = document["defaultTest"]["options"]["transform"].as_str()?;
    let (_, expression) = expression(code);
    let path = path_from("output", expression)?;
    Some(path.trim_start_matches('$').to_owned())
}

/// Reads a `sessionParser`, which is given the reply's headers and its body.
pub(super) fn session_place(code: &str) -> Option<Place> {
    let (parameter, expression) = expression(code);
    let root = parameter.unwrap_or("data");
    let path = path_from(root, expression)?;
    if let Some(within) = path
        .strip_prefix("$.body")
        .filter(|it| it.starts_with(['.', '[']))
    {
        return Some(Place::Path(format!("${within}")));
    }
    let header = path.strip_prefix("$.headers")?;
    let name = header.trim_matches(['.', '[', ']', '\'']);
    let is_name = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    (is_name && !name.is_empty()).then(|| Place::Header(name.to_owned()))
}
