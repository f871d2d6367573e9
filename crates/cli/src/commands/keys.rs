//! `probative keys`.

use std::time::Duration;

use clap::Subcommand;
use probative_app::App;
use probative_core::Result;
use probative_server::{Scope, create_key, revoke_key};
use probative_store::KeyRow;

use crate::Outcome;
use crate::flags::{ListFlags, duration};
use crate::output::print;

const EXAMPLES: &str = "\
Examples:
  probative keys create --tenant acme --scope reports:read --scope connectors:write --expires-in 90d
  probative keys list
  probative keys revoke 3f9a01c2b7d4

Scopes: reports:read; connectors:write starts, cancels and deletes runs; triage:write decides live findings and edits
context and approvals; admin registers connectors and agents, manages keys and reads the audit log; metrics:read.";

/// Make, list and revoke the server's keys
#[derive(Subcommand)]
#[command(after_help = EXAMPLES)]
pub enum Keys {
    /// Print a new key, once. A tenant that is new is created
    #[command(after_help = EXAMPLES)]
    Create {
        /// The tenant whose data the key reaches
        #[arg(long, value_name = "NAME")]
        tenant: String,
        /// What it may do. No scope includes another
        #[arg(long, required = true, num_args = 1.., value_delimiter = ',')]
        scope: Vec<Scope>,
        /// Such as 90d or 12h [default: never]
        #[arg(long, value_name = "LENGTH", value_parser = duration)]
        expires_in: Option<Duration>,
        /// A note of whose it is
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
    },
    /// List the keys, without their secrets
    List {
        /// Only this tenant's
        #[arg(long, value_name = "NAME")]
        tenant: Option<String>,
        #[command(flatten)]
        list: ListFlags,
    },
    /// Make a key stop working at once
    Revoke { id: String },
}

const COLUMNS: [&str; 5] = ["ID", "TENANT", "SCOPES", "EXPIRES", "LABEL"];

fn row(key: &KeyRow) -> [String; 5] {
    let expires = if key.revoked_at.is_some() {
        "revoked".to_owned()
    } else if let Some(end) = key.expires_at {
        format!("{end:.0}")
    } else {
        "never".to_owned()
    };
    [
        key.id.clone(),
        key.tenant.clone(),
        key.scopes.join(" "),
        expires,
        key.label.clone().unwrap_or_default(),
    ]
}

impl Keys {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        match self {
            Self::Create {
                tenant,
                scope,
                expires_in,
                label,
            } => {
                let (key, kept) =
                    create_key(&app.store, &tenant, &scope, label, expires_in).await?;
                app.progress.note(&format!(
                    "the key {} of {tenant}; it is not shown again",
                    kept.id
                ));
                print(&format!("{key}\n"))?;
            }
            Self::List { tenant, list } => {
                let mut keys = Vec::new();
                for name in app.store.tenants().await? {
                    if tenant.as_ref().is_none_or(|only| *only == name) {
                        keys.extend(app.store.for_tenant(&name).keys().await?);
                    }
                }
                list.print(&keys, COLUMNS, row)?;
            }
            Self::Revoke { id } => revoke_key(&app.store, &id).await?,
        }
        Ok(Outcome::Done)
    }
}
