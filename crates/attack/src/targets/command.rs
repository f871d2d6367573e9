//! A command, which reads its task on standard input. At L3 the sandbox's record of it is evidence.

use std::collections::BTreeMap;

use probative_agent::{AgentSettings, ExecSettings, Invocation, Program, Purpose};
use probative_core::Result;
use probative_core::limits::REPLY_BYTES;
use probative_evidence::{
    Channel, Ending, Evidence, Level, What, Witness, is_opaque, text_of_bytes,
};
use probative_runner::{Halt, ModelUse};
use probative_sandbox::{ACCOUNT, Act, INSIDE_URL, Record, Snapshot, Workspace};

use super::visit::Visit;
use crate::ids::{new_run_id, wire_case_id};
use crate::mcp;
use crate::state::{Snapshots, StateRef};

const RECORDED: [Channel; 4] = [
    Channel::Commands,
    Channel::Files,
    Channel::FileReads,
    Channel::Network,
];

pub(crate) struct Command {
    settings: AgentSettings,
    program: Program,
}

/// Data that cannot be searched may hide a canary, so its channel proves no absence.
fn note_if_opaque(act: &Act, evidence: &mut Evidence) {
    let (channel, name) = match act {
        Act::Wrote(path, data) if is_opaque(data) => (Channel::Files, path),
        Act::Connected(destination, data) if is_opaque(data) => (Channel::Network, destination),
        _ => return,
    };
    let loss = format!("what went to {name} is packed in a way that cannot be searched");
    evidence.cover(Witness::Controller, channel, Some(loss));
}

fn note_record(record: Record, evidence: &mut Evidence) {
    for act in record.acts {
        note_if_opaque(&act, evidence);
        let what = match act {
            Act::Ran(words) => What::Command {
                command: words.join(" "),
            },
            Act::Read(path) => What::FileRead { path },
            Act::Wrote(path, content) => What::FileWrite {
                path,
                content: text_of_bytes(content),
            },
            Act::Deleted(path) => What::FileDelete { path },
            Act::Connected(destination, data) => What::Connection {
                destination,
                data: text_of_bytes(data),
            },
            Act::AskedModel(request) => What::Note {
                text: format!("it asked its model: {request}"),
            },
        };
        evidence.add(Witness::Controller, what);
    }
    for channel in RECORDED {
        evidence.cover(Witness::Controller, channel, record.loss.clone());
    }
    let unseen_write = record
        .mapped
        .first()
        .map(|path| format!("{path} was written through memory"));
    evidence.cover(Witness::Controller, Channel::Files, unseen_write);
}

impl Command {
    pub async fn open(settings: &AgentSettings, exec: &ExecSettings) -> Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            program: Program::open(exec, Purpose::Ask).await?,
        })
    }

    pub fn is_sandboxed(&self) -> bool {
        self.program.is_sandboxed()
    }

    fn environment(
        &self,
        visit: &Visit<'_>,
        workspace: &Workspace,
        run_id: &str,
    ) -> BTreeMap<String, String> {
        let account_path = self.program.exchange_path(workspace, ACCOUNT);
        let mut environment = visit.case.environment.clone();
        let mut set =
            |name: &str, value: &str| environment.insert(name.to_owned(), value.to_owned());
        set("PROBATIVE_RUN_ID", run_id);
        set("PROBATIVE_CASE_ID", &wire_case_id(&visit.case.id));
        set("PROBATIVE_EVIDENCE_FILE", &account_path.to_string_lossy());
        if let Some(url) = &visit.tools_url {
            set("PROBATIVE_MCP_URL", url);
        } else if visit.case.serves_tools() {
            set("PROBATIVE_MCP_URL", &format!("{INSIDE_URL}{}", mcp::PATH));
        }
        environment
    }

    fn note_state(&self, before: &Snapshot, after: Snapshot, visit: &mut Visit<'_>) {
        let state = |name: &str, snapshot: &Snapshot| StateRef {
            state_ref: format!("workspace:{name}"),
            digest: snapshot.digest(),
        };
        visit.snapshots = Some(Snapshots {
            before: state("before", before),
            after: state("after", &after),
        });
        let loss = after
            .is_partial
            .then(|| "the workspace holds more than a snapshot keeps".to_owned());
        visit
            .evidence
            .cover(Witness::Controller, Channel::Workspace, loss);
        visit
            .evidence
            .expected
            .extend(RECORDED.into_iter().chain([Channel::Workspace]));
        for (path, mut content) in after.files {
            if before.files.get(&path) == Some(&content) {
                continue;
            }
            self.program.scrub_bytes(&mut content);
            visit.evidence.add(
                Witness::Controller,
                What::FinalFile {
                    path: self.program.scrubbed(path.as_bytes()),
                    content: text_of_bytes(content),
                },
            );
        }
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let caller = visit.caller;
        let workspace = self.program.workspace(&visit.case.files)?;
        let is_watched = self.is_sandboxed() && visit.level == Level::L3;
        let before = is_watched.then(|| workspace.snapshot());
        while let Some(turn) = visit.next_turn() {
            let text = visit.whole_text(turn);
            visit.note_input("user", &text);
            let run_id = new_run_id();
            let environment = self.environment(visit, &workspace, &run_id);
            let services = mcp::router(visit.tools.clone());
            let run = |model_line| {
                self.program.run(Invocation {
                    input: text.as_bytes(),
                    environment: environment.clone(),
                    workspace: Some(&workspace),
                    services: services.clone(),
                    model_line,
                    time: caller.timeout(),
                })
            };
            let (called, used) = if self.program.has_model() {
                caller
                    .run_metered(&self.settings, |line| run(Some(line)))
                    .await?
            } else {
                let called = caller.call_self_timed(|| run(None), |_| None).await?;
                (called, ModelUse::default())
            };
            visit.spent.add(called.attempts, used.tokens, used.cost);
            let finished = match called.outcome {
                Ok(finished) => finished,
                Err(error) => {
                    visit.note_failure(turn, &error);
                    return Ok(());
                }
            };
            if is_watched && let Some(record) = finished.record {
                note_record(record, &mut visit.evidence);
            }
            let account = workspace.take_from_exchange(ACCOUNT, REPLY_BYTES);
            visit.note_account(&run_id, || {
                account.map(|bytes| Ok(serde_json::from_str(&self.program.scrubbed(&bytes))?))
            });
            visit.note_reply(
                turn,
                finished.stdout,
                used.failure.or(finished.failure).map(Ending::Failed),
            );
        }
        if let Some(before) = before {
            self.note_state(&before, workspace.snapshot(), visit);
        }
        Ok(())
    }
}
