//! Fills promptfoo's templates. They are Nunjucks, whose plain forms are also Jinja's.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};

use super::Vars;

const FUEL: u64 = 1_000_000;

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    if let Ok(syntax) = SyntaxConfig::builder().keep_trailing_newline(true).build() {
        environment.set_syntax(syntax);
    }
    environment.set_fuel(Some(FUEL));
    environment.add_filter("dump", |value: minijinja::Value| {
        serde_json::to_string(&value).unwrap_or_default()
    });
    environment
}

/// The names of the variables that a template uses.
pub(super) fn variables(template: &str) -> BTreeSet<String> {
    let environment = environment();
    let compiled = environment.template_from_str(template);
    let names = compiled.map(|compiled| compiled.undeclared_variables(false));
    names.into_iter().flatten().collect()
}

/// An error ends a sentence that starts with what the template is, such as "a prompt that".
pub(super) fn fill(template: &str, vars: &Vars) -> Result<String, String> {
    let used = variables(template);
    if used.contains("env") {
        return Err("reads the environment".to_owned());
    }
    if used.contains("_conversation") {
        return Err("reads the earlier tests' replies".to_owned());
    }
    let values = minijinja::Value::from(Serde(vars.clone()));
    let filled = environment().render_str(template, values);
    filled.map_err(|error| format!("cannot be filled ({})", error.kind()))
}

/// Splits a text that holds `{{ env.NAME }}` into what stands before it, the name, and what stands after.
pub(super) fn environment_variable(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("{{")?;
    let (expression, after) = rest.split_once("}}")?;
    let name = expression.trim().strip_prefix("env.")?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !after.contains("{{")).then_some((before, name, after))
}

/// The name, if the text is `{{ env.NAME }}` and nothing else.
pub(super) fn sole_environment_variable(text: &str) -> Option<&str> {
    match environment_variable(text.trim())? {
        ("", name, "") => Some(name),
        _ => None,
    }
}
