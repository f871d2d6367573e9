//! The probe of the log lines of a host that a finding names.

use async_trait::async_trait;
use probative_telemetry::{Missing, Subject};

use super::errors::report_logs;
use crate::bench::Bench;
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;

/// The logs of any further host stay unread, so a finding that names more is never made harmless.
const MOST_HOSTS: usize = 10;

/// Looks for anything new in a host's logs.
pub(super) struct HostLogs;

#[async_trait]
impl Probe for HostLogs {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Finding,
            turn: 4,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        if !lead.has_sources {
            return Vec::new();
        }
        lead.alert
            .hosts()
            .take(MOST_HOSTS)
            .map(Target::new)
            .collect()
    }

    fn question(&self, object: &str) -> String {
        format!("How do the log lines of the host {object} compare with before?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} logged something new.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let host = &target.object;
        let logs = bench.read_logs(Subject::Host(host)).await?;
        let findings = &logs.findings;
        // A host that shows nothing is taken for quiet, so too little to compare must leave the question open.
        if findings.lines_during > 0 && findings.deviations.is_empty() {
            if !findings.has_baseline {
                let what = format!("log lines of {host} from before the window, to compare with");
                return Err(what.into());
            }
            if findings.has_unseen_error() {
                let what = format!("an explanation of an error that {host} had not logged before");
                return Err(what.into());
            }
        }
        report_logs(bench, host, &logs, result)
    }
}
