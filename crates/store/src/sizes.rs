//! How many bytes stored things hold, found without reading them.

use std::ops::Range;

use probative_core::Result;
use sqlx::AssertSqlSafe;

use crate::Store;
use crate::live::AUDITED_WITH_STATUS;
use crate::sql::failed;

/// The size of each unit and of each result, in the run `$2` from the unit `$3` up to `$4`.
const SIZES: &str = "(SELECT unit, OCTET_LENGTH(input) + OCTET_LENGTH(reference) AS bytes FROM units \
    WHERE tenant = $1 AND run_id = $2 AND unit >= $3 AND unit < $4 UNION ALL SELECT unit, \
    OCTET_LENGTH(body) FROM results WHERE tenant = $1 AND run_id = $2 AND unit >= $3 AND unit < \
    $4) AS sizes";

/// Some units of a run, and the bytes that they and their results hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SizedUnits {
    pub units: Range<u32>,
    pub bytes: usize,
}

impl Store {
    /// The bytes that these units and their results hold.
    pub async fn size_of_units(&self, run_id: &str, units: Range<u32>) -> Result<usize> {
        let sql = format!("SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM {SIZES}");
        let bytes: i64 = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(run_id)
            .bind(i64::from(units.start))
            .bind(i64::from(units.end))
            .fetch_one(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(bytes as usize)
    }

    /// The first of these units that fit in `most_bytes` with their results. The very first is taken whatever its size.
    pub async fn units_within(
        &self,
        run_id: &str,
        units: Range<u32>,
        most_bytes: usize,
    ) -> Result<SizedUnits> {
        let bytes = self.size_of_units(run_id, units.clone()).await?;
        if bytes <= most_bytes {
            return Ok(SizedUnits { units, bytes });
        }
        let sql = format!(
            "SELECT unit, CAST(SUM(bytes) AS BIGINT) FROM {SIZES} GROUP BY unit ORDER BY unit"
        );
        let sizes: Vec<(i64, i64)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(run_id)
            .bind(i64::from(units.start))
            .bind(i64::from(units.end))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        let mut taken = SizedUnits { units, bytes: 0 };
        for (unit, bytes) in sizes {
            let with_this = taken.bytes + bytes as usize;
            if with_this > most_bytes && unit as u32 > taken.units.start {
                taken.units.end = unit as u32;
                break;
            }
            taken.bytes = with_this;
        }
        Ok(taken)
    }

    /// The bytes of a run's report. A run without one has 0.
    pub async fn size_of_document(&self, run_id: &str) -> Result<usize> {
        let sql = "SELECT CAST(OCTET_LENGTH(body) AS BIGINT) FROM run_parts WHERE tenant = $1 AND \
                   run_id = $2 AND name = 'document'";
        let bytes: Option<i64> = self.value_for_key(sql, run_id).await?;
        Ok(bytes.unwrap_or_default() as usize)
    }

    /// The bytes of a live decision with its finding. One that is not there has 0.
    pub async fn size_of_decision(&self, id: &str) -> Result<usize> {
        let sql = "SELECT CAST(OCTET_LENGTH(body) AS BIGINT) FROM live_decisions WHERE tenant = $1 \
                   AND id = $2";
        let bytes: Option<i64> = self.value_for_key(sql, id).await?;
        Ok(bytes.unwrap_or_default() as usize)
    }

    /// The bytes of each decision that [`Self::approvals`] would read, or with `only_audits` [`Self::audit_approvals`].
    pub async fn sizes_of_approvals(
        &self,
        status: &str,
        only_audits: bool,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<usize>> {
        let condition = if only_audits {
            AUDITED_WITH_STATUS
        } else {
            "a.status = $2"
        };
        let sql = format!(
            "SELECT CAST(OCTET_LENGTH(d.body) AS BIGINT) FROM approvals a JOIN live_decisions d ON \
             d.tenant = a.tenant AND d.id = a.id WHERE a.tenant = $1 AND {condition} ORDER BY \
             a.created_at, a.id LIMIT $3 OFFSET $4"
        );
        let sizes: Vec<i64> = sqlx::query_scalar(AssertSqlSafe(sql))
            .bind(&self.tenant)
            .bind(status)
            .bind(i64::from(limit))
            .bind(i64::from(offset))
            .fetch_all(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(sizes.into_iter().map(|bytes| bytes as usize).collect())
    }

    /// An upload's extension and its size in bytes.
    pub async fn size_of_upload(&self, id: &str) -> Result<Option<(String, usize)>> {
        let query = sqlx::query_as(
            "SELECT extension, CAST(LENGTH(body) AS BIGINT) FROM uploads WHERE tenant = $1 AND \
             id = $2",
        );
        let found: Option<(String, i64)> = query
            .bind(&self.tenant)
            .bind(id)
            .fetch_optional(&mut *self.reader().await?)
            .await
            .map_err(failed)?;
        Ok(found.map(|(extension, bytes)| (extension, bytes as usize)))
    }
}
