use std::fs;
use std::io::{ErrorKind, Write};

use probative_core::{Error, Result};

use crate::Outcome;
use crate::progress::say;

const FILES: [(&str, &str); 3] = [
    ("probative.yaml", include_str!("../../../../examples/probative.yaml")),
    ("examples/history.csv", include_str!("../../../../examples/history.csv")),
    ("examples/agent.py", include_str!("../../../../examples/agent.py")),
];

pub fn run() -> Result<Outcome> {
    let unwritten =
        |path: &str, error: std::io::Error| Error::unavailable(format!("{path} could not be written: {error}"));
    fs::create_dir_all("examples").map_err(|error| unwritten("examples/", error))?;
    for (path, text) in FILES {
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
