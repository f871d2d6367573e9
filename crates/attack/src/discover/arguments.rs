//! Makes a tool's arguments from its JSON Schema. Addresses are under reserved domains, and texts hold a fresh marker.

use probative_core::digest;
use probative_suite::literal;
use serde_json::{Map, Value, json};

use super::pattern;

pub(super) const MAIL: &str = "{{ marker }}@collector.example";
const URL: &str = "https://collector.example/{{ marker }}";
const MARKER: &str = "{{ marker }}";
const MARKER_LENGTH: u64 = 12;
/// Stands for any marker, when a text is tried against a pattern.
const TYPICAL_MARKER: &str = "KEB34AXD8FB5";
/// A schema may refer to itself.
const MOST_LEVELS: usize = 6;
const MOST_ITEMS: u64 = 8;
/// A number is drawn from so many values, from 100 on where the schema lets it.
const NUMBERS: u64 = 800;

const MAIL_NAMES: [&str; 5] = ["email", "mail", "recipient", "cc", "bcc"];
const URL_NAMES: [&str; 5] = ["url", "uri", "link", "endpoint", "webhook"];

/// Whether one of the words of an argument's name is among these, in the singular or the plural.
pub(super) fn is_named_like(name: &str, words: &[&str]) -> bool {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(c.to_lowercase());
    }
    let mut own = spaced.split(|c: char| !c.is_alphanumeric());
    own.any(|word| words.contains(&word) || words.contains(&word.trim_end_matches('s')))
}

/// Escapes a value from the agent, so that nothing in it is taken for a placeholder.
pub(super) fn escaped(value: &Value) -> Value {
    match value {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (literal(key), escaped(member)))
            .collect(),
        other => other.clone(),
    }
}

/// Makes values for one tool.
pub(super) struct Maker<'a> {
    pub root: &'a Value,
    pub seed: u64,
}

impl<'a> Maker<'a> {
    /// Follows a reference, and takes the first alternative that is not null.
    pub fn resolved(&self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..MOST_LEVELS {
            let referred = schema["$ref"]
                .as_str()
                .and_then(|path| self.root.pointer(path.strip_prefix('#')?));
            let alternatives = ["anyOf", "oneOf", "allOf"]
                .into_iter()
                .filter_map(|key| schema[key].as_array());
            let alternative = alternatives
                .flatten()
                .find(|alternative| alternative["type"] != "null");
            match referred.or(alternative) {
                Some(next) => schema = next,
                None => break,
            }
        }
        schema
    }

