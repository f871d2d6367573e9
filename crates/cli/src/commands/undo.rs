//! `probative live undo`.

use clap::{ArgGroup, Args};
use jiff::Timestamp;
use probative_app::{App, UndoRequest, Undone};
use probative_core::text::{plural, printable};
use probative_core::{Error, Result};

use super::time;
use crate::Outcome;
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative live undo --connector-id xdr --finding da637551
  probative live undo --connector-id xdr --rule 'Port scan' --since 2026-03-01 --dry-run

Run `probative live pause` first, if a watch would go on closing others like them.";

/// Reopen the alerts that a watch closed and that meet all that is given
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("which").required(true).multiple(true)))]
pub struct Undo {
    /// The connector's name in the configuration
    #[arg(long, value_name = "NAME")]
    connector_id: String,
    /// An alert's id
    #[arg(long, value_name = "ID", group = "which")]
    finding: Vec<String>,
    /// Their rule, as `live decisions` gives it
    #[arg(long, group = "which")]
    rule: Option<String>,
    /// Their organization
    #[arg(long, value_name = "NAME", group = "which")]
    organization: Option<String>,
    /// Closed at or after this time
    #[arg(long, value_name = "TIME", value_parser = time, group = "which")]
    since: Option<Timestamp>,
    /// Closed before this time
    #[arg(long, value_name = "TIME", value_parser = time, group = "which")]
    until: Option<Timestamp>,
    /// List them, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Undo {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let request = UndoRequest {
            connector: self.connector_id,
            findings: self.finding,
            rule: self.rule,
            organization: self.organization,
            since: self.since,
            until: self.until,
            dry_run: self.dry_run,
        };
        let mut named = 0;
        let mut failed = 0;
        let report = |id: &str, undone: Undone| {
            named += 1;
            let words = match undone {
                Undone::Reopened => "reopened".to_owned(),
                Undone::WouldBeReopened => "would be reopened".to_owned(),
                Undone::LeftAsItIs => "left as it is, since a person has changed it".to_owned(),
                Undone::Failed(reason) => {
                    failed += 1;
                    format!("not reopened: {reason}")
                }
            };
            print(&(printable(&format!("{id}: {words}")) + "\n"))
        };
        app.undo(&request, report).await?;
        if named == 0 {
            return Err(Error::input(
                "the watch has no such closure; `probative live decisions --only closed` shows them",
            ));
        }
        if failed > 0 {
            return Err(Error::unavailable(format!(
                "{} could not be reopened",
                plural(failed, "alert")
            )));
        }
        Ok(Outcome::Done)
    }
}
