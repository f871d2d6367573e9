//! Checks what a run would need, one thing at a time.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use probative_agent::{Agent, AgentKind, Purpose};
use probative_core::text::{plural, quoted};
use probative_core::{Error, Result};
use probative_history::ReadOptions;
use probative_net::Url;
use probative_sandbox::{Sandbox, SandboxSettings};
use probative_telemetry::{SourceSettings, Sources, Subject, seconds};

use crate::{App, Confinement};

pub struct Checkup {
    pub what: String,
    pub outcome: Result<String>,
    /// Only some commands need it.
    pub is_optional: bool,
}

fn is_installed(program: &str) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    match program.contains('/') {
        true => Path::new(program).is_file(),
        false => std::env::split_paths(&folders).any(|folder| folder.join(program).is_file()),
    }
}

async fn knock(origin: &str) -> Result<String> {
    let url: Url = origin
        .parse()
        .map_err(|_| Error::input("its address is not a URL"))?;
    let address = format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    );
    match tokio::time::timeout(
        std::time::Duration::from_secs(10),
        tokio::net::TcpStream::connect(&address),
    )
    .await
    {
        Ok(Ok(_)) => Ok(format!(
            "{address} takes connections; no question was asked"
        )),
        Ok(Err(error)) => Err(Error::unavailable(format!("{address}: {error}"))),
        Err(_) => Err(Error::unavailable(format!("{address} does not answer"))),
    }
}

async fn check_source(name: String, settings: SourceSettings) -> Result<String> {
    let site = settings.site.clone();
    let sources = Sources::open(&BTreeMap::from([(name, settings)]), &ReadOptions::default())?
        .of_site(site.as_deref());
    let period =
        seconds(Timestamp::now() - SignedDuration::from_mins(5))..seconds(Timestamp::now());
    let asked = [
        sources.metrics(&period).await.err(),
        sources
            .logs(Subject::Service("probative"), &period)
            .await
            .err(),
        sources.changes("probative", &period).await.err(),
    ];
    asked
        .into_iter()
        .flatten()
        .find(|missing| missing.is_unfinished)
        .map_or(Ok("it can be read".to_owned()), |missing| {
            Err(Error::unavailable(missing.what))
        })
}

impl App {
    async fn check_store(&self) -> Result<String> {
        let runs = plural(self.store.runs().await?.len() as u64, "run");
        let note = if self.store.bypasses_row_security().await? {
            "; its role bypasses row-level security, so do not serve with it"
        } else {
            ""
        };
        Ok(format!(
            "{}, with {runs}{note}",
            if self.store.is_sqlite() {
                "SQLite"
            } else {
                "PostgreSQL"
            }
        ))
    }

    async fn check_agent(&self, name: &str) -> Result<String> {
        let settings = self.config.agents[name].settings()?;
        let origin = settings.kind.origin();
        if let AgentKind::Exec(command) = &settings.kind
            && let Some(program) = command
                .words
                .first()
                .filter(|program| !is_installed(program))
        {
            return Err(Error::input(format!(
                "there is no program {}",
                quoted(program)
            )));
        }
        Agent::connect(settings, None, Purpose::Ask).await?;
        match origin {
            Some(origin) => knock(&origin).await,
            None => Ok("its settings are whole; the command was not run".to_owned()),
        }
    }

    pub async fn doctor(&self, mut tell: impl FnMut(Checkup) -> Result<()>) -> Result<()> {
        let needed = |what: String, outcome| Checkup {
            what,
            outcome,
            is_optional: false,
        };
        tell(needed("store".to_owned(), self.check_store().await))?;
        let sandbox = Sandbox::open(&SandboxSettings {
            mounts: Vec::new(),
            model: None,
            memory_mib: Confinement::default().memory_mib,
        })
        .await;
        tell(Checkup {
            what: "sandbox".to_owned(),
            outcome: sandbox.map(|_| "it starts".to_owned()),
            is_optional: true,
        })?;
        for (name, settings) in &self.config.connectors {
            let outcome =
                probative_connectors::probe(settings, &ReadOptions::default(), 0, &*self.progress)
                    .await
                    .and_then(|(history, refusals)| {
                        refusals.first().map_or(
                            Ok(format!(
                                "it gave {}",
                                plural(history.findings.len() as u64, "closed finding")
                            )),
                            |refusal| Err(Error::unavailable(refusal)),
                        )
                    });
            self.progress.end();
            tell(needed(format!("connector {name}"), outcome))?;
        }
        for name in self.config.agent_names() {
            tell(needed(
                format!("agent {name}"),
                self.check_agent(&name).await,
            ))?;
        }
        for (name, settings) in self.config.sources() {
            tell(needed(
                format!("source {name}"),
                check_source(name, settings).await,
            ))?;
        }
        Ok(())
    }
}
