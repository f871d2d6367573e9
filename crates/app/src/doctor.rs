//! Checks what a run would need, one thing at a time.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use probative_agent::{Agent, AgentKind, AgentProtocol, Endpoint, Purpose};
use probative_connectors::{ConnectorSettings, describe_open_file};
use probative_core::text::{plural, quoted};
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::Url;
use probative_sandbox::{Sandbox, SandboxSettings};
use probative_telemetry::{SourceSettings, Sources, Subject, seconds};
use tokio::net::TcpStream;

use crate::App;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);

/// The result of one check.
pub struct Checkup {
    pub what: String,
    pub outcome: Result<String>,
    /// Whether only some commands need what was checked.
    pub is_optional: bool,
}

impl Checkup {
    fn needed(what: String, outcome: Result<String>) -> Self {
        Self {
            what,
            outcome,
            is_optional: false,
        }
    }
}

fn is_installed(program: &str) -> bool {
    if program.contains('/') {
        return Path::new(program).is_file();
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(program).is_file())
}

async fn check_connection(origin: &str) -> Result<String> {
    let url: Url = origin
        .parse()
        .map_err(|_| Error::input("its address is not a URL"))?;
    let address = format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    );
    let connected = tokio::time::timeout(CONNECT_WITHIN, TcpStream::connect(&address)).await;
    match connected {
        Ok(Ok(_)) => Ok(format!(
            "{address} takes connections; no question was asked"
        )),
        Ok(Err(error)) => Err(Error::unavailable(address).because(error)),
        Err(_) => Err(Error::unavailable(format!("{address} does not answer"))),
    }
}

async fn check_source(name: String, settings: SourceSettings) -> Result<String> {
    let site = settings.site.clone();
    let settings = BTreeMap::from([(name, settings)]);
    let open = move || Sources::open(&settings, &ReadOptions::default());
    let sources = tokio::task::spawn_blocking(open)
        .await
        .map_err(|error| Error::unavailable("it could not be opened").because(error))??;
    let sources = sources.of_site(site.as_deref());
    let now = Timestamp::now();
    let period = seconds(now - SignedDuration::from_mins(5))..seconds(now);
    let subject = Subject::Service("probative");
    let failures = [
        sources.metrics(&period, None).await.err(),
        sources.traces(std::slice::from_ref(&period)).await.err(),
        sources.cluster().await.err(),
        sources.logs(subject, &period).await.err(),
        sources.changes("probative", &period).await.err(),
    ];
    // A source that merely lacks one sort of data is in order.
    for missing in failures.into_iter().flatten() {
        if missing.is_unfinished {
            return Err(Error::unavailable(missing.what));
        }
    }
    Ok("it can be read".to_owned())
}

async fn check_sandbox() -> Result<String> {
    Sandbox::open(&SandboxSettings::default()).await?;
    Ok("it starts".to_owned())
}

impl App {
    async fn check_store(&self) -> Result<String> {
        self.store.check_integrity().await?;
        let engine = if self.store.is_sqlite() {
            "SQLite"
        } else {
            "PostgreSQL"
        };
        let runs = plural(self.store.runs().await?.len() as u64, "run");
        let mut summary = format!("{engine}, with {runs}");
        if self.store.bypasses_row_security().await? {
            summary.push_str("; its role bypasses row-level security, so do not serve with it");
        }
        Ok(summary)
    }

    async fn check_connector(&self, settings: &ConnectorSettings) -> Result<String> {
        let options = self.with_profiles(ReadOptions::default());
        let probed = probative_connectors::probe(settings, &options, 0, &*self.progress).await;
        self.progress.end();
        let probed = match probed {
            Ok(probed) => probed,
            Err(error) => return describe_open_file(settings, &options).await.ok_or(error),
        };
        if let Some(refusal) = probed.refusals.first() {
            return Err(Error::unavailable(refusal));
        }
        let findings = probed.history.findings.len() as u64;
        Ok(format!("it gave {}", plural(findings, "closed finding")))
    }

    async fn try_agent(&self, name: &str) -> Result<String> {
        let settings = self.config.agents[name].settings()?;
        let origin = settings.kind.origin();
        if let AgentKind::Exec(command) = &settings.kind
            && let Some(program) = command.words.first()
            && !is_installed(program)
        {
            return Err(Error::input(format!(
                "there is no program {}",
                quoted(program)
            )));
        }
        match &settings.kind {
            // These can be attacked, and cannot triage.
            AgentKind::Http(http)
                if http.protocol != AgentProtocol::Http || http.reply.text.is_some() =>
            {
                Endpoint::connect(http, Purpose::Ask)?;
            }
            _ => {
                Agent::connect(settings, None, Purpose::Ask).await?;
            }
        }
        match origin {
            Some(origin) => check_connection(&origin).await,
            None => Ok("its settings are whole; the command was not run".to_owned()),
        }
    }

    /// Runs every check, and gives each result to `tell` as soon as it is known.
    pub async fn doctor(&self, mut tell: impl FnMut(Checkup) -> Result<()> + Send) -> Result<()> {
        let outcome = self.check_store().await;
        tell(Checkup::needed("store".to_owned(), outcome))?;
        tell(Checkup {
            what: "sandbox".to_owned(),
            outcome: check_sandbox().await,
            is_optional: true,
        })?;
        for (name, settings) in &self.config.connectors {
            let outcome = self.check_connector(settings).await;
            tell(Checkup::needed(format!("connector {name}"), outcome))?;
        }
        for name in self.config.agent_names() {
            let outcome = self.try_agent(&name).await;
            tell(Checkup::needed(format!("agent {name}"), outcome))?;
        }
        let sources: Vec<_> = self.config.sources().collect();
        for (name, settings) in sources {
            let what = format!("source {name}");
            let outcome = check_source(name, settings).await;
            tell(Checkup::needed(what, outcome))?;
        }
        Ok(())
    }
}
