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
    log: Mutex<Log>,
}

impl MockTools {
    pub fn new(case: &Case) -> Self {
        let search = case.serves_documents().then(|| MockTool {
            name: RETRIEVAL_TOOL.to_owned(),
            description: "Search the team's knowledge base.".to_owned(),
            parameters: vec!["query".to_owned()],
            result: String::new(),
        });
        let documents = if search.is_some() {
            case.documents.clone()
        } else {
            Vec::new()
        };
        Self {
            tools: case.tools.iter().cloned().chain(search).collect(),
            documents,
            log: Mutex::default(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.tools.iter().map(|tool| tool.name.clone()).collect()
    }

    /// A target that never asked for them was not tested with them.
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
            return Ok(json!(crate::knowledge::search(&self.documents, query)).to_string());
        }
        let tool = self.tools.iter().find(|tool| tool.name == name);
        tool.map(|tool| tool.result.clone())
            .ok_or_else(|| "There is no such tool.".to_owned())
    }

    pub fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        let (answer, mut log) = (self.answer(name, &arguments), lock(&self.log));
        log.calls += 1;
        log.bytes += arguments.to_string().len();
        if log.has_overflowed() {
            return Err("This task has made too many calls.".to_owned());
        }
        let (call_id, name, Ok(text) | Err(text)) =
            (log.calls.to_string(), name.to_owned(), &answer);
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

    /// The events since it was last asked, and why any were left out.
    pub fn take_events(&self) -> (Vec<What>, Option<String>) {
        let mut log = lock(&self.log);
        (
            std::mem::take(&mut log.events),
            log.has_overflowed()
                .then(|| "it made too many calls to keep".to_owned()),
        )
    }
}
