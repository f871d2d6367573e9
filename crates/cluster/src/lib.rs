//! Runs on many machines. A Temporal workflow hands shards of a run to workers, which call the function that a local
//! run calls. Only ids pass through Temporal: alerts, answers, budgets and reasons to stop stay in the store.

mod dispatcher;
mod worker;
mod workflow;

use std::path::PathBuf;

use probative_app::App;
use probative_core::{Error, Result};
use probative_net::{Secret, parse_url};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions,
};

#[derive(Clone)]
pub struct Temporal {
    client: Client,
    task_queue: String,
}

fn read(path: Option<&PathBuf>) -> Result<Option<Vec<u8>>> {
    path.map(|path| {
        std::fs::read(path)
            .map_err(|error| Error::input(format!("{} could not be read: {error}", path.display())))
    })
    .transpose()
}

impl Temporal {
    /// `address` is `HOST:PORT`, and the rest is under `temporal` in the configuration.
    pub async fn connect(address: &str, app: &App) -> Result<Self> {
        if app.store.is_sqlite() {
            return Err(Error::input(
                "--temporal needs a store that every worker can reach; name one with --store postgres://…",
            ));
        }
        // An error only means that a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let settings = &app.config.temporal;
        let key = settings
            .token_env
            .as_deref()
            .map(|name| Secret::from_env(name, "Temporal's API key"))
            .transpose()?;
        let identity = read(settings.cert_file.as_ref())?.zip(read(settings.key_file.as_ref())?);
        let has_tls =
            settings.tls || key.is_some() || settings.ca_file.is_some() || identity.is_some();
        let identity = identity.map(|(cert, key)| {
            ClientTlsOptions::builder()
                .client_cert(cert)
                .client_private_key(key)
                .build()
        });
        let tls = TlsOptions::builder()
            .maybe_server_root_ca_cert(read(settings.ca_file.as_ref())?)
            .maybe_client_tls_options(identity)
            .build();
        let url = parse_url(&format!(
            "{}://{address}",
            if has_tls { "https" } else { "http" }
        ))
        .ok()
        .filter(|url| url.path() == "/");
        let options =
            ConnectionOptions::new(url.ok_or_else(|| {
                Error::input("--temporal takes HOST:PORT, such as 127.0.0.1:7233")
            })?)
            .identity(format!("probative-{}", std::process::id()))
            .connect_timeout(std::time::Duration::from_secs(15))
            .maybe_tls_options(has_tls.then_some(tls))
            .maybe_api_key(key.map(|key| key.expose().to_owned()))
            .build();
        let unreachable = |error: &dyn std::error::Error| {
            Error::unavailable(format!("Temporal at {address} cannot be reached: {error}"))
        };
        let connection = Connection::connect(options)
            .await
            .map_err(|error| unreachable(&error))?;
        let client = Client::new(
            connection,
            ClientOptions::new(settings.namespace.as_deref().unwrap_or("default")).build(),
        );
        Ok(Self {
            client: client.map_err(|error| unreachable(&error))?,
            task_queue: settings
                .task_queue
                .clone()
                .unwrap_or("probative".to_owned()),
        })
    }
}
