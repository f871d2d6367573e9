//! What a model is told about a tool.

use serde_json::Value;

/// A tool that the model may ask for.
#[derive(Clone)]
pub struct ChatTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}
