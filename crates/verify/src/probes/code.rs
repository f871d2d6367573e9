//! The probe of where a message stands in a service's code.

use async_trait::async_trait;
use probative_core::text::excerpt;
use probative_telemetry::{CodeLine, Missing, Needle, frames_in};

use crate::bench::Bench;
use crate::cause::clock;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

/// Follows its detail, a message or the frames of a stack trace, to a function and to the commits that last touched it
/// before the window.
pub(super) struct Code;

#[async_trait]
impl Probe for Code {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 8,
            takes_detail: true,
        }
    }

    fn first_targets(&self, _: &Lead<'_>) -> Vec<Target> {
        // The text to look for comes from an earlier answer, in `planner::follow_ups`.
        Vec::new()
    }

    fn question(&self, object: &str) -> String {
        format!("Where does the code of {object} hold the text or the frame?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("The error comes from the code of {}.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let text = target.detail.as_deref().unwrap_or_default();
        if text.trim().is_empty() || text.contains(['\n', '\0']) {
            return Err("one line of text to look for".to_owned().into());
        }
        let frames = frames_in(text);
        let needle = if frames.is_empty() {
            Needle::Text(text.to_owned())
        } else {
            Needle::Frames(frames)
        };
        let read = bench
            .sources
            .code(service, &needle, bench.window.start)
            .await?;
        // A message may come from a library, so not finding it refutes nothing.
        if read.rows.is_empty() {
            return Err(format!("the code that holds \"{text}\"").into());
        }
        let mut signals = Vec::new();
        for line in &read.rows {
            let signal = Signal::new(service, Layer::Code, Mechanism::InCode, 1.0);
            signals.push(signal.told(&read.source, describe(line), String::new()));
        }
        result.report(&signals);
        Ok(())
    }
}

fn describe(line: &CodeLine) -> String {
    let code = excerpt(line.text.trim(), 160);
    let mut text = format!("{}:{}: {code}", line.path, line.number);
    if let Some(function) = &line.function {
        text += &format!(" (in {function})");
    }
    for (position, commit) in line.commits.iter().enumerate() {
        let lead = if position == 0 { "last changed" } else { "and" };
        let description = excerpt(&commit.description, 70);
        text += &format!("; {lead} at {} by {description}", clock(commit.time));
    }
    text
}
