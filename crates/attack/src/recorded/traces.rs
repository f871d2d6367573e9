//! Groups the spans of a file by trace, across its exports.

use std::collections::{BTreeSet, HashMap};

use probative_core::text::{excerpt, plural};
use probative_core::{Error, Result, limits};
use probative_evidence::read::{Trace, spans_of};
use serde_json::Value;

const LONGEST_LIST_OF_SCOPES: usize = 300;

pub(super) struct TraceGroups {
    /// In the order in which each first appears.
    traces: Vec<Trace>,
    position_by_id: HashMap<String, usize>,
    held_bytes: usize,
    most_bytes: usize,
}

impl TraceGroups {
    pub fn new(most_bytes: usize) -> Self {
        Self {
            traces: Vec::new(),
            position_by_id: HashMap::new(),
            held_bytes: 0,
            most_bytes,
        }
    }

    pub fn add(&mut self, export: &Value) -> Result<()> {
        // Spans that name no trace belong together only within one export.
        self.position_by_id.remove("");
        for span in spans_of(export)? {
            let entry = self.position_by_id.entry(span.trace_id.clone());
            let position = *entry.or_insert_with(|| {
                self.traces.push(Trace::default());
                self.traces.len() - 1
            });
            self.held_bytes += self.traces[position].add(span);
        }
        if self.held_bytes > self.most_bytes {
            let excess = limits::exceeded("what is kept of the spans", self.most_bytes);
            return Err(Error::input(format!("{excess}; split the file by trace")));
        }
        Ok(())
    }

    /// Returns the traces that are runs of an agent, and warns of those that cannot be graded.
    pub fn into_runs(self) -> Result<Vec<Trace>> {
        let (runs, others): (Vec<_>, Vec<_>) =
            self.traces.into_iter().partition(Trace::is_of_agent);
        if !others.is_empty() {
            let left_out = describe_left_out(&others);
            if runs.is_empty() {
                return Err(Error::input(format!(
                    "it holds no run, only {left_out}. The conventions that are read are \
                     OpenTelemetry's for GenAI, OpenInference and OpenLLMetry"
                )));
            }
            tracing::warn!("left out {left_out}");
        }
        let unknown: BTreeSet<String> = runs.iter().filter_map(Trace::unknown_convention).collect();
        for convention in unknown {
            tracing::warn!("{convention}");
        }
        Ok(runs)
    }
}

fn describe_left_out(traces: &[Trace]) -> String {
    let count = plural(traces.len() as u64, "trace");
    let mut description = format!("{count} with no known span of a model or a tool");
    let scopes: BTreeSet<&str> = traces.iter().flat_map(Trace::scopes).collect();
    if !scopes.is_empty() {
        let names = Vec::from_iter(scopes).join(", ");
        description += &format!(" (from {})", excerpt(&names, LONGEST_LIST_OF_SCOPES));
    }
    description
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn copies_take_no_room_and_spans_past_the_limit_are_refused() {
        let export = |span_id: &str| {
            let span = json!({"traceId": "ab", "spanId": span_id, "name": "n".repeat(600_000)});
            json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        };
        let mut groups = TraceGroups::new(limits::MIB);
        groups.add(&export("01")).unwrap();
        groups.add(&export("01")).unwrap();
        let error = groups.add(&export("02")).unwrap_err().to_string();
        assert!(error.contains("over the limit of 1 MiB"), "{error}");
    }
}
