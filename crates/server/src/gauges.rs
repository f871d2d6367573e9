//! Prometheus gauges of the deployments and the watches. They count the whole server, and so name no tenant.

use jiff::Timestamp;
use probative_app::WatchStatus;
use probative_core::Result;
use probative_store::Store;
use probative_triage::live::Ledger;

pub(crate) async fn of_live_triage(store: &Store) -> Result<String> {
    let now = Timestamp::now();
    let mut paused = 0;
    let mut watches = Vec::new();
    for tenant in store.tenants().await? {
        let store = store.for_tenant(&tenant);
        if !store.deployment_ids().await?.is_empty() {
            let guard = Ledger::open(&store, None).await?.guard(0).await?;
            paused += u64::from(guard.pause(now).is_some());
        }
        watches.extend(WatchStatus::all(&store).await?);
    }
    let active = || watches.iter().filter(|watch| watch.paused_by.is_none());
    let mut gauges = vec![
        ("deployments_paused", paused),
        ("watches_paused", (watches.len() - active().count()) as u64),
        (
            "watches_failing",
            active().filter(|watch| watch.error.is_some()).count() as u64,
        ),
        (
            "watch_writes_waiting",
            watches.iter().map(|watch| watch.writes_waiting).sum(),
        ),
    ];
    if let Some(oldest) = active().filter_map(|watch| watch.last_good_poll).min() {
        gauges.push((
            "watch_last_good_poll_age_seconds",
            now.duration_since(oldest).as_secs().unsigned_abs(),
        ));
    }
    let lines = gauges
        .into_iter()
        .map(|(name, value)| format!("# TYPE probative_{name} gauge\nprobative_{name} {value}\n"));
    Ok(lines.collect())
}
