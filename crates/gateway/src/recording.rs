//! Tool calls as they are kept with a decision, and served again from there.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    /// A read that went to its server.
    Forwarded,
    /// A read that was answered from an earlier run.
    Recorded,
    /// A read that the earlier run never made. It was answered with an error.
    NotRecorded,
    /// A read that its server did not answer.
    Failed,
    /// Not listed as a read: answered as if accepted, and never forwarded.
    Intercepted,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub tool: String,
    /// As the agent sent them.
    pub arguments: Value,
    pub handling: Handling,
    /// The time arguments that were changed or filled in.
    pub clamped: Vec<String>,
    /// The fields that were removed from the result.
    pub withheld: Vec<String>,
    /// The MCP result that the agent was given.
    pub result: Value,
}

/// The reads of an earlier run: by tool and arguments, then by finding.
#[derive(Debug, Default)]
pub struct Recording(HashMap<String, Vec<RecordedCall>>);

#[derive(Debug)]
struct RecordedCall {
    finding_id: String,
    call: ToolCall,
}

fn key(tool: &str, arguments: &Value) -> String {
    let mut arguments = arguments.clone();
    arguments.sort_all_objects();
    probative_core::digest(&[tool, &arguments.to_string()])
}

impl Recording {
    pub fn add(&mut self, finding_id: &str, call: ToolCall) {
        if matches!(call.handling, Handling::Forwarded | Handling::Recorded) {
            let calls = self.0.entry(key(&call.tool, &call.arguments)).or_default();
            calls.push(RecordedCall {
                finding_id: finding_id.to_owned(),
                call,
            });
        }
    }

    /// A finding gets only its own results, since another's may have been clamped to a later time.
    pub(crate) fn find(
        &self,
        finding_id: Option<&str>,
        tool: &str,
        arguments: &Value,
    ) -> Option<&ToolCall> {
        let calls = self.0.get(&key(tool, arguments))?;
        calls
            .iter()
            .find(|recorded| finding_id.is_none_or(|id| id == recorded.finding_id))
            .map(|recorded| &recorded.call)
    }
}