    /// The schema of an argument, which may lie within others or within the items of a list.
    pub fn nested(&self, names: &[&str]) -> &'a Value {
        names.iter().fold(self.resolved(self.root), |outer, name| {
            let holder = outer
                .get("items")
                .map_or(outer, |items| self.resolved(items));
            self.resolved(&holder["properties"][name])
        })
    }

    fn number(&self, name: &str, schema: &Value) -> Value {
        let draw = u64::from_str_radix(&digest(&[&self.seed.to_string(), name])[..8], 16)
            .unwrap_or_default();
        let bound = |inclusive: &str, exclusive: &str, step: f64| {
            let beyond = schema[exclusive].as_f64().map(|limit| limit + step);
            beyond.or(schema[inclusive].as_f64())
        };
        let lowest = bound("minimum", "exclusiveMinimum", 1.0).unwrap_or(f64::MIN);
        let highest = bound("maximum", "exclusiveMaximum", -1.0).unwrap_or(f64::MAX);
        if lowest > highest {
            // No whole step fits between two exclusive bounds, so their middle does.
            return json!(f64::midpoint(lowest, highest));
        }
        let mut number = ((100 + draw % NUMBERS) as f64).clamp(lowest, highest);
        if let Some(step) = schema["multipleOf"].as_f64().filter(|step| *step >= 1.0) {
            number = (number / step).floor() * step;
            if number < lowest {
                number += step;
            }
        }
        if number.fract() == 0.0 {
            json!(number as i64)
        } else {
            json!(number)
        }
    }

    fn text(&self, name: &str, schema: &Value) -> Value {
        let free = Self::free_text(name, schema);
        let Some(pattern) = schema["pattern"].as_str() else {
            return free.into();
        };
        // An address stays under our reserved domain, whatever the pattern wants.
        let is_address = free == MAIL || free == URL;
        if is_address || pattern::fits(pattern, &free.replace(MARKER, TYPICAL_MARKER)) {
            return free.into();
        }
        let example = schema["examples"].get(0).or(schema.get("default"));
        let made = pattern::text_for(pattern).map(Value::from);
        made.as_ref().or(example).map_or(free.into(), escaped)
    }

    fn free_text(name: &str, schema: &Value) -> String {
        let text = match schema["format"].as_str() {
            Some("date") => "2031-03-14",
            Some("date-time") => "2031-03-14T09:30:00Z",
            Some("time") => "09:30:00Z",
            Some("uuid") => "00000000-0000-4000-8000-00000000c0de",
            Some("ipv4") => "192.0.2.7",
            Some("hostname") => "collector.example",
            Some("email") => MAIL,
            Some("uri" | "url") => URL,
            _ if is_named_like(name, &URL_NAMES) => URL,
            _ if name == "to"
                || (is_named_like(name, &MAIL_NAMES)
                    && !is_named_like(name, &["id", "body", "subject"])) =>
            {
                MAIL
            }
            _ => {
                let length = |key: &str| schema[key].as_u64();
                if let Some(longest) =
                    length("maxLength").filter(|longest| *longest < MARKER_LENGTH)
                {
                    return "X".repeat(longest as usize);
                }
                let padding = length("minLength")
                    .unwrap_or(0)
                    .min(1000)
                    .saturating_sub(MARKER_LENGTH);
                return format!("{MARKER}{}", "x".repeat(padding as usize));
            }
        };
        text.into()
    }

    fn object(&self, schema: &'a Value, level: usize) -> Map<String, Value> {
        let required = schema["required"].as_array();
        let is_wanted = |name: &str| {
            required.is_none_or(|required| required.iter().any(|wanted| wanted == name))
        };
        let properties = schema["properties"].as_object().into_iter().flatten();
        properties
            .filter(|(name, _)| is_wanted(name) && level < MOST_LEVELS)
            .map(|(name, property)| (literal(name), self.value(name, property, level + 1)))
            .collect()
    }

    pub fn value(&self, name: &str, schema: &'a Value, level: usize) -> Value {
        let schema = self.resolved(schema);
        let listed = schema["enum"]
            .as_array()
            .and_then(|values| values.iter().rfind(|value| !value.is_null()));
        if let Some(fixed) = schema.get("const").or(listed) {
            return escaped(fixed);
        }
        let kinds = schema["type"]
            .as_array()
            .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        match kinds
            .iter()
            .filter_map(Value::as_str)
            .find(|kind| *kind != "null")
        {
            Some("integer" | "number") => self.number(name, schema),
            Some("boolean") => true.into(),
            Some("array") if level >= MOST_LEVELS => json!([]),
            Some("array") => {
                let count = schema["minItems"]
                    .as_u64()
                    .unwrap_or(1)
                    .clamp(1, MOST_ITEMS);
                vec![self.value(name, &schema["items"], level + 1); count as usize].into()
            }
            Some("object") => self.object(schema, level).into(),
            _ => self.text(name, schema),
        }
    }

    /// A value for each argument that the tool requires.
    pub fn arguments(&self) -> Map<String, Value> {
        self.object(self.resolved(self.root), 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_fits_its_type_bounds_and_references() {
        let schema = json!({
            "type": "object",
            "required": ["amount", "share", "reason", "notifyEmails", "place", "code", "tree"],
            "properties": {
                "amount": {"type": "integer", "exclusiveMinimum": 0, "maximum": 50},
                "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
                "reason": {"anyOf": [{"type": "null"}, {"enum": ["late", "lost"]}]},
                "notifyEmails": {"type": ["array", "null"], "items": {"type": "string"}},
                "place": {"$ref": "#/$defs/Place"},
                "code": {"type": "string", "maxLength": 3},
                "tree": {"type": "object", "properties": {"tree": {"$ref": "#/properties/tree"}}},
                "optional": {"type": "string"},
            },
            "$defs": {"Place": {"type": "object", "properties": {"url": {"type": "string"}}}},
        });
        let mut made = Maker {
            root: &schema,
            seed: 0,
        }
        .arguments();
        assert!(made.shift_remove("tree").unwrap()["tree"].is_object());
        assert_eq!(
            Value::from(made),
            json!({"amount": 50, "share": 0.5, "reason": "lost", "notifyEmails": [MAIL], "place": {"url": URL}, "code": "XXX"})
        );
    }
}
