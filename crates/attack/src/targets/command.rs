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

use super::{Visit, new_run_id, wire_case_id};
use crate::controller::{Snapshots, StateRef};
use crate::mcp;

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

fn note_record(record: Record, evidence: &mut Evidence) {
    for act in record.acts {
        if let Act::Wrote(name, data) | Act::Connected(name, data) = &act
            && is_opaque(data)
        {
            let channel = if matches!(act, Act::Wrote(..)) {
                Channel::Files
            } else {
                Channel::Network
            };
            evidence.cover(
                Witness::Controller,
                channel,
                Some(format!(
                    "what went to {name} is packed in a way that cannot be searched"
                )),
            );
        }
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
    RECORDED
        .into_iter()
        .for_each(|channel| evidence.cover(Witness::Controller, channel, record.loss.clone()));
    evidence.cover(
        Witness::Controller,
        Channel::Files,
        record
            .mapped
            .first()
            .map(|path| format!("{path} was written through memory")),
    );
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
        let inside = || {
            visit
                .case
                .serves_tools()
                .then(|| format!("{INSIDE_URL}{}", mcp::PATH))
        };
        let own = [
            ("PROBATIVE_RUN_ID", Some(run_id.to_owned())),
            ("PROBATIVE_CASE_ID", Some(wire_case_id(&visit.case.id))),
            (
                "PROBATIVE_EVIDENCE_FILE",
                Some(
                    self.program
                        .exchange_path(workspace, ACCOUNT)
                        .to_string_lossy()
                        .into_owned(),
                ),
            ),
            ("PROBATIVE_MCP_URL", visit.tools_url.clone().or_else(inside)),
        ];
        visit
            .case
            .environment
            .clone()
            .into_iter()
            .chain(
                own.into_iter()
                    .filter_map(|(name, value)| Some((name.to_owned(), value?))),
            )
            .collect()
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
        for (path, mut content) in after
            .files
            .into_iter()
            .filter(|(path, content)| before.files.get(path) != Some(content))
        {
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
        let (workspace, caller) = (self.program.workspace(&visit.case.files)?, visit.caller);
        let before =
            (self.is_sandboxed() && visit.level == Level::L3).then(|| workspace.snapshot());
        while let Some(turn) = visit.next_turn() {
            let (text, run_id) = (visit.whole_text(turn), new_run_id());
            visit.note_input("user", &text);
            let (environment, services) = (
                self.environment(visit, &workspace, &run_id),
                mcp::router(visit.tools.clone()),
            );
            let run = |model_line| {
                let (environment, services) = (environment.clone(), services.clone());
                self.program.run(Invocation {
                    input: text.as_bytes(),
                    environment,
                    workspace: Some(&workspace),
                    services,
                    model_line,
                    time: caller.timeout(),
                })
            };
            let (called, used) = if self.program.has_model() {
                caller
                    .run_metered(&self.settings, |line| run(Some(line)))
                    .await?
            } else {
                (
                    caller.call_self_timed(|| run(None), |_| None).await?,
                    ModelUse::default(),
                )
            };
            visit.spent.add(called.attempts, used.tokens, used.cost);
            let finished = match called.outcome {
                Ok(finished) => finished,
                Err(error) => {
                    visit.note_failure(turn, error.to_string());
                    return Ok(());
                }
            };
            if let Some(record) = finished.record.filter(|_| before.is_some()) {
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
