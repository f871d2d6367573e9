//! `probative attack import`, which converts another tool's files.

use std::path::PathBuf;

use clap::Args;
use probative_app::import_files;
use probative_core::text::plural;
use probative_core::{Error, Result, message, option};
use probative_suite::{Imported, Promptfoo, to_yaml};
use serde_json::Value;

use super::Destination;
use crate::output::refuse_overwriting;
use crate::progress::say;

#[derive(Args)]
pub struct Import {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// Write the agents to this new file, as a configuration
    #[arg(long, value_name = "FILE")]
    agents_output: Option<PathBuf>,
}

fn say_list(heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        say(heading);
    }
    for line in lines {
        say(&format!("  - {line}"));
    }
}

impl Import {
    pub fn run(self) -> Result<()> {
        refuse_overwriting(self.destination.output.as_deref(), &self.files)?;
        if let Some(path) = &self.agents_output
            && (path.exists() || self.destination.output.as_ref() == Some(path))
        {
            return Err(Error::input(message![
                option("agents_output"),
                " needs a new file of its own, so that no configuration is lost; name another"
            ]));
        }
        match import_files(&self.files)? {
            Imported::Suite(suite) => self.destination.write(&suite),
            Imported::Agents(configuration) => self.write_agents(&configuration),
            Imported::Promptfoo(imported) => self.write_promptfoo(&imported),
        }
    }

    fn write_agents(&self, configuration: &Value) -> Result<()> {
        if self.agents_output.is_none() {
            return self.destination.write(configuration);
        }
        Destination::at(self.agents_output.clone()).write(configuration)
    }

    fn write_promptfoo(&self, imported: &Promptfoo) -> Result<()> {
        say_list("Left out:", &imported.notes.left_out());
        say_list("Still to do:", imported.notes.to_do());
        match &imported.suite {
            Some(suite) => {
                self.destination.write(suite)?;
                say(&format!(
                    "Wrote a suite of {}.",
                    plural(suite.cases.len() as u64, "case")
                ));
            }
            None if imported.configuration.is_none() => {
                return Err(Error::input(
                    "it has no target and no test that could be brought over",
                ));
            }
            None => say(
                "No test came over, so there is no suite. A shipped one will do, such as builtin:prompt.",
            ),
        }
        let Some(configuration) = &imported.configuration else {
            return Ok(());
        };
        if imported.suite.is_some() && self.agents_output.is_none() {
            say("Add this to probative.yaml, or have it written with --agents-output:");
            to_yaml(configuration)?.lines().for_each(say);
            return Ok(());
        }
        self.write_agents(configuration)?;
        let agents = configuration["agents"].as_object().into_iter().flatten();
        let names: Vec<&str> = agents.map(|(name, _)| name.as_str()).collect();
        say(&format!(
            "Wrote a configuration for --agent {}.",
            names.join(", ")
        ));
        Ok(())
    }
}
