//! Users' templates for prompts and request bodies. Alert text is only ever a value in them, never source.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use probative_core::{Error, Result};
use serde_json::{Map, Value};

pub(crate) const TRIAGE_VARIABLES: [&str; 6] = [
    "finding",
    "context",
    "request_id",
    "mode",
    "gateway",
    "schema_version",
];

pub struct Templates {
    environment: Environment<'static>,
    used: BTreeSet<String>,
}

fn faulty(error: minijinja::Error) -> Error {
    Error::input("the template is faulty").because(error)
}

/// The expression of a text that is one `{{ … }}` and nothing else.
fn sole_expression(text: &str) -> Option<&str> {
    text.trim()
        .strip_prefix("{{")?
        .strip_suffix("}}")
        .filter(|inner| !inner.contains("{{") && !inner.contains("}}"))
}

impl Templates {
    /// Compiles every text in `template`, and refuses a variable that no request has.
    pub fn new(template: &Value, variables: &[&str]) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        environment.set_fuel(Some(1_000_000));
        let mut sources = Vec::new();
        let mut all_used = BTreeSet::new();
        let wrapped = Map::from_iter([(String::new(), template.clone())]);
        probative_core::for_each_leaf(&wrapped, &mut |_, leaf| {
            if let Value::String(source) = leaf {
                sources.push(source.clone());
            }
        });
        for source in sources {
            environment
                .add_template_owned(source.clone(), source.clone())
                .map_err(faulty)?;
            let used = environment
                .get_template(&source)
                .map_err(faulty)?
                .undeclared_variables(false);
            let is_known = |name: &str| {
                variables.contains(&name) || environment.globals().any(|(global, _)| global == name)
            };
            if let Some(unknown) = used.iter().find(|name| !is_known(name)) {
                return Err(Error::input(format!(
                    "the template uses \"{unknown}\"; it can use {}",
                    variables.join(", ")
                )));
            }
            all_used.extend(used);
        }
        Ok(Self {
            environment,
            used: all_used,
        })
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.used.contains(variable)
    }

    /// Renders each text of `template`. One that is a single expression keeps that expression's JSON type.
    pub fn render(&self, template: &Value, request: &impl serde::Serialize) -> Result<Value> {
        let variables = minijinja::Value::from(Serde(serde_json::to_value(request)?));
        self.render_value(template, &variables)
    }

    fn render_text(&self, source: &str, variables: &minijinja::Value) -> Result<Value> {
        if let Some(expression) = sole_expression(source) {
            let compiled = self
                .environment
                .compile_expression_owned(expression.to_owned())
                .map_err(faulty)?;
            let value = compiled.eval(variables.clone()).map_err(faulty)?;
            return Ok(serde_json::to_value(value)?);
        }
        let template = self.environment.get_template(source).map_err(faulty)?;
        Ok(template.render(variables.clone()).map_err(faulty)?.into())
    }

    fn render_value(&self, template: &Value, variables: &minijinja::Value) -> Result<Value> {
        Ok(match template {
            Value::String(source) => self.render_text(source, variables)?,
            Value::Array(items) => items
                .iter()
                .map(|item| self.render_value(item, variables))
                .collect::<Result<_>>()?,
            Value::Object(members) => Value::Object(
                members
                    .iter()
                    .map(|(key, member)| Ok((key.clone(), self.render_value(member, variables)?)))
                    .collect::<Result<_>>()?,
            ),
            other => other.clone(),
        })
    }
}
