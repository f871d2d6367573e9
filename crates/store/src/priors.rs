//! The counts of live verdicts by signature. A finding counts once for each source, with its latest verdict.

use std::collections::{BTreeMap, HashMap};

use probative_core::Result;
use sqlx::AssertSqlSafe;

use crate::Store;
use crate::sql::{Insert, ROWS_AT_ONCE, Tx, failed, placeholders};

/// `(signature, source, disposition)`, and the number of findings. It is 0 if all of them were counted anew elsewhere.
pub type PriorRow = ((String, String, String), i64);

/// Where a finding is counted.
#[derive(Debug, Clone)]
pub struct Counted {
    pub signature: String,
    pub disposition: String,
}

/// By finding and source.
pub type PriorWrites = BTreeMap<(String, &'static str), Counted>;

const PRIORS: Insert = Insert {
    table: "priors",
    columns: &["signature", "source", "disposition", "findings"],
    on_conflict: "ON CONFLICT (tenant, signature, source, disposition) DO UPDATE SET findings \
                  = priors.findings + excluded.findings",
};

impl Store {
    /// Notes where each finding is counted now. Returns `(signature, source, disposition)` of each count so replaced.
    async fn replace_counted(
        &self,
        tx: &mut Tx,
        writes: &PriorWrites,
    ) -> Result<Vec<(String, String, String)>> {
        let writes: Vec<_> = writes.iter().collect();
        let mut replaced = Vec::new();
        for chunk in writes.chunks(ROWS_AT_ONCE) {
            let values = placeholders(chunk.len(), 4, 2, "$1, ");
            let sql = format!(
                "INSERT INTO counted_findings (tenant, finding_id, source, signature, disposition) \
                 VALUES {values} ON CONFLICT (tenant, finding_id, source) DO UPDATE SET \
                 earlier_signature = counted_findings.signature, earlier_disposition = \
                 counted_findings.disposition, signature = excluded.signature, disposition = \
                 excluded.disposition RETURNING earlier_signature, source, earlier_disposition"
            );
            let mut query = sqlx::query_as(AssertSqlSafe(sql)).bind(&self.tenant);
            for ((finding_id, source), counted) in chunk {
                query = query
                    .bind(finding_id)
                    .bind(*source)
                    .bind(&counted.signature)
                    .bind(&counted.disposition);
            }
            let rows: Vec<(Option<String>, String, Option<String>)> =
                query.fetch_all(&mut **tx).await.map_err(failed)?;
            for row in rows {
                if let (Some(signature), source, Some(disposition)) = row {
                    replaced.push((signature, source, disposition));
                }
            }
        }
        Ok(replaced)
    }

    pub(crate) async fn write_priors(&self, tx: &mut Tx, writes: &PriorWrites) -> Result<()> {
        let mut changes: BTreeMap<(String, String, String), i64> = BTreeMap::new();
        for ((_, source), counted) in writes {
            let key = (
                counted.signature.clone(),
                (*source).to_owned(),
                counted.disposition.clone(),
            );
            *changes.entry(key).or_default() += 1;
        }
        for key in self.replace_counted(tx, writes).await? {
            *changes.entry(key).or_default() -= 1;
        }
        let changes: Vec<PriorRow> = changes.into_iter().collect();
        self.insert(tx, &PRIORS, &changes, |row, (key, change)| {
            let (signature, source, disposition) = key;
            row.bind(signature)
                .bind(source)
                .bind(disposition)
                .bind(*change)
        })
        .await
    }

    pub async fn priors(&self, signatures: &[String]) -> Result<Vec<PriorRow>> {
        let sql = "SELECT signature, source, disposition, findings FROM priors WHERE tenant = \
                   $1 AND signature IN";
        let rows = self.for_keys(sql, signatures).await?;
        Ok(rows
            .into_iter()
            .map(|(signature, source, disposition, n)| ((signature, source, disposition), n))
            .collect())
    }

    /// Where the agent's verdict on each of these findings is counted, if it is.
    pub async fn counted_verdicts(
        &self,
        finding_ids: &[String],
    ) -> Result<HashMap<String, Counted>> {
        let sql = "SELECT finding_id, signature, disposition FROM counted_findings WHERE tenant = \
                   $1 AND source = 'agent' AND finding_id IN";
        let rows: Vec<(String, String, String)> = self.for_keys(sql, finding_ids).await?;
        let mut verdicts = HashMap::new();
        for (finding_id, signature, disposition) in rows {
            let counted = Counted {
                signature,
                disposition,
            };
            verdicts.insert(finding_id, counted);
        }
        Ok(verdicts)
    }
}
