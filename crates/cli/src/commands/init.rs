//! `probative init`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use probative_app::examples::{CONFIGURATION, FILES};
use probative_core::{Error, Result};
use probative_server::random_hex;

use super::bundle::{keygen, write_new_private_file};
use crate::Outcome;
use crate::progress::say;

/// The files that the example configuration names as `server.signing_key_file` and `server.secret_key_file`.
const SIGNING_KEY: &str = "probative-signing.key";
const SECRET_KEY: &str = "probative-secret.key";

fn unwritten(path: &str, error: std::io::Error) -> Error {
    Error::unavailable(format!("{path} could not be written")).because(error)
}

/// Returns whether it wrote the file.
fn write_unless_present(path: &str, text: &str) -> std::io::Result<bool> {
    if let Some(folder) = Path::new(path).parent() {
        fs::create_dir_all(folder)?;
    }
    match fs::File::create_new(path) {
        Ok(mut file) => {
            file.write_all(text.as_bytes())?;
            say(&format!("wrote {path}"));
            Ok(true)
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            say(&format!("kept {path}, which was there already"));
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Makes the server's two keys, each unless it is there.
fn write_keys() -> Result<()> {
    if !Path::new(SIGNING_KEY).exists() {
        keygen(Path::new(SIGNING_KEY))?;
    }
    if !Path::new(SECRET_KEY).exists() {
        write_new_private_file(Path::new(SECRET_KEY), &random_hex::<32>()?)
            .map_err(|error| unwritten(SECRET_KEY, error))?;
        say(&format!("wrote {SECRET_KEY}, which you keep secret"));
    }
    Ok(())
}

pub fn run() -> Result<Outcome> {
    let write =
        |path, text| write_unless_present(path, text).map_err(|error| unwritten(path, error));
    // A configuration of the user's own does not name our keys.
    if write("probative.yaml", CONFIGURATION)? {
        write_keys()?;
    }
    for &(path, text) in FILES {
        write(path, text)?;
    }
    say("Next, replay the synthetic history: probative replay examples/history.csv");
    say("Or try it in a browser: probative serve");
    Ok(Outcome::Done)
}
