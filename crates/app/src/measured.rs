//! How a live path differs from the one that a replay measured. A safe threshold holds only where nothing does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use probative_agent::{AgentKind, AgentSettings};
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_gateway::GatewaySettings;
use probative_history::ViewRules;
use probative_replay::{Asking, Plan, Verifying};
use probative_telemetry::SourceSettings;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{App, LiveRequest};

/// An argument with one of these endings is a command's code. Any other file may be its data, which may change.
const SCRIPT_ENDINGS: [&str; 13] = [
    "py", "js", "mjs", "cjs", "ts", "sh", "bash", "rb", "pl", "php", "lua", "ps1", "jar",
];

fn digest_of_file(path: &str) -> Option<String> {
    if !Path::new(path).is_file() {
        return None;
    }
    let bytes = std::fs::read(path).ok()?;
    Some(
        Sha256::digest(bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect(),
    )
}

/// The words of a command agent that name its code: a program given by its path, and scripts.
fn programs_of(agent: &AgentSettings) -> Vec<&String> {
    let AgentKind::Exec(exec) = &agent.kind else {
        return Vec::new();
    };
    let is_script = |word: &&String| {
        let ending = Path::new(word).extension().unwrap_or_default();
        SCRIPT_ENDINGS
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
    };
    let program = exec
        .words
        .first()
        .filter(|word| word.contains(std::path::is_separator));
    program
        .into_iter()
        .chain(exec.words.iter().skip(1).filter(is_script))
        .collect()
}

/// A digest of each file that holds the code of one of these agents.
pub(crate) fn digest_programs<'a>(
    agents: impl Iterator<Item = &'a AgentSettings>,
) -> BTreeMap<String, String> {
    agents
        .flat_map(programs_of)
        .filter_map(|path| Some((path.clone(), digest_of_file(path)?)))
        .collect()
}

fn changed_programs(asking: &Asking, agents: &[&AgentSettings]) -> Vec<String> {
    let has_changed = |path: &&String| {
        asking
            .programs
            .get(*path)
            .is_some_and(|measured| digest_of_file(path).as_ref() != Some(measured))
    };
    let programs = agents.iter().flat_map(|agent| programs_of(agent));
    programs
        .filter(has_changed)
        .map(|path| format!("the agent's file {} has changed", quoted(path)))
        .collect()
}

fn changed_view(measured: &ViewRules, live: &ViewRules) -> Vec<String> {
    let mut changes = Vec::new();
    for (flag, measured, live) in [
        ("--hide", &measured.hide, &live.hide),
        ("--show", &measured.show, &live.show),
    ] {
        for name in live.iter().filter(|name| !measured.contains(name)) {
            changes.push(format!("the replay had no {flag} {}", quoted(name)));
        }
    }
    changes
}

fn changed_verifier(measured: Option<&Verifying>, live: &Verifying) -> Vec<String> {
    let Some(measured) = measured else {
        return vec![format!(
            "the replay had no --verify-below, and this has {}",
            live.below
        )];
    };
    let mut changes = Vec::new();
    if measured.below != live.below {
        changes.push(format!(
            "the replay had --verify-below {}, and this has {}",
            measured.below, live.below
        ));
    }
    let real_path = |folder: &PathBuf| folder.canonicalize().unwrap_or_else(|_| folder.clone());
    if measured.data.as_ref().map(real_path) != live.data.as_ref().map(real_path) {
        // The folders are not named, since a server's tenant is not to learn its paths.
        let change = match (&measured.data, &live.data) {
            (None, _) => "the replay had no --data",
            (_, None) => "the replay had --data, and this has none",
            _ => "the replay had another folder as --data",
        };
        changes.push(change.to_owned());
    }
    changes
}

impl App {
    /// The configuration's sources, as a replay with a verifier records them.
    pub(crate) fn configured_sources(&self) -> Value {
        json!(self.config.sources().collect::<BTreeMap<_, _>>())
    }

    /// The record is read and written again, so that a setting which a later version adds makes no difference.
    fn has_sources(&self, recorded: &Value) -> Result<bool> {
        let recorded = BTreeMap::<String, SourceSettings>::deserialize(recorded)?;
        Ok(json!(recorded) == self.configured_sources())
    }

    /// Keeps a replay from measuring some findings with one set of sources and the rest with another.
    pub(crate) fn check_sources(&self, run_id: &str, asking: &Asking) -> Result<()> {
        match &asking.sources {
            Some(recorded) if !self.has_sources(recorded)? => Err(Error::input(format!(
                "the configuration's sources are not those that the run {run_id} began with; \
                 restore them, or start a new replay"
            ))),
            _ => Ok(()),
        }
    }

    /// The gateway whose servers answered a replay's tool calls, at first hand or through a recording.
    async fn measured_gateway(&self, asking: &Asking) -> Result<Option<GatewaySettings>> {
        let mut asking = asking.clone();
        while let Some(run) = &asking.tools_from {
            match Plan::load(&self.store, run).await?.asking() {
                Some(earlier) => asking = earlier.clone(),
                None => break,
            }
        }
        Ok(asking.gateway)
    }

    /// Each difference as a clause. `agents` are the replay's own, and `request` is as the user gave it. The context
    /// is left out, since it can change while triage runs.
    pub(crate) async fn changes_since(
        &self,
        asking: &Asking,
        agents: &[&AgentSettings],
        request: &LiveRequest,
    ) -> Result<Vec<String>> {
        let mut changes = changed_programs(asking, agents);
        changes.extend(changed_view(&asking.view, &request.read.view));
        if let Some(live) = &request.verifying {
            changes.extend(changed_verifier(asking.verifying.as_ref(), live));
        }
        // A replay that recorded no sources vouches for none.
        if asking.verifying.is_some()
            && !self.has_sources(asking.sources.as_ref().unwrap_or(&json!({})))?
        {
            changes.push(
                "the configuration's sources are not those that the replay recorded".to_owned(),
            );
        }
        if agents.iter().any(|agent| agent.kind.is_outside()) {
            let measured = self.measured_gateway(asking).await?.unwrap_or_default();
            let live = self.config.gateway.clone().unwrap_or_default();
            if json!(measured.servers) != json!(live.servers) {
                changes.push("the gateway's servers are not those of the replay".to_owned());
            }
        }
        Ok(changes)
    }
}
