//! Today's binary still offers, and still reads, all that release 0.1.0 did.
//!
//! `scripts/record_release.py` made the fixtures with that release's binary.

mod api;
mod command_line;
mod compatibility;
mod stored_runs;

use std::path::PathBuf;

use crate::support::project;

fn fixture(name: &str) -> PathBuf {
    project("tests/fixtures/release-0.1.0").join(name)
}

fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}
