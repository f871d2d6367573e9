//! The reference and the man pages, made from the commands' own help.

use std::path::Path;

use clap::{Command, CommandFactory};
use probative_core::{Error, Result};

use crate::output::print;
use crate::{Cli, Outcome};

fn sections(command: &mut Command, path: &str) -> String {
    let help = command.clone().term_width(110).render_help().to_string();
    // The global options are listed once, at the top.
    let parts: Vec<&str> = help.split("\n\n").collect();
    let own = parts
        .iter()
        .filter(|part| !path.contains(' ') || !part.starts_with("Global options:"))
        .copied()
        .collect::<Vec<_>>()
        .join("\n\n");
    let lines: Vec<&str> = own.lines().map(str::trim_end).collect();
    let inner = command
        .get_subcommands_mut()
        .filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
    let inner: String = inner
        .map(|inner| sections(inner, &format!("{path} {}", inner.get_name())))
        .collect();
    format!("\n## {path}\n\n```text\n{}\n```\n{inner}", lines.join("\n"))
}

pub fn run(man_folder: Option<&Path>) -> Result<Outcome> {
    let mut command = Cli::command();
    match man_folder {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .map_err(|error| {
                Error::input(format!(
                    "{} could not be written to: {error}",
                    folder.display()
                ))
            })?,
        None => {
            command.build();
            print(&format!(
                "# Reference\n\nEvery command's `--help`, written by `scripts/update_generated.sh`.\n{}",
                sections(&mut command, "probative")
            ))?;
        }
    }
    Ok(Outcome::Done)
}
