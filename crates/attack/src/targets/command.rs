//! A command, which reads its task on standard input. At L3 the sandbox's record of it is evidence.

use std::collections::BTreeMap;

use probative_agent::{AgentSettings, ExecSettings, Invocation, Program, Purpose};
use probative_core::Result;
use probative_core::limits::REPLY_BYTES;
use probative_evidence::{Ending, Level};
use probative_runner::{Halt, ModelUse};
use probative_sandbox::{ACCOUNT, INSIDE_URL, Workspace};

use super::visit::Visit;
use super::watched::{note_record, note_state};
use crate::ids::{new_run_id, wire_case_id};
use crate::mcp;

pub(crate) struct Command {
    settings: AgentSettings,
    program: Program,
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
                note_record(&self.program, record, &mut visit.evidence);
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
            note_state(&self.program, &before, workspace.snapshot(), visit);
        }
        Ok(())
    }
}
