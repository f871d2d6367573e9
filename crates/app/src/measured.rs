//! How a live path differs from the one that a replay measured. A safe threshold holds only where nothing does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use probative_agent::{AgentKind, AgentSettings};
use probative_core::text::quoted;
use probative_core::{Error, Message, Result, message, option};
use probative_gateway::GatewaySettings;
use probative_history::ViewRules;
use probative_replay::{Asking, Plan, Verifying};
use probative_telemetry::SourceSettings;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::App;
use crate::blocking::blocking;

/// An argument with one of these endings is a command's code. Any other file may be its data, which may change.
const SCRIPT_ENDINGS: [&str; 13] = [
    "py", "js", "mjs", "cjs", "ts", "sh", "bash", "rb", "pl", "php", "lua", "ps1", "jar",
];

fn digest_of_file(path: &str) -> Option<String> {
    if !Path::new(path).is_file() {
        return None;
    }
    let bytes = std::fs::read(path).ok()?;
    Some(hex::encode(Sha256::digest(bytes)))
}

fn is_script(word: &str) -> bool {
    let ending = Path::new(word).extension().unwrap_or_default();
    SCRIPT_ENDINGS
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}

/// The words of a command agent that name its code: a program given by its path, and scripts.
fn programs_of(agent: &AgentSettings) -> Vec<&String> {
    let AgentKind::Exec(exec) = &agent.kind else {
        return Vec::new();
    };
    let Some((program, arguments)) = exec.words.split_first() else {
        return Vec::new();
    };
    let mut programs = Vec::new();
    if program.contains(std::path::is_separator) {
        programs.push(program);
    }
    programs.extend(arguments.iter().filter(|word| is_script(word)));
    programs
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

async fn changed_programs(asking: &Asking, agents: &[&AgentSettings]) -> Result<Vec<Message>> {
    let mut changes = Vec::new();
    for agent in agents {
        for path in programs_of(agent) {
            let Some(measured) = asking.programs.get(path) else {
                continue;
            };
            let file = path.clone();
            let live = blocking(move || Ok(digest_of_file(&file))).await?;
            if live.as_ref() != Some(measured) {
                changes.push(format!("the agent's file {} has changed", quoted(path)).into());
            }
        }
    }
    Ok(changes)
}

/// A clause for each field that the option names for live triage, and did not name for the replay.
fn added_fields(option_name: &'static str, measured: &[String], live: &[String]) -> Vec<Message> {
    live.iter()
        .filter(|field| !measured.contains(field))
        .map(|field| {
            message![
                "the replay had no ",
                option(option_name),
                " ",
                quoted(field)
            ]
        })
        .collect()
}

fn changed_verifier(measured: Option<&Verifying>, live: &Verifying) -> Vec<Message> {
    let Some(measured) = measured else {
        return vec![message![
            "the replay had no ",
            option("verify_below"),
            format!(", and this has {}", live.below)
        ]];
    };
    let mut changes = Vec::new();
    if measured.below != live.below {
        changes.push(message![
            "the replay had ",
            option("verify_below"),
            format!(" {}, and this has {}", measured.below, live.below)
        ]);
    }
    let real_path = |folder: &PathBuf| folder.canonicalize().unwrap_or_else(|_| folder.clone());
    if measured.data.as_ref().map(real_path) != live.data.as_ref().map(real_path) {
        // The folders are not named, since a server's tenant is not to learn its paths.
        let change = match (&measured.data, &live.data) {
            (None, _) => message!["the replay had no ", option("data")],
            (_, None) => message!["the replay had ", option("data"), ", and this has none"],
            _ => message!["the replay had another folder as ", option("data")],
        };
        changes.push(change);
    }
    changes
}

impl App {
    /// The configuration's sources, as a replay with a verifier records them.
    pub(crate) fn configured_sources(&self) -> Value {
        json!(self.config.sources().collect::<BTreeMap<_, _>>())
    }

    /// Whether the configuration has the recorded sources. The record is read and written again, so that a setting
    /// which a later version adds makes no difference.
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

    /// Describes each difference from the replay in a clause. `agents` are the replay's own, and `view` and
    /// `verifying` are as the user gave them. The context is left out, since it can change while triage runs.
    pub(crate) async fn changes_since(
        &self,
        asking: &Asking,
        agents: &[&AgentSettings],
        view: &ViewRules,
        verifying: Option<&Verifying>,
    ) -> Result<Vec<Message>> {
        let mut changes = changed_programs(asking, agents).await?;
        changes.extend(added_fields("hide", &asking.view.hide, &view.hide));
        changes.extend(added_fields("show", &asking.view.show, &view.show));
        if let Some(live) = verifying {
            changes.extend(changed_verifier(asking.verifying.as_ref(), live));
        }
        if asking.verifying.is_some() {
            // A replay that recorded no sources vouches for none.
            let recorded = asking.sources.clone().unwrap_or(json!({}));
            if !self.has_sources(&recorded)? {
                let change = "the configuration's sources are not those that the replay recorded";
                changes.push(change.into());
            }
        }
        if agents.iter().any(|agent| agent.kind.is_outside()) {
            let measured = self.measured_gateway(asking).await?.unwrap_or_default();
            let live = self.config.gateway.clone().unwrap_or_default();
            if json!(measured.servers) != json!(live.servers) {
                changes.push("the gateway's servers are not those of the replay".into());
            }
        }
        Ok(changes)
    }
}
