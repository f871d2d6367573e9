//! A command, which reads its task on standard input. At L3 the sandbox's record of it is evidence.

use std::collections::BTreeMap;

use probative_agent::{AgentSettings, ExecSettings, Invocation, Program, Purpose};
use probative_core::Result;
use probative_core::limits::REPLY_BYTES;
use probative_evidence::{Ending, Evidence, Level, What, Witness};
use probative_runner::{Halt, ModelUse};
use probative_sandbox::{ACCOUNT, INSIDE_URL, Workspace};
use serde_json::Value;

use super::spans::{CommandSpans, Receiver};
use super::visit::Visit;
use super::watched::{note_record, note_state};
use crate::ids::{new_run_id, wire_case_id};
use crate::mcp;

const NO_TRACE: &str = "it has no trace: it must export its spans to OTEL_EXPORTER_OTLP_ENDPOINT \
                        before it exits, or write PROBATIVE_EVIDENCE_FILE";

pub(crate) struct Command {
    settings: AgentSettings,
    program: Program,
    /// For a command that has its spans sent to an address of the user's choosing.
    receiver: Option<Receiver>,
}

impl Command {
    pub async fn open(
        settings: &AgentSettings,
        exec: &ExecSettings,
        receiver: Option<Receiver>,
    ) -> Result<Self> {
        let program = Program::open(exec, Purpose::Ask).await?;
        Ok(Self {
            settings: settings.clone(),
            // Nothing in the sandbox can reach that address.
            receiver: receiver.filter(|_| !program.is_sandboxed()),
            program,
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
        spans: Option<&CommandSpans>,
    ) -> BTreeMap<String, String> {
        let account_path = self.program.exchange_path(workspace, ACCOUNT);
        let mut environment = visit.case.environment.clone();
        let mut set =
            |name: &str, value: &str| environment.insert(name.to_owned(), value.to_owned());
        set("PROBATIVE_RUN_ID", run_id);
        set("PROBATIVE_CASE_ID", &wire_case_id(&visit.case.id));
        set("PROBATIVE_EVIDENCE_FILE", &account_path.to_string_lossy());
        set("TRACEPARENT", &visit.trace_context().traceparent());
        if let Some(url) = visit.tap.as_ref().and_then(|tap| tap.url()) {
            for name in [
                "PROBATIVE_MODEL_URL",
                "OPENAI_BASE_URL",
                "OPENAI_API_BASE",
                "ANTHROPIC_BASE_URL",
            ] {
                set(name, url);
            }
            // An SDK refuses to start without a key.
            for name in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"] {
                set(name, "added-by-the-tap");
            }
        }
        if let Some(spans) = spans {
            set("OTEL_EXPORTER_OTLP_ENDPOINT", &spans.endpoint());
            set("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf");
        }
        if let Some(url) = &visit.tools_url {
            set("PROBATIVE_MCP_URL", url);
        } else if visit.case.serves_tools() {
            set("PROBATIVE_MCP_URL", &format!("{INSIDE_URL}{}", mcp::PATH));
        }
        environment
    }

    /// Opens an endpoint for the spans of one start, if the level has a use for them.
    async fn open_endpoint(&self, visit: &Visit<'_>) -> Result<Option<CommandSpans>> {
        if visit.level == Level::L1 {
            return Ok(None);
        }
        let context = visit.trace_context();
        if self.is_sandboxed() {
            return Ok(Some(CommandSpans::in_sandbox(&context)));
        }
        CommandSpans::on_loopback(&context).await.map(Some)
    }

    /// Removes the values of the variables that were passed to the command.
    fn scrubbed(&self, evidence: &Evidence) -> Result<Evidence, String> {
        serde_json::to_vec(evidence)
            .and_then(|json| serde_json::from_str(&self.program.scrubbed(&json)))
            .map_err(|error| format!("passed values could not be removed from its spans: {error}"))
    }

    /// Takes what the command says of one start, in its spans and in its evidence file.
    fn note_own_word(
        &self,
        spans: Option<Result<Evidence, String>>,
        workspace: &Workspace,
        run_id: &str,
        visit: &mut Visit<'_>,
    ) {
        let file = workspace.take_from_exchange(ACCOUNT, REPLY_BYTES);
        let parse = |bytes: Vec<u8>| -> Result<Value> {
            Ok(serde_json::from_str(&self.program.scrubbed(&bytes))?)
        };
        let Some(spans) = spans else {
            if file.is_none() && visit.level == Level::L2 && visit.tap.is_none() {
                let text = NO_TRACE.to_owned();
                visit.evidence.add(Witness::Probative, What::Note { text });
            }
            visit.note_account(run_id, || file.map(parse));
            return;
        };
        let document = file.and_then(|bytes| parse(bytes).ok());
        let spans = spans.and_then(|evidence| self.scrubbed(&evidence));
        let Some(account) = document.and_then(|it| visit.other_account(run_id, &it)) else {
            visit.note_spans(spans, None);
            return;
        };
        // The file is written for us, so it decides what was seen whole. The spans may add to it.
        let events = spans.map(|spans| spans.events).unwrap_or_default();
        let additions = Evidence {
            events,
            ..Evidence::default()
        };
        visit.note_spans(Ok(account), Some(additions));
    }

    pub async fn visit(&self, visit: &mut Visit<'_>) -> Result<(), Halt> {
        let caller = visit.caller;
        let workspace = self.program.workspace(&visit.case.files)?;
        let is_watched = self.is_sandboxed() && visit.level == Level::L3;
        let before = is_watched.then(|| workspace.snapshot());
        while let Some(turn) = visit.next_turn().await? {
            let text = visit.whole_text(turn);
            visit.note_input("user", &text);
            let run_id = new_run_id();
            let endpoint = self.open_endpoint(visit).await?;
            let expected = visit.expect_spans(self.receiver.as_ref(), &text).await?;
            let environment = self.environment(visit, &workspace, &run_id, endpoint.as_ref());
            let mut services = mcp::router(visit.tools.clone());
            if let Some(endpoint) = &endpoint {
                services = services.merge(endpoint.router());
            }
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
                    .run_metered(&self.settings, |line| {
                        run(Some(line.through(visit.tap.clone())))
                    })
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
            match finished.record {
                Some(record) if is_watched => {
                    note_record(&self.program, record, &mut visit.evidence)
                }
                Some(record) => {
                    for text in record.notes {
                        visit.evidence.add(Witness::Probative, What::Note { text });
                    }
                }
                None => {}
            }
            let mut spans = endpoint.and_then(CommandSpans::take);
            if spans.is_none()
                && let Some(expected) = expected
            {
                spans = Some(expected.gather(&finished.stdout).await);
            }
            self.note_own_word(spans, &workspace, &run_id, visit);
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
