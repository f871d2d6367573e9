//! The subcommand that was typed, and its flags.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches, Id};
use probative_core::{Error, Result};

use crate::flags::ids_of;
use crate::{Cli, Global};

pub(super) fn not_for_a_server(flag: &str) -> Error {
    Error::input(format!(
        "{flag} does not work with --server, whose own configuration decides that"
    ))
}

/// The innermost subcommand.
pub(super) struct Given<'a> {
    /// Its words, such as `attack run`.
    pub name: String,
    pub matches: &'a ArgMatches,
    command: Command,
}

impl<'a> Given<'a> {
    pub fn of(mut matches: &'a ArgMatches) -> Self {
        let mut names = Vec::new();
        let mut command = Cli::command();
        while let Some((name, inner_matches)) = matches.subcommand()
            && let Some(inner) = command.find_subcommand(name)
        {
            command = inner.clone();
            matches = inner_matches;
            names.push(name);
        }
        Self {
            name: names.join(" "),
            matches,
            command,
        }
    }

    pub fn flags<T: FromArgMatches>(&self) -> Result<T> {
        T::from_arg_matches(self.matches).map_err(|error| Error::input(error.to_string()))
    }

    pub fn text(&self, id: &str) -> &str {
        self.matches
            .get_one::<String>(id)
            .map_or("", String::as_str)
    }

    /// Refuses every flag but those that the caller deals with, so that none is ever dropped in silence.
    pub fn allow_only(&self, own: &[&str], shared: &[Id]) -> Result<()> {
        let global = ids_of::<Global>();
        for argument in self.command.get_arguments() {
            let id = argument.get_id();
            let is_allowed =
                own.contains(&id.as_str()) || shared.contains(id) || global.contains(id);
            if !is_allowed
                && self.matches.value_source(id.as_str()) == Some(ValueSource::CommandLine)
            {
                return Err(not_for_a_server(&format!(
                    "--{}",
                    argument.get_long().unwrap_or_default()
                )));
            }
        }
        Ok(())
    }
}
