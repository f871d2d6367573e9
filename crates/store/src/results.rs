//! A run's units and results. Each result is taken once, under its key.

use std::ops::Range;

use probative_core::Result;
use probative_core::limits::MIB;

use crate::Store;
use crate::sql::{Insert, Tx, failed};

/// Units are read this many at a time, so that memory does not grow with the run.
pub(crate) const PAGE: u32 = 512;
/// Fewer are read where they and their results hold more than this.
pub const PAGE_BYTES: usize = 8 * MIB;

#[derive(Debug, Clone)]
pub struct StoredUnit {
    /// Units are numbered from 0, without gaps.
    pub index: u32,
    /// What the agent is given.
    pub input: String,
    /// What the agent's answer is held against.
    pub reference: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskKey {
    pub unit: u32,
    pub agent: u32,
    pub repeat: u32,
    pub step: u32,
}

#[derive(Debug, Clone)]
pub struct StoredResult {
    pub key: TaskKey,
    pub failed: bool,
    pub body: String,
}

pub(crate) const UNITS: Insert = Insert {
    table: "units",
    columns: &["run_id", "unit", "input", "reference"],
    on_conflict: "",
};
/// A result stays, unless it is a failure and the agent was asked again.
const RESULTS: Insert = Insert {
    table: "results",
    columns: &[
        "run_id",
        "unit",
        "agent",
        "repeat_index",
        "step",
        "failed",
        "body",
    ],
    on_conflict: "ON CONFLICT (tenant, run_id, unit, agent, repeat_index, step) DO UPDATE SET \
                  failed = excluded.failed, body = excluded.body WHERE results.failed = 1",
};

impl Store {
    pub(crate) async fn insert_results(
        &self,
        tx: &mut Tx,
        run_id: &str,
        results: &[StoredResult],
    ) -> Result<()> {
        self.insert(tx, &RESULTS, results, |row, result| {
            row.bind(run_id)
                .bind(i64::from(result.key.unit))
                .bind(i64::from(result.key.agent))
                .bind(i64::from(result.key.repeat))
                .bind(i64::from(result.key.step))
                .bind(i64::from(result.failed))
                .bind(&result.body)
        })
        .await
    }

    pub async fn put_results(&self, run_id: &str, results: &[StoredResult]) -> Result<()> {
        let mut tx = self.begin().await?;
        self.insert_results(&mut tx, run_id, results).await?;
        tx.commit().await.map_err(failed)
    }

    /// The first units of a range, each with its results in the order of their keys. Empty at the end.
    pub async fn page(
        &self,
        run_id: &str,
        units: Range<u32>,
    ) -> Result<Vec<(StoredUnit, Vec<StoredResult>)>> {
        let mut units = units.start..units.end.min(units.start.saturating_add(PAGE));
        if units.len() > 1 {
            units = self.units_within(run_id, units, PAGE_BYTES).await?.units;
        }
        let from = i64::from(units.start);
        let to = i64::from(units.end);
        let mut page = Vec::new();
        for unit in self.units_between(run_id, from, to).await? {
            page.push((unit, Vec::new()));
        }
        for result in self.results_between(run_id, from, to).await? {
            if let Some((_, results)) = page.get_mut((result.key.unit - units.start) as usize) {
                results.push(result);
            }
        }
        Ok(page)
    }

    async fn units_between(&self, run_id: &str, from: i64, to: i64) -> Result<Vec<StoredUnit>> {
        let rows: Vec<(i64, String, String)> = sqlx::query_as(
            "SELECT unit, input, reference FROM units WHERE tenant = $1 AND run_id = $2 AND \
             unit >= $3 AND unit < $4 ORDER BY unit",
        )
        .bind(&self.tenant)
        .bind(run_id)
        .bind(from)
        .bind(to)
        .fetch_all(&mut *self.reader().await?)
        .await
        .map_err(failed)?;
        let units = rows
            .into_iter()
            .map(|(index, input, reference)| StoredUnit {
                index: index as u32,
                input,
                reference,
            });
        Ok(units.collect())
    }

    async fn results_between(&self, run_id: &str, from: i64, to: i64) -> Result<Vec<StoredResult>> {
        let rows: Vec<(i64, i64, i64, i64, i64, String)> = sqlx::query_as(
            "SELECT unit, agent, repeat_index, step, failed, body FROM results WHERE tenant = \
             $1 AND run_id = $2 AND unit >= $3 AND unit < $4 ORDER BY unit, agent, \
             repeat_index, step",
        )
        .bind(&self.tenant)
        .bind(run_id)
        .bind(from)
        .bind(to)
        .fetch_all(&mut *self.reader().await?)
        .await
        .map_err(failed)?;
        let mut results = Vec::with_capacity(rows.len());
        for (unit, agent, repeat, step, failed, body) in rows {
            let key = TaskKey {
                unit: unit as u32,
                agent: agent as u32,
                repeat: repeat as u32,
                step: step as u32,
            };
            results.push(StoredResult {
                key,
                failed: failed != 0,
                body,
            });
        }
        Ok(results)
    }

    /// Visits every unit in order, with its results.
    pub async fn for_each_unit(
        &self,
        run_id: &str,
        mut visit: impl FnMut(StoredUnit, Vec<StoredResult>) -> Result<()>,
    ) -> Result<()> {
        let mut first = self.units.start;
        loop {
            let page = self.page(run_id, first..self.units.end).await?;
            if page.is_empty() {
                return Ok(());
            }
            first += page.len() as u32;
            for (unit, results) in page {
                visit(unit, results)?;
            }
        }
    }

    pub async fn unit_count(&self, run_id: &str) -> Result<u32> {
        let query = sqlx::query_scalar(
            "SELECT COALESCE(MAX(unit) + 1, 0) FROM units WHERE tenant = $1 AND run_id = $2",
        );
        query
            .bind(&self.tenant)
            .bind(run_id)
            .fetch_one(&mut *self.reader().await?)
            .await
            .map(|count: i64| count as u32)
            .map_err(failed)
    }

    /// How many results a run has, and how many of them are failures.
    pub async fn result_counts(&self, run_id: &str) -> Result<(u64, u64)> {
        let query = sqlx::query_as(
            "SELECT COUNT(*), COUNT(NULLIF(failed, 0)) FROM results WHERE tenant = $1 AND \
             run_id = $2 AND step = 0",
        );
        let (all, failures): (i64, i64) = query
            .bind(&self.tenant)
            .bind(run_id)
            .fetch_one(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok((all as u64, failures as u64))
    }

    /// Drops those of these results that are failures, so that they are asked again.
    pub async fn forget_failures_of(&self, run_id: &str, keys: &[TaskKey]) -> Result<()> {
        let mut tx = self.begin().await?;
        for key in keys {
            let delete = self.scoped(
                "DELETE FROM results WHERE tenant = $1 AND run_id = $2 AND unit = $3 AND agent \
                 = $4 AND repeat_index = $5 AND failed = 1",
            );
            let delete = delete
                .bind(run_id)
                .bind(i64::from(key.unit))
                .bind(i64::from(key.agent))
                .bind(i64::from(key.repeat));
            delete.execute(&mut *tx).await.map_err(failed)?;
        }
        tx.commit().await.map_err(failed)
    }

    /// Drops one agent's failures, so that they are asked again.
    pub async fn forget_failures(&self, run_id: &str, agent: u32) -> Result<()> {
        let sql =
            "DELETE FROM results WHERE tenant = $1 AND run_id = $2 AND agent = $3 AND failed = 1";
        self.write(self.scoped(sql).bind(run_id).bind(i64::from(agent)))
            .await?;
        Ok(())
    }
}
