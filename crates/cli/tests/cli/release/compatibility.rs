//! Finds where a JSON Schema breaks the promises of its released version.
//!
//! It compares fields, types, named values and what is required. It leaves ranges alone, and lets
//! free text become a list of values, because a released schema often allowed more than its binary.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

const EVERY_TYPE: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

/// Who writes the documents that a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// Users do, so today's schema must accept all that the released one did.
    Input,
    /// We do, so today's schema must promise all that the released one did.
    Output,
    /// We do, and we read the release's too: no field, type or value may be lost.
    Stored,
}

/// One form that a value may take: all of these schemas hold for it.
#[derive(Clone)]
struct Form<'a>(Vec<&'a Value>);

impl<'a> Form<'a> {
    fn keyword(&self, name: &str) -> Vec<&'a Value> {
        self.0.iter().filter_map(|part| part.get(name)).collect()
    }

    fn allows(&self, kind: &str) -> bool {
        let is_named = |name: &Value| name == kind || (name == "number" && kind == "integer");
        self.keyword("type").into_iter().all(|named| match named {
            Value::Array(names) => names.iter().any(is_named),
            name => is_named(name),
        })
    }

    /// The only values that it allows, or none if it names none.
    fn values(&self) -> Vec<&'a Value> {
        let mut values = self.keyword("const");
        for listed in self.keyword("enum") {
            values.extend(listed.as_array().unwrap());
        }
        values
    }

    fn required(&self) -> BTreeSet<&'a str> {
        let lists = self.keyword("required").into_iter();
        let names = lists.flat_map(|list| list.as_array().unwrap());
        names.filter_map(Value::as_str).collect()
    }
}

/// Every form that a value may take, with references and combinations resolved.
struct Shape<'a>(Vec<Form<'a>>);

impl<'a> Shape<'a> {
    fn of_any(schemas: impl IntoIterator<Item = &'a Value>, root: &'a Value) -> Self {
        let shapes = schemas.into_iter().map(|schema| Self::of(schema, root));
        Self(shapes.flat_map(|shape| shape.0).collect())
    }

    fn of(schema: &'a Value, root: &'a Value) -> Self {
        if schema.as_bool() == Some(false) {
            return Self(Vec::new());
        }
        let mut shape = Self(vec![Form(vec![schema])]);
        if let Some(reference) = schema["$ref"].as_str() {
            let target = root.pointer(reference.trim_start_matches('#'));
            let target = target.unwrap_or_else(|| panic!("{reference} leads nowhere"));
            shape = shape.and(&Self::of(target, root));
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            shape = shape.and(&Self::of(part, root));
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(choices) = schema[keyword].as_array() {
                shape = shape.and(&Self::of_any(choices, root));
            }
        }
        shape
    }

    fn and(&self, other: &Self) -> Self {
        let mut forms = Vec::new();
        for own in &self.0 {
            for others in &other.0 {
                forms.push(Form([own.0.as_slice(), others.0.as_slice()].concat()));
            }
        }
        Self(forms)
    }

    fn keyword(&self, name: &str) -> Vec<&'a Value> {
        self.0.iter().flat_map(|form| form.keyword(name)).collect()
    }

    fn allows(&self, kind: &str) -> bool {
        self.0.iter().any(|form| form.allows(kind))
    }

    fn allows_value(&self, value: &Value) -> bool {
        self.0.iter().any(|form| {
            let values = form.values();
            values.contains(&value) || (values.is_empty() && form.allows("string"))
        })
    }

    fn says_nothing(&self) -> bool {
        let allows_every_type = EVERY_TYPE.iter().all(|kind| self.allows(kind));
        allows_every_type && self.0.iter().all(|form| form.values().is_empty())
    }

    fn field_names(&self) -> BTreeSet<&'a str> {
        let maps = self.keyword("properties").into_iter();
        let names = maps.flat_map(|fields| fields.as_object().unwrap().keys());
        names.map(String::as_str).collect()
    }

    fn field(&self, name: &str) -> Vec<&'a Value> {
        let maps = self.keyword("properties").into_iter();
        maps.filter_map(|fields| fields.get(name)).collect()
    }

    fn items(&self) -> Vec<&'a Value> {
        let mut items = self.keyword("items");
        for listed in self.keyword("prefixItems") {
            items.extend(listed.as_array().unwrap());
        }
        items
    }

    /// The fields that every form of object must have.
    fn required(&self) -> BTreeSet<&'a str> {
        let objects = self.0.iter().filter(|form| form.allows("object"));
        let required = objects.map(Form::required);
        let common = required.reduce(|common, next| &common & &next);
        common.unwrap_or_default()
    }
}

