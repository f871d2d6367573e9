//! `probative serve`.

use std::io::IsTerminal;

use clap::Args;
use probative_app::App;
use probative_core::Result;
use probative_server::ShowSecret;

use crate::Outcome;
use crate::progress::say;

const EXAMPLES: &str = "\
Examples:
  probative serve
  probative serve --listen 0.0.0.0:8470 --store postgres://probative@db/probative --temporal temporal:7233

In a terminal, on loopback and with no key in the store, it makes an administrator's key and prints a link that signs in.
Otherwise, make a key with `probative keys create`.";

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
        // Anywhere but on a terminal, standard error is a log, which must hold no key.
        let show_secret = std::io::stderr().is_terminal().then_some::<ShowSecret>(say);
        probative_server::serve(app, &self.listen, show_secret).await?;
        Ok(Outcome::Done)
    }
}
