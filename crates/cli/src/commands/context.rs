//! `probative context`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Subcommand;
use jiff::Timestamp;
use probative_app::{App, parse_condition};
use probative_core::text::{count, quoted};
use probative_core::{Error, Result, Verdict};
use probative_triage::{Entry, StoredEntry};

use super::time;
use crate::Outcome;
use crate::flags::{FileFlags, ListFlags, PersonFlags};
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative context add 'The scanner at 10.0.0.5 runs on Mondays' --since 2025-06-01
  probative context add 'Our own scanner' --when host='scanner-*' --verdict benign_true_positive
  probative context import context.csv

A replay is given only what held at its cut.";

/// Manage what agents are told about your organization: statements and business rules
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Context {
    /// Add a statement, or with --when and --verdict a rule that decides without the agent. Prints its id
    Add {
        text: String,
        /// The time from which it held [default: now]
        #[arg(long, value_name = "TIME", visible_alias = "valid-from", value_parser = time)]
        since: Option<Timestamp>,
        /// The only organization that it is about
        #[arg(long, value_name = "NAME")]
        organization: Option<String>,
        /// A condition that must hold; * stands for any text
        #[arg(long, value_name = "FIELD=VALUE", value_parser = parse_condition, requires = "verdict")]
        when: Vec<(String, String)>,
        /// The verdict on findings that meet the conditions; needs_review sends them to a person
        #[arg(long, requires = "when")]
        verdict: Option<Verdict>,
        #[command(flatten)]
        person: PersonFlags,
    },
    /// Add every row of a file with the column text, and optionally valid_from, organization, when and verdict
    Import {
        file: PathBuf,
        #[command(flatten)]
        person: PersonFlags,
        #[command(flatten)]
        read: FileFlags,
    },
    /// List the statements and rules
    List {
        /// Those that were removed too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        list: ListFlags,
    },
    /// End an entry now. A replay with an earlier cut is still given it
    Remove {
        id: String,
        /// Delete it, as if it had never held
        #[arg(long)]
        erase: bool,
        #[command(flatten)]
        person: PersonFlags,
    },
}

const COLUMNS: [&str; 6] = ["ID", "FROM", "UNTIL", "ORGANIZATION", "RULE", "TEXT"];

fn time_cell(time: Option<Timestamp>) -> String {
    time.map(|time| format!("{time:.0}")).unwrap_or_default()
}

fn rule_cell(entry: &Entry) -> String {
    let Some(verdict) = entry.verdict else {
        return String::new();
    };
    let conditions: Vec<String> = entry
        .when
        .iter()
        .map(|(field, value)| format!("{field}={value}"))
        .collect();
    format!("{} if {}", verdict.name(), conditions.join(" and "))
}

fn row(stored: &StoredEntry) -> [String; 6] {
    let entry = &stored.entry;
    [
        stored.id.clone(),
        time_cell(entry.valid_from),
        time_cell(stored.removed_at),
        entry.organization.clone().unwrap_or_default(),
        rule_cell(entry),
        entry.text.clone(),
    ]
}

fn conditions_by_field(when: Vec<(String, String)>) -> Result<BTreeMap<String, String>> {
    let mut conditions = BTreeMap::new();
    for (field, value) in when {
        if conditions.insert(field, value).is_some() {
            return Err(Error::input(
                "--when names one field twice; add a rule for each value",
            ));
        }
    }
    Ok(conditions)
}

async fn remove(app: &App, id: &str, erase: bool, by: &str) -> Result<()> {
    let ended_at = if erase { None } else { Some(Timestamp::now()) };
    if !app.store.remove_context(id, ended_at, by).await? {
        return Err(Error::input(format!(
            "there is no entry {} to remove; `probative context list` shows them",
            quoted(id)
        )));
    }
    Ok(())
}

impl Context {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::Add {
                text,
                since,
                organization,
                when,
                verdict,
                person,
            } => {
                let entry = Entry {
                    text,
                    valid_from: Some(since.unwrap_or_else(Timestamp::now)),
                    organization,
                    when: conditions_by_field(when)?,
                    verdict,
                };
                let id = entry.add(&app.store, &person.name()).await?;
                print(&format!("{id}\n"))?;
            }
            Self::Import { file, person, read } => {
                let ids = app
                    .import_context(&file.into(), &read.options(), &person.name())
                    .await?;
                app.progress
                    .note(&format!("imported {}", count(ids.len() as u64)));
                print(&(ids.join("\n") + "\n"))?;
            }
            Self::List { all, list } => {
                let (mut entries, unread) = StoredEntry::all(&app.store).await?;
                for message in &unread {
                    app.progress.warn(message);
                }
                entries.retain(|entry| all || entry.removed_at.is_none());
                list.print(&entries, COLUMNS, row)?;
            }
            Self::Remove { id, erase, person } => remove(app, &id, erase, &person.name()).await?,
        }
        Ok(Outcome::Done)
    }
}
