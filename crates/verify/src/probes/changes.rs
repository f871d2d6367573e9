//! The probe of what was changed in a service.

use async_trait::async_trait;
use probative_core::text::excerpt;
use probative_telemetry::{Change, Missing, Period, Read, timestamp};

use crate::bench::{Bench, HOUR};
use crate::probe::{Hypothesis, Lead, Probe, Profile, Scope, Target};
use crate::probe_result::ProbeResult;
use crate::signal::{Layer, Mechanism, Signal};

const HOURS_OF_CHANGES: f64 = 6.0;
/// Changes that are no further apart than this belong to one release.
const ONE_RELEASE: f64 = HOUR / 2.0;
/// A change is held against those of so many other services.
const PEERS_ASKED: usize = 20;
/// The clocks and the samples that date a change and a symptom may differ by so many seconds.
const SLACK: f64 = 60.0;

/// Lists the changes to a service. A more recent change is a stronger signal.
pub(super) struct Changes;

#[async_trait]
impl Probe for Changes {
    fn profile(&self) -> Profile {
        Profile {
            scope: Scope::Fault,
            turn: 4,
            takes_detail: false,
        }
    }

    fn first_targets(&self, lead: &Lead<'_>) -> Vec<Target> {
        vec![Target::new(lead.suspect)]
    }

    fn question(&self, object: &str) -> String {
        format!("What was changed in {object} in the hours before?")
    }

    fn assertion(&self, target: &Target, _: &Hypothesis) -> String {
        format!("{} was changed shortly before.", target.object)
    }

    async fn run(
        &self,
        bench: &Bench<'_>,
        target: &Target,
        result: &mut ProbeResult,
    ) -> Result<(), Missing> {
        let service = &target.object;
        let changes = telling_changes(bench, service, None).await?;
        result.is_unfinished |= changes.is_cut;
        result.report(&changes.signals);
        for line in changes.common {
            result.say(&changes.source, line);
        }
        if result.lines.is_empty() {
            let line = format!(
                "{service}: no change is recorded in the window \
                 or the {HOURS_OF_CHANGES} hours before"
            );
            result.say(&changes.source, line);
        }
        Ok(())
    }
}

/// The changes to one service.
#[derive(Default)]
pub(super) struct ServiceChanges {
    source: String,
    is_cut: bool,
    /// The changes that stand apart, the strongest first.
    pub signals: Vec<Signal>,
    /// The lines about changes that most services had.
    common: Vec<String>,
}

/// The changes of every source that has any, with the cluster's last rollout.
async fn changes_of(
    bench: &Bench<'_>,
    service: &str,
    period: &Period,
) -> Result<Read<Change>, Missing> {
    let recorded = bench.sources.changes(service, period).await;
    let Ok(workloads) = bench.workloads().await else {
        return recorded;
    };
    let cluster = &workloads.cluster;
    let mut read = match recorded {
        Ok(read) => read,
        Err(missing) if missing.is_unfinished => return Err(missing),
        Err(_) => Read::whole(&cluster.source, Vec::new()),
    };
    let own = cluster.workloads.iter().filter(|own| own.name == service);
    let rollouts = own.filter_map(|own| own.rollout.as_ref());
    for rollout in rollouts.filter(|rollout| period.contains(&rollout.time)) {
        if read.rows.is_empty() {
            read.source.clone_from(&cluster.source);
        }
        let mut description = "a rollout".to_owned();
        if !rollout.differences.is_empty() {
            description += &format!(", in which {}", rollout.differences.join("; "));
        }
        let time = rollout.time;
        read.rows.push(Change { time, description });
    }
    Ok(read)
}

/// The times at which each of some other services was changed.
async fn changes_of_peers(bench: &Bench<'_>, service: &str, period: &Period) -> Vec<Vec<f64>> {
    let graph = bench.graph().await;
    let peers = graph
        .services()
        .filter(|peer| *peer != service && !graph.is_node(peer));
    let peers: Vec<&str> = peers.take(PEERS_ASKED).collect();
    let mut times = Vec::new();
    for peer in peers {
        if let Ok(read) = changes_of(bench, peer, period).await {
            times.push(read.rows.iter().map(|change| change.time).collect());
        }
    }
    times
}

/// The changes to a service before its trouble began, or up to the window's end if that time is not known.
pub(super) async fn telling_changes(
    bench: &Bench<'_>,
    service: &str,
    began: Option<f64>,
) -> Result<ServiceChanges, Missing> {
    let onset = began.unwrap_or(bench.window.start);
    let period = onset - HOURS_OF_CHANGES * HOUR..bench.window.end;
    let mut read = changes_of(bench, service, &period).await?;
    read.rows
        .retain(|change| began.is_none_or(|began| change.time <= began + SLACK));
    let mut found = ServiceChanges {
        source: read.source,
        is_cut: read.is_cut,
        ..ServiceChanges::default()
    };
    if read.rows.is_empty() {
        return Ok(found);
    }
    let peers = changes_of_peers(bench, service, &period).await;
    for change in &read.rows {
        let time = format!("{:.0}", timestamp(change.time));
        let text = format!(
            "{service} was changed at {time}: {}",
            excerpt(&change.description, 200)
        );
        let is_with_it = |other: &f64| (other - change.time).abs() <= ONE_RELEASE;
        let alike = peers
            .iter()
            .filter(|times| times.iter().any(is_with_it))
            .count();
        if alike >= 2 && alike * 2 > peers.len() {
            let all = peers.len();
            found.common.push(format!(
                "No evidence, since {alike} of {all} other services were changed too: {text}"
            ));
            continue;
        }
        let hours_before = ((onset - change.time) / HOUR).max(0.0);
        let signal = Signal::new(
            service,
            Layer::Changes,
            Mechanism::Change,
            1.0 / (1.0 + hours_before),
        );
        found
            .signals
            .push(signal.told(&found.source, text, time).since(change.time));
    }
    found
        .signals
        .sort_by(|a, b| b.strength.total_cmp(&a.strength));
    Ok(found)
}
