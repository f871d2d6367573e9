//! The subcommands.

mod approvals;
mod attack;
mod bundle;
mod compare;
mod connectors;
mod context;
mod gateway;
mod init;
mod replay;
mod runs;
mod schema;
mod score;
mod triage;
mod verify;

use clap::{CommandFactory, Subcommand};
use probative_app::App;
use probative_core::Result;

use crate::output::write_to;
use crate::{Cli, Global, Outcome};

#[derive(Subcommand)]
pub enum Command {
    Replay(Box<replay::Replay>),
    #[command(subcommand)]
    Attack(Box<attack::Attack>),
    Verify(Box<verify::Verify>),
    Score(Box<score::Score>),
    Compare(Box<compare::Compare>),
    Triage(Box<triage::Triage>),
    #[command(subcommand)]
    Runs(runs::Runs),
    #[command(subcommand)]
    Bundle(bundle::Bundle),
    #[command(subcommand)]
    Connectors(connectors::Connectors),
    #[command(subcommand)]
    Context(context::Context),
    #[command(subcommand)]
    Approvals(approvals::Approvals),
    Gateway(gateway::Gateway),
    /// Write probative.yaml and examples/ into this folder. Nothing is overwritten
    Init,
    Schema(schema::Schema),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  probative completions bash > ~/.local/share/bash-completion/completions/probative"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

async fn with_app(global: &Global, command: impl AsyncFnOnce(&App) -> Result<Outcome>) -> Result<Outcome> {
    let app = global.open().await?;
    let outcome = command(&app).await;
    app.progress.end();
    app.store.close().await;
    outcome
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Replay(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Score(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Compare(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Triage(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Runs(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Connectors(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Context(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Approvals(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Gateway(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Bundle(command) => command.run(global).await,
            Self::Attack(command) => command.run(global).await,
            Self::Verify(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Init => init::run(),
            Self::Schema(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "probative", &mut script);
                write_to(None, &script).map(|()| Outcome::Done)
            }
        }
    }
}
