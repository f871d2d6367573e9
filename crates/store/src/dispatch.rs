//! What the workers on one run share: its budget, its rate and its reason to stop. PostgreSQL keeps the clock.

use std::time::Duration;

use probative_core::Result;

use crate::Store;
use crate::sql::failed;

const BILLIONTHS: f64 = 1e9;

/// Permission to make one call, after a wait.
pub struct Turn {
    pub wait: Duration,
    /// The money that was set aside for it.
    reserved: i64,
}

impl Store {
    /// Hands a run to the workers. What was spent is kept if they are still working on it.
    pub async fn dispatch(&self, run_id: &str, body: &str) -> Result<()> {
        let delete =
            "DELETE FROM dispatches WHERE tenant = $1 AND run_id = $2 AND halt IS NOT NULL";
        self.write(self.scoped(delete).bind(run_id)).await?;
        let upsert = "INSERT INTO dispatches (tenant, run_id, body) VALUES ($1, $2, $3) ON \
                      CONFLICT (tenant, run_id) DO UPDATE SET body = excluded.body";
        self.write(self.scoped(upsert).bind(run_id).bind(body))
            .await?;
        Ok(())
    }

    /// A dispatch's body, and why it was stopped if it was.
    pub async fn dispatched(&self, run_id: &str) -> Result<Option<(String, Option<String>)>> {
        let query =
            sqlx::query_as("SELECT body, halt FROM dispatches WHERE tenant = $1 AND run_id = $2");
        query
            .bind(&self.tenant)
            .bind(run_id)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)
    }

    /// Stops the workers on a run. If it was stopped already, the first reason stays.
    pub async fn halt_dispatch(&self, run_id: &str, reason: &str) -> Result<()> {
        let sql =
            "UPDATE dispatches SET halt = COALESCE(halt, $3) WHERE tenant = $1 AND run_id = $2";
        self.write(self.scoped(sql).bind(run_id).bind(reason))
            .await?;
        Ok(())
    }

    /// Books one call, or returns `None` if that would pass a limit. A call is taken to cost as much
    /// as the dearest so far.
    pub async fn take_turn(
        &self,
        run_id: &str,
        max_calls: Option<u64>,
        max_cost: Option<f64>,
        period: Duration,
    ) -> Result<Option<Turn>> {
        let query = sqlx::query_as(
            "WITH clock AS (SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1e6 AS BIGINT) \
             AS now) UPDATE dispatches SET calls = calls + 1, money = money + dearest_call, \
             next_turn = GREATEST(next_turn, now) + $5 FROM clock WHERE tenant = $1 AND run_id \
             = $2 AND calls < $3 AND money + dearest_call <= $4 RETURNING next_turn - $5 - now, \
             dearest_call",
        );
        let max_calls = max_calls.map_or(i64::MAX, |calls| calls.min(i64::MAX as u64) as i64);
        let max_money = max_cost.map_or(i64::MAX, |cost| (cost * BILLIONTHS) as i64);
        let query = query
            .bind(&self.tenant)
            .bind(run_id)
            .bind(max_calls)
            .bind(max_money)
            .bind(period.as_micros() as i64);
        let turn: Option<(i64, i64)> = query
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(turn.map(|(wait, reserved)| Turn {
            wait: Duration::from_micros(wait as u64),
            reserved,
        }))
    }

    /// Puts what a call cost in the place of what was set aside, and holds every worker back if the server said to wait.
    pub async fn settle_turn(
        &self,
        run_id: &str,
        turn: Turn,
        cost: Option<f64>,
        hold_back: Duration,
    ) -> Result<()> {
        let update = self.scoped(
            "UPDATE dispatches SET money = money + $3 - $4, dearest_call = \
             GREATEST(dearest_call, $3), next_turn = GREATEST(next_turn, CAST(EXTRACT(EPOCH \
             FROM clock_timestamp()) * 1e6 AS BIGINT) + $5) WHERE tenant = $1 AND run_id = $2",
        );
        let cost = cost.map_or(turn.reserved, |cost| (cost * BILLIONTHS).round() as i64);
        let update = update
            .bind(run_id)
            .bind(cost)
            .bind(turn.reserved)
            .bind(hold_back.as_micros() as i64);
        self.write(update).await?;
        Ok(())
    }
}
