//! The `probative` binary: a thin front over the `app` crate, with a file for each subcommand.

mod arena;
mod brief;
mod browser;
mod cluster;
mod commands;
mod flags;
mod inspection;
mod job;
mod logging;
mod output;
mod progress;
mod remote;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use probative_app::{App, Config, Front};
use probative_core::{Error, ErrorKind, Result};
use probative_runner::CancellationToken;
use probative_store::Store;

use self::commands::Command;
use self::progress::{Terminal, say};

const EXAMPLES: &str = "\
Examples:
  probative init                               Write a configuration and a synthetic history
  probative replay examples/history.csv        Score the built-in agent, offline
  probative inspect export.csv                 See how your own export is read
  probative replay history.csv --agent https://our-agent.example/v1/triage
  probative attack run builtin:prompt --agent model:openai/gpt-4o
  probative verify examples/incident/case.json --data examples/incident

Exit status: 0 ran and every gate held; 1 a gate or check failed; 2 wrong usage or input; 3 could not run.";

/// Decide whether to trust an AI agent with your security and operations alerts
#[derive(Parser)]
#[command(name = "probative", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The configuration [default: probative.yaml, if it is there]
    #[arg(long, global = true, value_name = "FILE", display_order = 1000)]
    config: Option<PathBuf>,
    /// A SQLite file or a postgres:// URL [default: in your data folder]
    #[arg(
        long,
        global = true,
        env = "PROBATIVE_STORE",
        hide_env_values = true,
        display_order = 1000
    )]
    store: Option<String>,
    /// Have this server do it, with the key in PROBATIVE_API_KEY
    #[arg(
        long,
        global = true,
        value_name = "URL",
        display_order = 1000,
        conflicts_with = "temporal"
    )]
    server: Option<String>,
    /// Have the workers of this Temporal server do a run's calls. It needs a PostgreSQL store
    #[arg(long, global = true, value_name = "HOST:PORT", display_order = 1000)]
    temporal: Option<String>,
    /// Show no progress and no notes; warnings and errors are still shown
    #[arg(long, short, global = true, display_order = 1000)]
    quiet: bool,
}

/// How a command ended, when it ran.
enum Outcome {
    Done,
    CheckFailed,
}

impl Global {
    /// Opens the store, and connects to Temporal if the user asked for it.
    async fn open(&self) -> Result<App> {
        let mut app = self.open_locally().await?;
        if let Some(address) = &self.temporal {
            app.cluster = Some(cluster::connect(address, &app).await?);
        }
        Ok(app)
    }

    fn store_location(&self) -> Result<String> {
        if let Some(store) = &self.store
            && !store.is_empty()
        {
            return Ok(store.clone());
        }
        let Some(folders) = directories::ProjectDirs::from("", "", "probative") else {
            return Err(Error::input(
                "you have no data folder; name a file with --store",
            ));
        };
        let file = folders.data_dir().join("store.db");
        Ok(file.to_string_lossy().into_owned())
    }

    /// Opens the store, for work that is done in this process.
    async fn open_locally(&self) -> Result<App> {
        let config = Arc::new(Config::load(self.config.as_deref())?);
        let location = self.store_location()?;
        output::STORE.get_or_init(|| location.clone().into());
        Ok(App {
            config,
            store: Store::open(&location).await?,
            progress: Arc::new(Terminal::new(self.quiet)),
            cancel: CancellationToken::new(),
            front: Front::Command,
            cluster: None,
        })
    }
}

fn run(matches: &ArgMatches) -> Result<Outcome> {
    let Cli { global, command } =
        Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    command.log_format(global.quiet).install();
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Error::unavailable("could not start").because(error))?;
    let outcome = match &global.server {
        Some(address) => runtime.block_on(remote::run(address, &global, matches)),
        None => runtime.block_on(command.run(&global)),
    };
    // The runtime is not waited for, since a read of standard input may be blocked for ever.
    runtime.shutdown_background();
    outcome
}

fn exit_status(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::Input => 2,
        ErrorKind::Unavailable | ErrorKind::Store => 3,
        ErrorKind::Interrupted => 130,
    }
}

fn main() -> ExitCode {
    if let Some(failed) = probative_sandbox::launch_if_asked() {
        return failed;
    }
    let matches = Cli::command().get_matches();
    if matches.subcommand_name() == Some("serve") {
        arena::restart_with_one();
    }
    match run(&matches) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::CheckFailed) => ExitCode::from(1),
        Err(error) => {
            if !error.message.is_empty() {
                say(&format!("error: {error}"));
            }
            ExitCode::from(exit_status(error.kind))
        }
    }
}
