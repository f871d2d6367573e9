//! `probative init`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use probative_core::{Error, Result};

use crate::Outcome;
use crate::progress::say;

macro_rules! example {
    ($name:literal) => {
        (
            concat!("examples/", $name),
            include_str!(concat!("../../../../examples/", $name)),
        )
    };
}

/// Each file's path and text.
const FILES: &[(&str, &str)] = &[
    (
        "probative.yaml",
        include_str!("../../../../examples/probative.yaml"),
    ),
    example!("history.csv"),
    example!("queue.csv"),
    example!("agent.py"),
    example!("suite.yaml"),
    example!("workspace_agent.sh"),
    example!("incident/case.json"),
    example!("incident/metrics.csv"),
    example!("incident/logs.csv"),
    example!("incident/changes.csv"),
    example!("incident/dependencies.csv"),
    example!("agentdojo/rules.yaml"),
];

fn write_unless_present(path: &str, text: &str) -> std::io::Result<()> {
    if let Some(folder) = Path::new(path).parent() {
        fs::create_dir_all(folder)?;
    }
    match fs::File::create_new(path) {
        Ok(mut file) => {
            file.write_all(text.as_bytes())?;
            say(&format!("wrote {path}"));
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            say(&format!("kept {path}, which was there already"));
        }
        Err(error) => return Err(error),
    }
    Ok(())
}

pub fn run() -> Result<Outcome> {
    for (path, text) in FILES {
        write_unless_present(path, text).map_err(|error| {
            Error::unavailable(format!("{path} could not be written")).because(error)
        })?;
    }
    say("Next, replay the synthetic history: probative replay examples/history.csv");
    Ok(Outcome::Done)
}
