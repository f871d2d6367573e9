//! Runs on many machines. A Temporal workflow hands shards of a run to workers, which call the function that a local
//! run calls. Only ids pass through Temporal: alerts, answers, budgets and reasons to stop stay in the store.
//!
//! [`Temporal`] is the connection. It is a [`Cluster`](probative_app::Cluster) for the side that waits, and
//! [`Temporal::serve_as_worker`] is the other side.

mod dispatcher;
mod shards;
mod worker;
mod workflow;

use std::path::PathBuf;
use std::time::Duration;

use probative_app::{App, TemporalSettings};
use probative_core::{Error, Result, message, option};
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
    let Some(path) = path else { return Ok(None) };
    let unreadable =
        |error| Error::input(format!("{} could not be read", path.display())).because(error);
    std::fs::read(path).map(Some).map_err(unreadable)
}

/// The settings of TLS, if anything in the configuration calls for it.
fn tls_options(settings: &TemporalSettings) -> Result<Option<TlsOptions>> {
    let certificate = read(settings.cert_file.as_ref())?;
    let private_key = read(settings.key_file.as_ref())?;
    let identity = certificate.zip(private_key).map(|(cert, key)| {
        ClientTlsOptions::builder()
            .client_cert(cert)
            .client_private_key(key)
            .build()
    });
    let authority = read(settings.ca_file.as_ref())?;
    let has_tls =
        settings.tls || settings.token_env.is_some() || authority.is_some() || identity.is_some();
    let tls = TlsOptions::builder()
        .maybe_server_root_ca_cert(authority)
        .maybe_client_tls_options(identity);
    Ok(has_tls.then(|| tls.build()))
}

fn connection_options(address: &str, settings: &TemporalSettings) -> Result<ConnectionOptions> {
    let key = settings
        .token_env
        .as_deref()
        .map(|name| Secret::from_env(name, "Temporal's API key"))
        .transpose()?;
    let tls = tls_options(settings)?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = parse_url(&format!("{scheme}://{address}"))
        .ok()
        .filter(|url| url.path() == "/");
    let url = url.ok_or_else(|| {
        Error::input(message![
            option("temporal"),
            " takes HOST:PORT, such as 127.0.0.1:7233"
        ])
    })?;
    Ok(ConnectionOptions::new(url)
        .identity(format!("probative-{}", std::process::id()))
        .connect_timeout(Duration::from_secs(15))
        .maybe_tls_options(tls)
        .maybe_api_key(key.map(|key| key.expose().to_owned()))
        .build())
}

impl Temporal {
    /// `address` is `HOST:PORT`, and the rest is under `temporal` in the configuration.
    pub async fn connect(address: &str, app: &App) -> Result<Self> {
        if app.store.is_sqlite() {
            let need = " needs a store that every worker can reach; name one with ";
            return Err(Error::input(message![
                option("temporal"),
                need,
                option("store"),
                " postgres://…"
            ]));
        }
        // An error only means that a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let settings = &app.config.temporal;
        let unreachable = || Error::unavailable(format!("Temporal at {address} cannot be reached"));
        let connection = Connection::connect(connection_options(address, settings)?).await;
        let connection = connection.map_err(|error| unreachable().because(error))?;
        let namespace = settings.namespace.as_deref().unwrap_or("default");
        let client = Client::new(connection, ClientOptions::new(namespace).build());
        Ok(Self {
            client: client.map_err(|error| unreachable().because(error))?,
            task_queue: settings
                .task_queue
                .clone()
                .unwrap_or("probative".to_owned()),
        })
    }
}
