//! Reads a history, and prints the number of its findings. For the benchmarks.

use std::io::Write;

use probative_history::{Input, ReadOptions, read_history};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("usage: time_reading FILE")?;
    let history = read_history(&Input::File(file.into()), &ReadOptions::default())?;
    Ok(writeln!(std::io::stdout(), "{}", history.findings.len())?)
}