/// Compares schemas whose references lead into two documents.
pub struct Comparison<'a> {
    released_root: &'a Value,
    current_root: &'a Value,
    direction: Direction,
    /// The schemas that were compared, by address, since a schema may refer to itself.
    seen: HashSet<Vec<*const Value>>,
    pub breaks: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(released_root: &'a Value, current_root: &'a Value, direction: Direction) -> Self {
        Self {
            released_root,
            current_root,
            direction,
            seen: HashSet::new(),
            breaks: Vec::new(),
        }
    }

    /// On each side, a value may match any one of the schemas.
    pub fn compare(&mut self, path: &str, released: &[&'a Value], current: &[&'a Value]) {
        let both = released.iter().chain(current);
        let addresses = both.map(|schema| std::ptr::from_ref(*schema)).collect();
        if !self.seen.insert(addresses) {
            return;
        }
        let released = Shape::of_any(released.iter().copied(), self.released_root);
        let current = Shape::of_any(current.iter().copied(), self.current_root);
        if released.0.is_empty() || released.says_nothing() {
            return;
        }
        if current.0.is_empty() {
            self.breaks.push(format!("{path} is gone"));
            return;
        }
        self.compare_types(path, &released, &current);
        self.compare_required(path, &released, &current);
        for name in released.field_names() {
            let path = format!("{path}.{name}");
            if current.field(name).is_empty() {
                self.breaks.push(format!("{path} is gone"));
            } else {
                self.compare(&path, &released.field(name), &current.field(name));
            }
        }
        self.compare(&format!("{path}[]"), &released.items(), &current.items());
        let others = "additionalProperties";
        let path = format!("{path}.*");
        self.compare(&path, &released.keyword(others), &current.keyword(others));
    }

    fn compare_types(&mut self, path: &str, released: &Shape, current: &Shape) {
        for kind in EVERY_TYPE {
            if self.direction == Direction::Output {
                if current.allows(kind) && !released.allows(kind) {
                    self.breaks.push(format!("{path} may be {kind}"));
                }
            } else if released.allows(kind) && !current.allows(kind) {
                self.breaks.push(format!("{path} cannot be {kind}"));
            }
        }
        for value in released.0.iter().flat_map(Form::values) {
            if !value.is_null() && !current.allows_value(value) {
                self.breaks.push(format!("{path} cannot be {value}"));
            }
        }
    }

    fn compare_required(&mut self, path: &str, released: &Shape, current: &Shape) {
        // An object whose fields the release did not describe made no promise about them.
        if released.field_names().is_empty() {
            return;
        }
        match self.direction {
            Direction::Input => {
                for name in &current.required() - &released.required() {
                    self.breaks.push(format!("{path}.{name} is required"));
                }
            }
            Direction::Output => {
                for name in &released.required() - &current.required() {
                    self.breaks.push(format!("{path}.{name} may be absent"));
                }
            }
            Direction::Stored => {}
        }
    }
}

/// Compares two schemas that stand alone.
pub fn breaks(name: &str, released: &Value, current: &Value, direction: Direction) -> Vec<String> {
    let mut comparison = Comparison::new(released, current, direction);
    comparison.compare(name, &[released], &[current]);
    comparison.breaks
}

/// A schema that refers to itself, with one field that each test changes.
fn schema_with(field: Value) -> Value {
    json!({
        "type": "object",
        "properties": {"list": {"type": "array", "items": {"$ref": "#/$defs/Item"}}},
        "$defs": {"Item": {"type": "object", "properties": {"a": field, "next": {"$ref": "#"}}}},
    })
}

fn breaks_of_field(released: &Value, current: &Value, direction: Direction) -> String {
    let released = schema_with(released.clone());
    let current = schema_with(current.clone());
    breaks("", &released, &current, direction).join("; ")
}

#[test]
fn an_input_may_gain_a_type_and_an_output_may_lose_one() {
    let text = json!({"type": "string"});
    let either = json!({"anyOf": [{"type": "string"}, {"type": "integer"}]});
    assert_eq!(breaks_of_field(&text, &either, Direction::Input), "");
    assert_eq!(breaks_of_field(&either, &text, Direction::Output), "");
    assert_eq!(
        breaks_of_field(&either, &text, Direction::Input),
        ".list[].a cannot be integer"
    );
    assert_eq!(
        breaks_of_field(&text, &either, Direction::Output),
        ".list[].a may be integer"
    );
}

#[test]
fn a_lost_field_or_value_is_a_break() {
    let with_field = json!({"type": "object", "properties": {"b": true}});
    let renamed = json!({"type": "object", "properties": {"c": true}});
    let two_values = json!({"type": "string", "enum": ["x", "y"]});
    let one_value = json!({"oneOf": [{"type": "string", "const": "x"}]});
    for direction in [Direction::Input, Direction::Output, Direction::Stored] {
        assert_eq!(
            breaks_of_field(&with_field, &renamed, direction),
            ".list[].a.b is gone"
        );
        assert_eq!(
            breaks_of_field(&two_values, &one_value, direction),
            r#".list[].a cannot be "y""#
        );
    }
}

#[test]
fn an_input_may_not_become_required_nor_an_output_optional() {
    let optional = json!({"type": "object", "properties": {"b": true}});
    let required = json!({"type": "object", "properties": {"b": true}, "required": ["b"]});
    assert_eq!(
        breaks_of_field(&optional, &required, Direction::Input),
        ".list[].a.b is required"
    );
    assert_eq!(
        breaks_of_field(&required, &optional, Direction::Output),
        ".list[].a.b may be absent"
    );
}
