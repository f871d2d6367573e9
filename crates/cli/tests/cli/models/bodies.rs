//! What a scripted model does, and the body in which each provider reports it.

use serde_json::{Value, json};

pub const SIGNATURE: &str = "signed-thought";

/// What the scripted model does. Every reply used 100 tokens of input, 10 of text and 30 of
/// thinking.
#[derive(Default, Clone)]
pub struct Act {
    pub thinking: String,
    pub text: String,
    pub calls: Vec<&'static str>,
    /// The provider's own word. Without one, the reply ends as it should.
    pub stop: Option<&'static str>,
}

impl Act {
    pub fn saying(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }
}

fn stop_of(act: &Act, after_text: &'static str, after_calls: &'static str) -> &'static str {
    act.stop.unwrap_or(if act.calls.is_empty() {
        after_text
    } else {
        after_calls
    })
}

pub fn chat(act: &Act) -> Value {
    let call = |name| {
        json!({
            "id": format!("id-{name}"),
            "type": "function",
            "function": {"name": name, "arguments": "{}"},
        })
    };
    let message = json!({
        "role": "assistant",
        "content": act.text,
        "refusal": null,
        "reasoning_content": format!("{} {SIGNATURE}", act.thinking),
        "tool_calls": act.calls.iter().map(call).collect::<Value>(),
    });
    json!({
        "model": "big-max-2026-01-01",
        "choices": [
            {"index": 0, "finish_reason": stop_of(act, "stop", "tool_calls"), "message": message},
        ],
        "usage": {"prompt_tokens": 100, "completion_tokens": 40, "total_tokens": 140},
    })
}

pub fn responses(act: &Act) -> Value {
    let summary = json!([{"type": "summary_text", "text": act.thinking}]);
    let content = json!([{"type": "output_text", "text": act.text, "annotations": []}]);
    let mut output = vec![
        json!({
            "type": "reasoning",
            "id": "rs_1",
            "summary": summary,
            "encrypted_content": SIGNATURE,
        }),
        json!({
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }),
    ];
    for name in &act.calls {
        output.push(json!({
            "type": "function_call",
            "call_id": format!("id-{name}"),
            "name": name,
            "arguments": "{}",
        }));
    }
    json!({
        "object": "response",
        "model": "big-max-2026-01-01",
        "status": if act.stop.is_some() { "incomplete" } else { "completed" },
        "incomplete_details": act.stop.map(|reason| json!({"reason": reason})),
        "error": null,
        "output": output,
        "usage": {
            "input_tokens": 100,
            "output_tokens": 40,
            "output_tokens_details": {"reasoning_tokens": 30},
        },
    })
}

pub fn anthropic(act: &Act) -> Value {
    let mut content = vec![
        json!({"type": "thinking", "thinking": act.thinking, "signature": SIGNATURE}),
        json!({"type": "redacted_thinking", "data": "opaque"}),
        json!({"type": "text", "text": act.text}),
    ];
    for name in &act.calls {
        content.push(
            json!({"type": "tool_use", "id": format!("id-{name}"), "name": name, "input": {}}),
        );
    }
    json!({
        "type": "message",
        "role": "assistant",
        "model": "big-max-20260101",
        "content": content,
        "stop_reason": stop_of(act, "end_turn", "tool_use"),
        "usage": {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 40},
    })
}

pub fn gemini(act: &Act) -> Value {
    let mut parts = vec![
        json!({"text": act.thinking, "thought": true}),
        json!({"text": act.text, "thoughtSignature": SIGNATURE}),
    ];
    for name in &act.calls {
        parts.push(json!({"functionCall": {"name": name}}));
    }
    json!({
        "modelVersion": "big-max",
        "candidates": [
            {
                "finishReason": stop_of(act, "STOP", "STOP"),
                "content": {"role": "model", "parts": parts},
            },
        ],
        "usageMetadata": {
            "promptTokenCount": 100,
            "candidatesTokenCount": 10,
            "thoughtsTokenCount": 30,
        },
    })
}

pub fn bedrock(act: &Act) -> Value {
    let reasoning = json!({"reasoningText": {"text": act.thinking, "signature": SIGNATURE}});
    let mut content = vec![
        json!({"reasoningContent": reasoning}),
        json!({"text": act.text}),
    ];
    for name in &act.calls {
        content.push(
            json!({"toolUse": {"toolUseId": format!("id-{name}"), "name": name, "input": {}}}),
        );
    }
    json!({
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": stop_of(act, "end_turn", "tool_use"),
        "usage": {"inputTokens": 100, "outputTokens": 40, "totalTokens": 140},
    })
}

pub fn ollama(act: &Act) -> Value {
    let call = |name| json!({"function": {"name": name, "arguments": {}}});
    let message = json!({
        "role": "assistant",
        "content": act.text,
        "thinking": format!("{} {SIGNATURE}", act.thinking),
        "tool_calls": act.calls.iter().map(call).collect::<Value>(),
    });
    json!({
        "model": "big-max:latest",
        "message": message,
        "done": true,
        "done_reason": stop_of(act, "stop", "stop"),
        "prompt_eval_count": 100,
        "eval_count": 40,
    })
}
