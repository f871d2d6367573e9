//! `--server`: the same commands, carried out by a server. What it stored is written unchanged.

mod api;
mod given;
mod jobs;
mod runs;
mod status;

use clap::ArgMatches;
use probative_core::{Error, Result};

use self::api::Api;
use self::given::Given;
use self::status::Remote;
use crate::progress::Terminal;
use crate::{Global, Outcome};

pub async fn run(address: &str, global: &Global, matches: &ArgMatches) -> Result<Outcome> {
    let given = Given::of(matches);
    let remote = Remote {
        api: Api::connect(address)?,
        address: address.to_owned(),
        progress: Terminal::new(global.quiet),
    };
    match given.name.as_str() {
        "replay" => remote.replay(given.flags()?).await,
        "attack run" => remote.attack(given.flags()?).await,
        "verify" => remote.verify(given.flags()?).await,
        "compare" => remote.compare(&given).await,
        "runs list" => remote.list(&given).await,
        "runs open" => remote.open(&given).await,
        "runs export" => remote.export(&given).await,
        "runs delete" => remote.delete(&given).await,
        "runs decisions" => remote.decisions(&given).await,
        "bundle create" => remote.bundle(&given).await,
        name => Err(Error::input(format!(
            "`{name}` does not work with --server; replay, attack run, verify, compare, runs and bundle create do"
        ))),
    }
}
