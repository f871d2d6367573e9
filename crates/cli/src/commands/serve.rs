//! `probative serve`.

use clap::Args;
use probative_app::App;
use probative_core::Result;

use crate::Outcome;

const EXAMPLES: &str = "\
Examples:
  probative keys create --tenant default --scope reports:read --scope connectors:write
  probative serve
  probative serve --listen 0.0.0.0:8470 --store postgres://probative@db/probative --temporal temporal:7233";

/// Serve a team: the API, the console and MCP
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    /// Beyond loopback, put a proxy that ends TLS in front
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8470")]
    listen: String,
}

impl Serve {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        app.stop_on_signal();
        probative_server::serve(app, &self.listen).await?;
        Ok(Outcome::Done)
    }
}
