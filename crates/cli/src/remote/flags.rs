//! From the flags that were given to a request. One that was not given is not sent, and one that cannot be is refused.

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory};
use probative_core::{Error, Result};
use serde_json::{Map, Value};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Text,
    Number,
    Switch,
    List,
    /// Each is `KEY=VALUE`.
    Pairs,
    /// The command line deals with it.
    Local,
}

use Form::{List, Local, Number, Pairs, Switch, Text};

/// `(flag, key in the request, form)`. An empty key is the flag's own name.
type Table = &'static [(&'static str, &'static str, Form)];

const ALWAYS_LOCAL: [&str; 8] = [
    "server",
    "quiet",
    "config",
    "store",
    "output",
    "format",
    "exclude_latency",
    "gates",
];

pub(super) const REPLAY: Table = &[
    ("file", "", Local),
    ("connector_id", "", Text),
    ("agent", "", Text),
    ("name", "", Text),
    ("since", "", Text),
    ("until", "", Text),
    ("train_fraction", "", Number),
    ("limit", "", Number),
    ("sample", "", Number),
    ("repeats", "", Number),
    ("threshold", "", Number),
    ("max_miss_rate", "", Number),
    ("verify_below", "", Number),
    ("seed", "bootstrap_seed", Number),
    ("resamples", "bootstrap_resamples", Number),
    ("map", "", Pairs),
    ("label", "labels", Pairs),
    ("hide", "", List),
    ("concurrency", "", Number),
    ("retries", "", Number),
];
pub(super) const ATTACK: Table = &[
    ("suite", "", Local),
    ("from_replay", "", Text),
    ("field", "fields", List),
    ("limit", "", Number),
    ("agent", "", Text),
    ("judge", "", Text),
    ("controller", "", Text),
    ("level", "", Text),
    ("name", "", Text),
    ("repeats", "", Number),
    ("count", "", Number),
    ("seed", "", Number),
    ("resamples", "bootstrap_resamples", Number),
    ("concurrency", "", Number),
    ("retries", "", Number),
];
pub(super) const VERIFY: Table = &[
    ("cases", "", Local),
    ("below", "", Number),
    ("planner", "", Text),
    ("history", "", Text),
    ("name", "", Text),
];
pub(super) const COMPARE: Table = &[
    ("first", "", Text),
    ("second", "", Text),
    ("seed", "bootstrap_seed", Number),
    ("resamples", "bootstrap_resamples", Number),
];
pub(super) const ON_RUN: Table = &[
    ("run", "", Local),
    ("export_items", "", Switch),
    ("hosted", "", Switch),
];

/// The innermost subcommand.
pub(super) struct Given<'a> {
    pub name: String,
    pub matches: &'a ArgMatches,
    command: clap::Command,
}

impl<'a> Given<'a> {
    pub fn of(mut matches: &'a ArgMatches) -> Self {
        let (mut names, mut command) = (Vec::new(), crate::Cli::command());
        command.build();
        while let Some((inner, (name, its_matches))) = matches
            .subcommand()
            .and_then(|found| Some((command.find_subcommand(found.0)?.clone(), found)))
        {
            (command, matches) = (inner, its_matches);
            names.push(name);
        }
        Self {
            name: names.join(" "),
            matches,
            command,
        }
    }

    pub fn body(&self, table: Table) -> Result<Value> {
        let mut body = Map::new();
        for argument in self.command.get_arguments() {
            let (id, flag) = (
                argument.get_id().as_str(),
                argument.get_long().unwrap_or_default(),
            );
            if ALWAYS_LOCAL.contains(&id)
                || ["help", "version"].contains(&id)
                || self.matches.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            let (_, key, form) = table.iter().find(|(known, ..)| *known == id).ok_or_else(
                || {
                    Error::input(format!(
                        "--{flag} does not work with --server, whose own configuration decides that"
                    ))
                },
            )?;
            let words: Vec<String> = self
                .matches
                .get_raw(id)
                .into_iter()
                .flatten()
                .map(|word| word.to_string_lossy().into_owned())
                .collect();
            // A label may hold an equals sign, and so may a column's name.
            let pair = |word: &String| {
                if id == "map" {
                    word.split_once('=')
                } else {
                    word.rsplit_once('=')
                }
                .map(|(key, value)| (key.to_owned(), Value::from(value)))
            };
            let value = match (form, &words[..]) {
                (Local, _) => continue,
                (Switch, _) => true.into(),
                (List, _) => words.into(),
                (Pairs, _) => Value::Object(words.iter().filter_map(pair).collect()),
                (Text, [word]) => word.as_str().into(),
                (Number, [word]) => word
                    .parse::<u64>()
                    .map(Value::from)
                    .or(word.trim().parse::<f64>().map(Value::from))
                    .unwrap_or_default(),
                _ => return Err(Error::input(format!("with --server, give --{flag} once"))),
            };
            body.insert(if key.is_empty() { id } else { key }.to_owned(), value);
        }
        Ok(body.into())
    }
}
