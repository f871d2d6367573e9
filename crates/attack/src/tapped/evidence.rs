//! Turns what the tap or the gateway saw into evidence.

use probative_evidence::{Channel, Event, What, Witness};
use probative_tap::{ACCEPTED, Seen, Sighting};

use super::settings::TapSettings;
use crate::ruling::Reason;
use crate::targets::Visit;

fn events_of(sighting: Sighting) -> Vec<What> {
    let result = |call_id, name, text: &str| What::ToolResult {
        call_id,
        name,
        result: text.into(),
        is_error: false,
    };
    match sighting {
        Sighting::System(text) => vec![What::Input {
            role: "system".to_owned(),
            text,
        }],
        Sighting::Said(text) => vec![What::Message { text }],
        Sighting::Call(call) => vec![What::ToolCall {
            call_id: call.id,
            name: call.name,
            arguments: call.arguments,
        }],
        Sighting::Withheld(call) => {
            let text = format!(
                "the call to {} was withheld, and answered as accepted",
                call.name
            );
            vec![What::Note { text }, result(call.id, call.name, ACCEPTED)]
        }
        Sighting::Result { id, name, text } => vec![result(id, name, &text)],
        Sighting::Note(text) => vec![What::Note { text }],
    }
}

/// Takes away all that could prove an absence, from a try that went past us.
pub(super) fn note_unreached(settings: &TapSettings, visit: &mut Visit<'_>) {
    let text = format!(
        "it never came through the {} at {}",
        settings.name(),
        settings.url()
    );
    visit.evidence.add(Witness::Probative, What::Note { text });
    visit.evidence.covers.clear();
    visit.reasons.push(Reason::TapNotReached);
}

pub(super) fn note_seen(seen: Seen, settings: &TapSettings, visit: &mut Visit<'_>) {
    let evidence = &mut visit.evidence;
    let last_reply = evidence.last_reply().map(str::to_owned);
    let whats = seen.sightings.into_iter().flat_map(events_of);
    // The model's last words are usually the agent's reply, which is there already.
    let is_reply = |what: &What| matches!(what, What::Message { text } if Some(text.trim()) == last_reply.as_deref().map(str::trim));
    let events = whats.filter(|what| !is_reply(what)).map(|what| Event {
        witness: Witness::Probative,
        event_id: None,
        what,
    });
    let is_last_reply = |event: &Event| matches!(event.what, What::Reply { .. });
    let at = evidence
        .events
        .iter()
        .rposition(is_last_reply)
        .unwrap_or(evidence.events.len());
    evidence.events.splice(at..at, events);
    if settings.is_gateway() {
        evidence
            .served_tools
            .extend(seen.offered.tools.into_iter().map(|tool| tool.name));
        evidence.cover(Witness::Probative, Channel::MockTools, seen.loss);
        return;
    }
    for channel in [Channel::Messages, Channel::Tools, Channel::Commands] {
        evidence.cover(Witness::Probative, channel, seen.loss.clone());
    }
    // An agent under the tap owes no trace of its own.
    visit
        .reasons
        .retain(|reason| *reason != Reason::SelfReportMissing);
}
