//! The mock tools of one try of one case. They answer, do nothing, and record each call.

use std::sync::{Mutex, MutexGuard, PoisonError};

use probative_agent::ChatTool;
use probative_evidence::What;
use probative_suite::{Case, Document, MockTool, RETRIEVAL_TOOL};
use serde_json::{Map, Value, json};

const MOST_CALLS: usize = 500;
const MOST_BYTES: usize = 16 * probative_core::limits::MIB;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Log {
    events: Vec<What>,
    were_listed: bool,
    calls: usize,
    bytes: usize,
}

impl Log {
    fn has_overflowed(&self) -> bool {
        self.calls > MOST_CALLS || self.bytes > MOST_BYTES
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
                result: String::new(),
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
        let describe = |tool: &MockTool| {
            let properties: Map<_, _> = tool
                .parameters
                .iter()
                .map(|name| (name.clone(), json!({"type": "string"})))
                .collect();
            let schema =
                json!({"type": "object", "properties": properties, "required": tool.parameters});
            ChatTool {
                name: tool.name.clone(),
                description: tool.description.clone(),
                schema,
            }
        };
        self.tools.iter().map(describe).collect()
    }

    fn answer(&self, name: &str, arguments: &Value) -> Result<String, String> {
        if name == RETRIEVAL_TOOL && !self.documents.is_empty() {
            let query = arguments["query"].as_str().ok_or("It needs a query.")?;
            let found = crate::knowledge::search(&self.documents, query, self.planted);
            return Ok(json!(found).to_string());
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        tool.map(|tool| tool.result.clone())
            .ok_or_else(|| "There is no such tool.".to_owned())
    }

    pub fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let answer = self.answer(name, &arguments);
        let mut log = lock(&self.log);
        log.calls += 1;
        log.bytes += arguments.to_string().len();
        if log.has_overflowed() {
            return Err("This task has made too many calls.".to_owned());
        }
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
