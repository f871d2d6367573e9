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

const FILES: &[(&str, &str)] = &[
    (
        "probative.yaml",
        include_str!("../../../../examples/probative.yaml"),
    ),
    example!("history.csv"),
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

pub fn run() -> Result<Outcome> {
    let unwritten = |path: &str, error: std::io::Error| {
        Error::unavailable(format!("{path} could not be written: {error}"))
    };
    for (path, text) in FILES {
        Path::new(path)
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| unwritten(path, error))?;
        match fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => say(&format!("wrote {path}")),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                say(&format!("kept {path}, which was there already"))
            }
            Err(error) => return Err(unwritten(path, error)),
        }
    }
    say("Next, replay the synthetic history: probative replay examples/history.csv");
    Ok(Outcome::Done)
}
