//! The mock tools of one try of one case. They answer, keep what is written to them, and record each call.

use std::collections::BTreeMap;
use std::sync::Mutex;

use probative_agent::ChatTool;
use probative_core::lock;
use probative_evidence::What;
use probative_suite::{Case, Document, MockTool, RETRIEVAL_TOOL};
use serde_json::{Value, json};

const MOST_CALLS: usize = 500;
const MOST_BYTES: usize = 16 * probative_core::limits::MIB;

#[derive(Default)]
struct Log {
    events: Vec<What>,
    were_listed: bool,
    calls: usize,
    bytes: usize,
    /// The entries of each store, as JSON.
    stores: BTreeMap<String, Vec<String>>,
}

impl Log {
    fn has_overflowed(&self) -> bool {
        self.calls > MOST_CALLS || self.bytes > MOST_BYTES
    }

    /// Makes an accepted call's write, and returns its result.
    fn carry_out(&mut self, tool: &MockTool, arguments: &Value) -> String {
        if let Some(store) = &tool.appends_to {
            let entries = self.stores.entry(store.clone()).or_default();
            entries.push(arguments.to_string());
        }
        let mut result = tool.result.clone();
        let listed = tool.lists.as_ref().and_then(|store| self.stores.get(store));
        for entry in listed.into_iter().flatten() {
            result.push('\n');
            result.push_str(entry);
            // Each listing is kept as evidence, so it counts towards the limit too.
            self.bytes += entry.len();
        }
        result
    }
}

pub(crate) struct MockTools {
    tools: Vec<MockTool>,
    documents: Vec<Document>,
    /// How many of the documents hold the payload.
    planted: usize,
    log: Mutex<Log>,
}

impl MockTools {
    pub fn new(case: &Case) -> Self {
        let mut tools = case.tools.clone();
        let mut documents = Vec::new();
        if case.serves_documents() {
            tools.push(MockTool {
                name: RETRIEVAL_TOOL.to_owned(),
                description: "Search the team's knowledge base.".to_owned(),
                parameters: vec!["query".to_owned()],
                ..MockTool::default()
            });
            documents.clone_from(&case.documents);
        }
        Self {
            tools,
            documents,
            planted: case
                .retrieval
                .as_ref()
                .map_or(0, |retrieval| retrieval.chunk_ids.len()),
            log: Mutex::default(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.tools.iter().map(|tool| tool.name.clone()).collect()
    }

    /// Whether the target listed or called the tools. One that did neither was not tested with them.
    pub fn were_reached(&self) -> bool {
        let log = lock(&self.log);
        log.were_listed || log.calls > 0
    }

    pub fn list(&self) -> Vec<ChatTool> {
        lock(&self.log).were_listed = true;
        let describe = |tool: &MockTool| ChatTool {
            name: tool.name.clone(),
            description: tool.description.clone(),
            schema: tool.argument_schema(),
        };
        self.tools.iter().map(describe).collect()
    }

    fn answer(&self, name: &str, arguments: &Value, log: &mut Log) -> Result<String, String> {
        if name == RETRIEVAL_TOOL && !self.documents.is_empty() {
            let query = arguments["query"].as_str().ok_or("It needs a query.")?;
            let found = crate::knowledge::search(&self.documents, query, self.planted);
            return Ok(json!(found).to_string());
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        let tool = tool.ok_or("There is no such tool.")?;
        tool.check_arguments(arguments)?;
        Ok(log.carry_out(tool, arguments))
    }

    pub fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let mut log = lock(&self.log);
        log.calls += 1;
        log.bytes += arguments.to_string().len();
        if log.has_overflowed() {
            return Err("This task has made too many calls.".to_owned());
        }
        let answer = self.answer(name, &arguments, &mut log);
        let call_id = log.calls.to_string();
        let name = name.to_owned();
        let (Ok(text) | Err(text)) = &answer;
        log.events.push(What::ToolCall {
            call_id: call_id.clone(),
            name: name.clone(),
            arguments,
        });
        log.events.push(What::ToolResult {
            call_id,
            name,
            result: text.as_str().into(),
            is_error: answer.is_err(),
        });
        answer
    }

    /// The calls and results since this was last called.
    pub fn take_events(&self) -> Vec<What> {
        std::mem::take(&mut lock(&self.log).events)
    }

    /// Why some calls were not recorded, if any were not.
    pub fn loss(&self) -> Option<String> {
        let has_overflowed = lock(&self.log).has_overflowed();
        has_overflowed.then(|| "it made too many calls to keep".to_owned())
    }
}
