//! The reference and the man pages, made from the commands' own help.

use std::path::Path;

use clap::{Command, CommandFactory};
use probative_core::{Error, Result};

use crate::output::print;
use crate::{Cli, Outcome};

const PROGRAM: &str = "probative";
const OPENING: &str =
    "# Reference\n\nEvery command's `--help`, written by `scripts/update_generated.sh`.\n";

/// A command's help. The global options are listed only once, in the help of the program itself.
fn own_help(command: &Command, path: &str) -> String {
    let help = command.clone().term_width(110).render_help().to_string();
    let mut paragraphs: Vec<&str> = help.split("\n\n").collect();
    if path != PROGRAM {
        paragraphs.retain(|paragraph| !paragraph.starts_with("Global options:"));
    }
    let help = paragraphs.join("\n\n");
    let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
    lines.join("\n")
}

/// A section for the command, and one for each command under it. `path` is what a user types to reach it.
fn sections(command: &Command, path: &str) -> String {
    let mut text = format!("\n## {path}\n\n```text\n{}\n```\n", own_help(command, path));
    for subcommand in command.get_subcommands() {
        let name = subcommand.get_name();
        if !subcommand.is_hide_set() && name != "help" {
            text += &sections(subcommand, &format!("{path} {name}"));
        }
    }
    text
}

fn write_man_pages(command: Command, folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(command, folder)
}

pub fn run(man_folder: Option<&Path>) -> Result<Outcome> {
    let mut command = Cli::command();
    if let Some(folder) = man_folder {
        write_man_pages(command, folder).map_err(|error| {
            Error::input(format!("{} could not be written to", folder.display())).because(error)
        })?;
    } else {
        command.build();
        print(&format!("{OPENING}{}", sections(&command, PROGRAM)))?;
    }
    Ok(Outcome::Done)
}
