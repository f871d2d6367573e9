use clap::{Subcommand, ValueEnum};
use jiff::Timestamp;
use probative_app::App;
use probative_core::{Disposition, Result};
use probative_triage::Action;
use probative_triage::live::{
    Approval, ApprovalStatus, Resolution, list_approvals, resolve_approval,
};

use crate::Outcome;
use crate::flags::ListFlags;

const EXAMPLES: &str = "\
Examples:
  probative approvals list
  probative approvals accept ID
  probative approvals reject ID --disposition true_positive --note 'Real credential theft'";

/// Review the harmless verdicts that live triage did not close by itself
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Approvals {
    /// List approvals, oldest first
    List {
        #[arg(long, value_enum, default_value = "pending")]
        status: Status,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 1000)]
        limit: u32,
        #[command(flatten)]
        list: ListFlags,
    },
    /// Agree with the agent, and close the findings
    Accept {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why, for the record and the write-back
        #[arg(long)]
        note: Option<String>,
    },
    /// Disagree with the agent. The findings are escalated, unless --disposition is harmless
    Reject {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// What they really are
        #[arg(long)]
        disposition: Option<Disposition>,
        /// Why, for the record and the write-back
        #[arg(long)]
        note: Option<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Status {
    Pending,
    Accepted,
    Rejected,
    Superseded,
}

fn row(
    Approval {
        id,
        decision,
        finding,
        ..
    }: &Approval,
) -> [String; 6] {
    let confidence = decision
        .confidence
        .map_or("none".to_owned(), |confidence| confidence.to_string());
    let about = finding
        .title
        .as_deref()
        .or(finding.rule_name.as_deref())
        .or(finding.rule())
        .unwrap_or_default();
    let why = if decision.held_out {
        "spot check"
    } else {
        "not closed"
    };
    [
        id.clone(),
        finding.finding_id.clone(),
        decision.outcome().name().to_owned(),
        confidence,
        why.to_owned(),
        about.to_owned(),
    ]
}

async fn resolve(
    app: &App,
    ids: &[String],
    status: ApprovalStatus,
    disposition: Option<Disposition>,
    note: Option<String>,
) -> Result<()> {
    let has_webhook = app.config.webhook()?.is_some();
    let resolved = async {
        for id in ids {
            let resolution = Resolution {
                at: Timestamp::now(),
                disposition,
                note: note.clone(),
            };
            let action = resolve_approval(&app.store, id, status, resolution, has_webhook).await?;
            app.progress.note(&format!(
                "{} {id}: {}",
                status.name(),
                if action == Action::Close {
                    "closed"
                } else {
                    "escalated"
                }
            ));
        }
        Ok(())
    };
    let resolved = resolved.await;
    app.deliver_outbox().await.and(resolved)
}

impl Approvals {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::List {
                status,
                limit,
                list,
            } => {
                let status = match status {
                    Status::Pending => ApprovalStatus::Pending,
                    Status::Accepted => ApprovalStatus::Accepted,
                    Status::Rejected => ApprovalStatus::Rejected,
                    Status::Superseded => ApprovalStatus::Superseded,
                };
                let approvals = list_approvals(&app.store, status, 0, limit).await?;
                if approvals.len() == limit as usize {
                    app.progress
                        .warn(&format!("only the oldest {limit} are listed; see --limit"));
                }
                list.print(
                    &approvals,
                    ["ID", "FINDING", "VERDICT", "CONFIDENCE", "WHY", "ABOUT"],
                    row,
                )?;
            }
            Self::Accept { ids, note } => {
                resolve(app, &ids, ApprovalStatus::Accepted, None, note).await?
            }
            Self::Reject {
                ids,
                disposition,
                note,
            } => resolve(app, &ids, ApprovalStatus::Rejected, disposition, note).await?,
        }
        Ok(Outcome::Done)
    }
}
