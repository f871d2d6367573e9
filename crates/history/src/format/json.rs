//! JSON Lines, a JSON list, or an object that wraps a list. Records are read one at a time in every case.

use std::cell::Cell;
use std::fmt;
use std::io::{BufRead, BufReader, Cursor, Read};

use probative_core::limits::{self, ROW_BYTES};
use probative_core::text::{fold, quoted};
use probative_core::{Error, JsonWeight, Result};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::input::{not_utf8, unreadable};
use super::meter::{Metered, Weighed};
use super::record::{Members, Place, Sink};

/// Keys under which exports keep their list of records.
const LIST_KEYS: [&str; 12] = [
    "value",
    "results",
    "hits",
    "findings",
    "alerts",
    "incidents",
    "offenses",
    "items",
    "records",
    "rows",
    "data",
    "cases",
];

/// Keys under which replies keep lists that are not their records.
const OTHER_LISTS: [&str; 8] = [
    "errors", "fields", "columns", "messages", "warnings", "metadata", "links", "request",
];

fn checked(value: Value) -> Result<Members> {
    let Value::Object(members) = value else {
        return Err(Error::input(
            "it is not a JSON object; each finding is one {…}",
        ));
    };
    for (key, member) in &members {
        limits::check_value(member).map_err(|error| error.at(quoted(key)))?;
    }
    Ok(members)
}

/// Reads up to the row limit. Returns whether the line was whole.
fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> Result<bool> {
    text.by_ref()
        .take(ROW_BYTES as u64 + 1)
        .read_until(b'\n', line)
        .map_err(unreadable)?;
    Ok(line.len() <= ROW_BYTES || line.ends_with(b"\n"))
}

fn parse_line(line: &[u8]) -> Result<Members> {
    if !JsonWeight::is_surely_light(line.len())
        && let Some(reason) = JsonWeight::of(line).refusal("the row")
    {
        return Err(Error::input(reason));
    }
    let line = std::str::from_utf8(line).map_err(|_| not_utf8())?;
    // Files that were joined carry a byte-order mark at each seam.
    let value = serde_json::from_str(line.trim_start_matches('\u{feff}').trim_end());
    match value {
        Ok(value) => checked(value),
        Err(error) => {
            // The parser saw this line alone, so its line number would mislead.
            let cause = limits::describe_json_error(&error).replace("line 1 ", "");
            Err(Error::input(cause))
        }
    }
}

pub(super) fn read_lines(mut text: impl BufRead, sink: &mut dyn Sink) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if !read_line(&mut text, &mut line)? {
            sink.record(
                Place::Line(number),
                Err(Error::input(limits::exceeded("the row", ROW_BYTES))),
            )?;
            text.skip_until(b'\n').map_err(unreadable)?;
        } else if line.is_empty() {
            break;
        } else if !line.trim_ascii().is_empty() {
            sink.record(Place::Line(number), parse_line(&line))?;
        }
    }
    Ok(())
}

/// Reads a `.json` file, which may well hold JSON Lines: a whole object on its first line, and more after it.
pub(super) fn read(mut text: impl BufRead, sink: &mut dyn Sink) -> Result<()> {
    let mut top = Vec::new();
    read_line(&mut text, &mut top)?;
    let opens_with_object =
        top.trim_ascii().starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(&top).is_ok();
    let more_follows = !text.fill_buf().map_err(unreadable)?.trim_ascii().is_empty();
    let text = Cursor::new(top).chain(text);
    if opens_with_object && more_follows {
        read_lines(text, sink)
    } else {
        read_document(text, sink)
    }
}

fn read_document(text: impl Read, sink: &mut dyn Sink) -> Result<()> {
    let used = Cell::new(0);
    let weighed = Weighed {
        inner: text,
        used: &used,
        weight: JsonWeight::default(),
    };
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Metered {
        inner: weighed,
        used: &used,
    }));
    let mut records = Records {
        sink,
        used: &used,
        count: 0,
        refusal: None,
    };
    // Several documents may follow one another, as pages of a reply do.
    while parser.end().is_err() {
        let outcome = Search(&mut records).deserialize(&mut parser);
        if let Some(refusal) = records.refusal.take() {
            return Err(refusal);
        }
        let place = Place::Item(records.count + 1);
        match outcome {
            Ok(None) => {}
            Ok(Some(single)) => records.emit(single)?,
            Err(error) if error.is_io() => return Err(Error::input(error.to_string()).at(place)),
            Err(error) if error.to_string().contains("unicode code point") => {
                return Err(not_utf8().at(place));
            }
            Err(error) => return Err(Error::input(limits::describe_json_error(&error)).at(place)),
        }
    }
    Ok(())
}

struct Records<'a> {
    sink: &'a mut dyn Sink,
    used: &'a Cell<usize>,
    count: u64,
    /// The sink's own error, which the parser's error type cannot carry.
    refusal: Option<Error>,
}

impl Records<'_> {
    fn emit(&mut self, value: Value) -> Result<()> {
        self.count += 1;
        self.used.set(0);
        self.sink.record(Place::Item(self.count), checked(value))
    }
}

/// Looks for the list of records in a value. Yields the value itself when it holds no such list.
struct Search<'a, 'b>(&'a mut Records<'b>);

impl<'de> DeserializeSeed<'de> for Search<'_, '_> {
    type Value = Option<Value>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Self::Value, E> {
            Ok(Some(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Search<'_, '_> {
    type Value = Option<Value>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut others = Vec::new();
        let before = self.0.count;
        while let Some(item) = items.next_element::<Value>()? {
            if self.0.count == before && !(item.is_object() && others.is_empty()) {
                others.push(item);
            } else if let Err(refusal) = self.0.emit(item) {
                self.0.refusal = Some(refusal);
                return Err(de::Error::custom("refused"));
            }
        }
        Ok((!others.is_empty()).then_some(Value::Array(others)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut members = Members::new();
        let before = self.0.count;
        let mut found_list = false;
        let mut known_keys = 0;
        while let Some(key) = entries.next_key::<String>()? {
            // An object that names our columns is a finding, and its lists are its own.
            let may_wrap =
                known_keys == 0 || (known_keys < 3 && LIST_KEYS.contains(&fold(&key).as_str()));
            known_keys += usize::from(self.0.sink.knows(&key));
            let may_hold_records =
                may_wrap && self.0.count == before && !OTHER_LISTS.contains(&fold(&key).as_str());
            if !may_hold_records {
                members.insert(key, entries.next_value()?);
            } else if let Some(value) = entries.next_value_seed(Search(self.0))? {
                members.insert(key, value);
            } else {
                found_list = true;
            }
        }
        let is_wrapper = self.0.count > before || (found_list && known_keys == 0);
        Ok((!is_wrapper).then_some(Value::Object(members)))
    }
}
