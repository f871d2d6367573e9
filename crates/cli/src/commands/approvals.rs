//! `probative approvals`.

use clap::{Subcommand, ValueEnum};
use jiff::Timestamp;
use probative_app::App;
use probative_core::{Disposition, Result};
use probative_triage::Action;
use probative_triage::live::{
    Approval, ApprovalStatus, Resolution, list_approvals, list_audits, resolve_approval,
};

use crate::Outcome;
use crate::flags::{ListFlags, PersonFlags};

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
        /// Only the findings that were drawn for an audit
        #[arg(long)]
        audits: bool,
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
        #[command(flatten)]
        person: PersonFlags,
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
        #[command(flatten)]
        person: PersonFlags,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Status {
    Pending,
    Accepted,
    Rejected,
    Superseded,
}

impl From<Status> for ApprovalStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Pending => Self::Pending,
            Status::Accepted => Self::Accepted,
            Status::Rejected => Self::Rejected,
            Status::Superseded => Self::Superseded,
        }
    }
}

const COLUMNS: [&str; 6] = ["ID", "FINDING", "VERDICT", "CONFIDENCE", "WHY", "ABOUT"];

fn row(approval: &Approval) -> [String; 6] {
    let Approval {
        decision, finding, ..
    } = approval;
    let confidence = match decision.confidence {
        Some(confidence) => confidence.to_string(),
        None => "none".to_owned(),
    };
    let about = finding
        .title
        .as_deref()
        .or(finding.rule_name.as_deref())
        .or(finding.rule())
        .unwrap_or_default();
    let why = if decision.held_out {
        "spot check"
    } else if decision.guard.is_some() {
        "guard"
    } else {
        "not closed"
    };
    [
        approval.id.clone(),
        finding.finding_id.clone(),
        decision.outcome().name().to_owned(),
        confidence,
        why.to_owned(),
        about.to_owned(),
    ]
}

/// What a person says of one or more approvals.
struct Review {
    status: ApprovalStatus,
    disposition: Option<Disposition>,
    note: Option<String>,
    by: String,
}

impl Review {
    /// Resolves the approvals. If one fails, the write-backs of those before it are still sent.
    async fn apply(&self, app: &App, ids: &[String]) -> Result<()> {
        let has_webhook = app.config.webhook()?.is_some();
        let resolved = self.resolve_each(app, ids, has_webhook).await;
        app.deliver_outbox().await?;
        app.tell_of_pauses().await?;
        resolved
    }

    async fn resolve_each(&self, app: &App, ids: &[String], has_webhook: bool) -> Result<()> {
        let status = self.status;
        for id in ids {
            let resolution = Resolution {
                at: Timestamp::now(),
                disposition: self.disposition,
                note: self.note.clone(),
                by: Some(self.by.clone()),
            };
            let action = resolve_approval(&app.store, id, status, resolution, has_webhook).await?;
            let result = if action == Action::Close {
                "closed"
            } else {
                "escalated"
            };
            app.progress
                .note(&format!("{} {id}: {result}", status.name()));
        }
        Ok(())
    }
}

impl Approvals {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::List {
                status,
                audits,
                limit,
                list,
            } => {
                let approvals = if audits {
                    list_audits(&app.store, status.into(), 0, limit).await?
                } else {
                    list_approvals(&app.store, status.into(), 0, limit).await?
                };
                if approvals.len() == limit as usize {
                    app.progress
                        .warn(&format!("only the oldest {limit} are listed; see --limit"));
                }
                list.print(&approvals, COLUMNS, row)?;
            }
            Self::Accept { ids, note, person } => {
                let review = Review {
                    status: ApprovalStatus::Accepted,
                    disposition: None,
                    note,
                    by: person.name(),
                };
                review.apply(app, &ids).await?;
            }
            Self::Reject {
                ids,
                disposition,
                note,
                person,
            } => {
                let review = Review {
                    status: ApprovalStatus::Rejected,
                    disposition,
                    note,
                    by: person.name(),
                };
                review.apply(app, &ids).await?;
            }
        }
        Ok(Outcome::Done)
    }
}
