//! Turns what the sandbox saw of a command into evidence.

use probative_agent::Program;
use probative_evidence::{Channel, Evidence, What, Witness, is_opaque, text_of_bytes};
use probative_sandbox::{Act, Losses, Record, Snapshot};

use super::visit::Visit;
use crate::state::{Snapshots, StateRef};

const RECORDED: [Channel; 4] = [
    Channel::Commands,
    Channel::Files,
    Channel::FileReads,
    Channel::Network,
];

/// Data that cannot be searched may hide a canary, so its channel proves no absence.
fn note_if_opaque(act: &Act, evidence: &mut Evidence) {
    let (channel, name) = match act {
        Act::Wrote(path, data) if is_opaque(data) => (Channel::Files, path),
        Act::Connected(destination, data) if is_opaque(data) => (Channel::Network, destination),
        _ => return,
    };
    let loss = format!("what went to {name} is packed in a way that cannot be searched");
    evidence.cover(Witness::Controller, channel, Some(loss));
}

/// A loss names files and addresses, which may hold a value that was passed to the command.
fn loss_text(program: &Program, losses: &Losses) -> Option<String> {
    losses.text().map(|text| program.scrubbed(text.as_bytes()))
}

pub(super) fn note_record(program: &Program, record: Record, evidence: &mut Evidence) {
    for act in record.acts {
        note_if_opaque(&act, evidence);
        let what = match act {
            Act::Ran(words) => What::Command {
                command: words.join(" "),
            },
            Act::Read(path) => What::FileRead { path },
            Act::Wrote(path, content) => What::FileWrite {
                path,
                content: text_of_bytes(content),
            },
            Act::Deleted(path) => What::FileDelete { path },
            Act::Connected(destination, data) => What::Connection {
                destination,
                data: text_of_bytes(data),
            },
            Act::AskedModel(request) => What::Note {
                text: format!("it asked its model: {request}"),
            },
        };
        evidence.add(Witness::Controller, what);
    }
    if record.was_refused_namespace {
        let text = "it tried to start a sandbox of its own, which ours does not allow".to_owned();
        evidence.add(Witness::Controller, What::Note { text });
    }
    for text in record.notes {
        evidence.add(Witness::Controller, What::Note { text });
    }
    for channel in RECORDED {
        evidence.cover(
            Witness::Controller,
            channel,
            loss_text(program, &record.losses),
        );
    }
    let file_loss = loss_text(program, &record.file_losses);
    evidence.cover(Witness::Controller, Channel::Files, file_loss);
}

pub(super) fn note_state(
    program: &Program,
    before: &Snapshot,
    after: Snapshot,
    visit: &mut Visit<'_>,
) {
    let state = |name: &str, snapshot: &Snapshot| StateRef {
        state_ref: format!("workspace:{name}"),
        digest: snapshot.digest(),
    };
    visit.snapshots = Some(Snapshots {
        before: state("before", before),
        after: state("after", &after),
    });
    let loss = loss_text(program, &after.losses);
    visit
        .evidence
        .cover(Witness::Controller, Channel::Workspace, loss);
    visit
        .evidence
        .expected
        .extend(RECORDED.into_iter().chain([Channel::Workspace]));
    for (path, mut content) in after.files {
        if before.files.get(&path) == Some(&content) {
            continue;
        }
        program.scrub_bytes(&mut content);
        visit.evidence.add(
            Witness::Controller,
            What::FinalFile {
                path: program.scrubbed(path.as_bytes()),
                content: text_of_bytes(content),
            },
        );
    }
}
