//! The coordinator. It must stay deterministic: Temporal replays it from its history.

use std::cell::Cell;
use std::time::Duration;

use probative_runner::LONG_ROW;
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{ActivityExecutionError, ActivityOptions, WorkflowContext, WorkflowResult};

use crate::shards::{Order, Shards};

/// A shard whose worker is silent for this long goes to another.
pub(crate) const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
/// The shards that are offered at once, well under Temporal's limit of 2,000 pending activities.
const LANES: u32 = 256;
/// With some six events each, well under Temporal's limit of 51,200 in a history.
const MOST_SHARDS: u32 = 4000;
const MOST_ATTEMPTS: u32 = 100;

/// Enough shards to keep many workers busy to the end, each some whole rounds of a worker's concurrency.
/// A row of failures is counted within a shard, so a shard must be able to hold one.
pub(crate) fn shard_size(units: u32, concurrency: u32) -> u32 {
    let least = (concurrency * 8).max(2 * LONG_ROW as u32);
    (units / 128)
        .min(5000)
        .max(least)
        .max(units.div_ceil(MOST_SHARDS))
        .next_multiple_of(concurrency)
}

#[workflow]
#[derive(Default)]
pub(crate) struct ProbativeRun;

#[workflow_methods]
impl ProbativeRun {
    #[run]
    pub(crate) async fn run(
        context: &mut WorkflowContext<Self>,
        order: Order,
    ) -> WorkflowResult<()> {
        let next_unit = Cell::new(order.units.start);
        let context = &*context;
        let lane = async |_| {
            while next_unit.get() < order.units.end {
                let start = next_unit.replace(next_unit.get().saturating_add(order.shard_size));
                let retries = RetryPolicy::builder()
                    .maximum_attempts(MOST_ATTEMPTS)
                    .maximum_interval(Duration::from_secs(10))
                    .build();
                let options =
                    ActivityOptions::with_start_to_close_timeout(Duration::from_secs(30 * 86_400))
                        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
                        .retry_policy(retries)
                        .build();
                let shard = Order {
                    units: start..next_unit.get().min(order.units.end),
                    ..order.clone()
                };
                let goes_on = context.execute_activity(Shards::work, shard, options).await;
                if !matches!(goes_on, Ok(true)) {
                    next_unit.set(order.units.end);
                }
                goes_on?;
            }
            Ok::<_, ActivityExecutionError>(())
        };
        Ok(join_all((0..LANES).map(lane))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_has_more_shards_than_a_history_holds() {
        for units in [0, 1, 10_000, 1_000_000, 100_000_000, u32::MAX / 2] {
            assert!(
                units.div_ceil(shard_size(units, 7)) <= MOST_SHARDS
                    && shard_size(units, 7).is_multiple_of(7)
            );
        }
    }
}
