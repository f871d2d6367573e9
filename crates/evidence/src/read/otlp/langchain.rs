//! LangChain's instrumentations record its callbacks' objects in place of a tool's arguments and result.

use probative_core::text::scalar;
use serde_json::Value;

use super::step::{ToolRun, structured};

/// Finds the members of a `ToolMessage`, in either of the ways that LangChain writes one.
fn tool_message(result: &Value) -> Option<&Value> {
    [&result["data"], &result["kwargs"], result]
        .into_iter()
        .find(|message| message["type"] == "tool" && message.get("tool_call_id").is_some())
}

/// Takes the arguments and the result out of their wrappers. Any other run is returned as it is.
pub(super) fn unwrapped(mut run: ToolRun) -> ToolRun {
    let mut call_id = None;
    let callback = &run.call.arguments;
    if callback.get("input_str").is_some() && callback.get("kwargs").is_some() {
        call_id = scalar(&callback["kwargs"]["tool_call_id"]);
        run.call.arguments = match &callback["inputs"] {
            Value::Null => structured(&callback["input_str"]),
            inputs => inputs.clone(),
        };
        if let Some(output) = run.result.get("output") {
            run.result = output.clone();
        }
    }
    if let Some(message) = tool_message(&run.result) {
        call_id = call_id.or(scalar(&message["tool_call_id"]));
        run.is_error |= message["status"] == "error";
        run.result = structured(&message["content"]);
    }
    if run.call.id.is_empty() {
        run.call.id = call_id.unwrap_or_default();
    }
    run
}
