//! The subcommands.

mod approvals;
pub mod attack;
mod backtest;
mod bundle;
mod compare;
mod connectors;
mod context;
mod doctor;
mod feedback;
mod gateway;
mod init;
mod inspect;
mod keys;
mod live;
mod manual;
pub mod replay;
mod runs;
mod schema;
mod score;
mod serve;
mod store;
mod triage;
mod undo;
pub mod verify;
mod watch;

use clap::{CommandFactory, Subcommand};
use jiff::Timestamp;
use probative_app::App;
use probative_core::{Error, Result};
use probative_history::{TimeOptions, parse_time};

use crate::logging::LogFormat;
use crate::output::write_to;
use crate::{Cli, Global, Outcome};

const MCP_HELP: &str = "\
Without PROBATIVE_API_KEY it reads the default tenant, and starts nothing.

Example:
  probative mcp --store store.db";
const WORKER_HELP: &str = "\
It needs the agents' keys in its environment.

Example:
  probative worker --temporal 127.0.0.1:7233 --store postgres://probative@db/probative";
const COMPLETIONS_HELP: &str = "\
Example:
  probative completions bash > ~/.local/share/bash-completion/completions/probative";

#[derive(Subcommand)]
pub enum Command {
    Replay(Box<replay::Replay>),
    #[command(subcommand)]
    Attack(Box<attack::Attack>),
    Verify(Box<verify::Verify>),
    Inspect(Box<inspect::Inspect>),
    Score(Box<score::Score>),
    Compare(Box<compare::Compare>),
    Backtest(Box<backtest::Backtest>),
    Triage(Box<triage::Triage>),
    Watch(Box<watch::Watch>),
    Feedback(Box<feedback::Feedback>),
    #[command(subcommand)]
    Live(Box<live::Live>),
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
    Serve(serve::Serve),
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Offer runs and reports as MCP tools, on standard input and output
    #[command(after_help = MCP_HELP)]
    Mcp,
    /// Work on the runs that are started with --temporal
    #[command(after_help = WORKER_HELP)]
    Worker {
        /// The shards that it works on at once, each with its run's --concurrency
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
        shards: u16,
    },
    #[command(subcommand)]
    Store(store::Store),
    /// Check the configuration, the store, the sandbox and each connection. Exits 1 if any fails
    Doctor,
    /// Print the reference, or write the man pages
    #[command(hide = true)]
    Manual {
        #[arg(long, value_name = "FOLDER")]
        man: Option<std::path::PathBuf>,
    },
    /// Write probative.yaml and examples/ into this folder. Nothing is overwritten
    Init,
    Schema(schema::Schema),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_HELP)]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Parses a flag's value as a time.
fn time(text: &str) -> Result<Timestamp> {
    parse_time(text, &TimeOptions::default())
}

/// Runs a command that needs the store, and closes the store afterwards.
async fn with_app(
    global: &Global,
    command: impl AsyncFnOnce(&App) -> Result<Outcome>,
) -> Result<Outcome> {
    let app = global.open().await?;
    let outcome = command(&app).await;
    app.progress.end();
    app.store.close().await;
    outcome
}

async fn serve_mcp(app: &App) -> Result<Outcome> {
    let key = std::env::var("PROBATIVE_API_KEY").ok();
    let key = key.filter(|key| !key.is_empty());
    probative_server::serve_stdio(app, key.as_deref()).await?;
    Ok(Outcome::Done)
}

async fn run_worker(global: &Global, shards: u16) -> Result<Outcome> {
    let Some(address) = &global.temporal else {
        return Err(Error::input("a worker needs --temporal HOST:PORT"));
    };
    let app = global.open_locally().await?;
    crate::cluster::work(address, &app, shards.into()).await?;
    Ok(Outcome::Done)
}

fn print_completions(shell: clap_complete::Shell) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "probative", &mut script);
    write_to(None, &script)?;
    Ok(Outcome::Done)
}

impl Command {
    pub fn log_format(&self, is_quiet: bool) -> LogFormat {
        match self {
            Self::Serve(_) => LogFormat::JsonLines { is_quiet },
            Self::Mcp => LogFormat::JsonLines { is_quiet: true },
            _ => LogFormat::Warnings,
        }
    }

    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Replay(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Inspect(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Score(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Compare(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Backtest(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Triage(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Watch(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Feedback(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Live(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Runs(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Connectors(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Context(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Approvals(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Gateway(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Bundle(command) => command.run(global).await,
            Self::Attack(command) => command.run(global).await,
            Self::Verify(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Serve(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Keys(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Store(command) => with_app(global, async |app| command.run(app).await).await,
            Self::Mcp => with_app(global, serve_mcp).await,
            Self::Worker { shards } => run_worker(global, shards).await,
            Self::Doctor => doctor::run(global).await,
            Self::Manual { man } => manual::run(man.as_deref()),
            Self::Init => init::run(),
            Self::Schema(command) => command.run(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}
