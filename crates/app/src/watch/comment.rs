//! The text of a comment. A SIEM may show it as Markdown or HTML, and an intruder may have written parts of its reason.

use probative_core::text::{excerpt, printable};
use probative_triage::Decision;

/// With this, a comment stays under the 1,984 characters that QRadar's console shows.
const LONGEST_REASON: usize = 1000;

/// The text on one line, without what could begin a tag, a link, an image or a mention.
fn inert(text: &str) -> String {
    let one_line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let replaced = one_line.chars().map(|character| match character {
        '<' => '‹',
        '>' => '›',
        '[' => '(',
        ']' => ')',
        '`' => '\'',
        '@' => '＠',
        other => other,
    });
    let unlinked = replaced
        .collect::<String>()
        .replace("://", "(:)//")
        .replace("www.", "www(.)");
    excerpt(&unlinked, LONGEST_REASON)
}

/// `public_url` is where the server can be reached, if that is known.
pub(super) fn comment_on(decision: &Decision, public_url: Option<&str>) -> String {
    let id = &decision.decision_id;
    let mut lines = vec![format!(
        "Probative's verdict: {}",
        decision.outcome().name()
    )];
    if let Some(confidence) = decision.confidence {
        lines.push(format!("Confidence: {confidence}"));
    }
    if let Some(reasoning) = &decision.reasoning {
        lines.push(format!(
            "The agent's reason, which may quote the alert: {}",
            inert(reasoning)
        ));
    }
    lines.push(match public_url {
        Some(url) => format!("Decision: {}/api/v1/triage/{id}", url.trim_end_matches('/')),
        None => format!("Decision: {id}"),
    });
    lines.join("\n\n")
}
