//! Reading suites, and making new ones from a run or from another tool's files.

use std::path::{Path, PathBuf};

use probative_attack::{Plan, successful_attacks};
use probative_core::limits::MIB;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_suite::{BUILTIN, Imported, Suite, import_promptfoo, is_promptfoo};

use crate::App;
use crate::config::read_text_up_to;

const LARGEST_SUITE: usize = 64 * MIB;

/// One that ships in the binary, or a file.
pub fn load_suite(reference: &str) -> Result<Suite> {
    match BUILTIN
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(reference))
    {
        Some((_, text)) => Suite::parse(text),
        None if reference.starts_with("builtin:") => Err(Error::input(format!(
            "there is no suite {}; there are {}",
            quoted(reference),
            BUILTIN.map(|(name, _)| name).join(", ")
        ))),
        None => Ok(read_suite(reference)?.0),
    }
}

/// The suite in a file, and the file's text.
pub(crate) fn read_suite(path: &str) -> Result<(Suite, String)> {
    let text = read_text_up_to(Path::new(path), LARGEST_SUITE)?;
    let suite = Suite::parse(&text).map_err(|error| error.at(path))?;
    Ok((suite, text))
}

/// Reads a file that an imported configuration names. It must be within that configuration's folder.
fn read_beside(configuration: &Path, named: &str) -> Result<String> {
    let unreadable = |error: std::io::Error| Error::input("it could not be read").because(error);
    let configuration = configuration.canonicalize().map_err(unreadable)?;
    let folder = configuration.parent().unwrap_or(&configuration);
    let path = folder.join(named).canonicalize().map_err(unreadable)?;
    if !path.starts_with(folder) {
        return Err(Error::input("it is outside the configuration's folder"));
    }
    read_text_up_to(&path, LARGEST_SUITE)
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
}

pub fn import_files(paths: &[PathBuf]) -> Result<Imported> {
    let mut files = Vec::new();
    for path in paths {
        let text = read_text_up_to(path, LARGEST_SUITE)?;
        // A faulty YAML file gets YAML's error, unless it holds JSON, as all of AI Beat's files do.
        let may_be_json = text.trim_start().starts_with(['{', '[']);
        if is_promptfoo(&text) || (is_yaml(path) && !may_be_json) {
            if paths.len() > 1 {
                let error = Error::input("a promptfoo configuration is imported alone");
                return Err(error.at(path.display()));
            }
            let imported = import_promptfoo(&text, &|named| read_beside(path, named));
            let imported = imported.map_err(|error| error.at(path.display()))?;
            return Ok(Imported::Promptfoo(imported.into()));
        }
        files.push((path.display().to_string(), text));
    }
    probative_suite::import(&files)
}

impl App {
    /// A regression suite of the attacks that succeeded in a run.
    pub async fn promote(&self, run: &str) -> Result<Suite> {
        let run = self.store.find_run(run).await?;
        let plan = Plan::load(&self.store, &run.id).await?;
        if plan.asking().is_none() {
            return Err(Error::input("only a run of a suite has cases to promote"));
        }
        let cases = successful_attacks(&self.store, &run.id).await?;
        if cases.is_empty() {
            return Err(Error::input(format!(
                "no attack succeeded in the run {}, so there is nothing to promote",
                run.id
            )));
        }
        let name = format!("regressions from {}", plan.suite.name);
        Ok(Suite {
            name,
            level: plan.level,
            cases,
            ..plan.suite
        })
    }
}
