//! What a reviewer is shown of one finding.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use probative_core::text::scalar;
use probative_core::{Disposition, ErrorKind, Finding, PastFinding, Result, for_each_leaf, lock};
use probative_history::{View, ViewRules};
use probative_replay::Labelled;
use probative_store::Store;
use probative_triage::SimilarFindings;
use probative_triage::live::Ledger;
use probative_triage::live::review::{
    AgentAnswer, Queue, ReviewEntry, labelled_like, open_review, rule_name,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::blocking::blocking;

const SIMILAR_SHOWN: usize = 6;
/// So many of them are from live triage, if it has as many. The rest are from the replay's history.
const SIMILAR_FROM_LIVE: usize = 3;
/// Only the end of a history is searched, which bounds the time and the memory.
const HISTORY_SEARCHED: usize = 3000;
const HISTORIES_KEPT: usize = 8;

#[derive(Serialize, JsonSchema)]
struct ReviewField {
    name: String,
    value: String,
}

#[derive(Serialize, JsonSchema)]
struct SimilarFinding {
    finding_id: String,
    rule: Option<String>,
    #[schemars(with = "Option<String>")]
    time: Option<Timestamp>,
    disposition: Disposition,
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewDetail {
    entry: ReviewEntry,
    queue: Queue,
    finding_id: String,
    fields: Vec<ReviewField>,
    /// Past findings like it that analysts labelled.
    similar: Vec<SimilarFinding>,
    /// In the audit queue it is null until a label has been given and can no longer be undone.
    agent: Option<AgentAnswer>,
    label: Option<Disposition>,
}

/// A replay's training window, made ready to be searched.
struct History {
    tenant: String,
    replay: String,
    findings: Arc<SimilarFindings>,
}

/// The histories that reviews have lately needed. A stored one never changes.
#[derive(Default)]
pub struct ReviewHistories(Mutex<Vec<History>>);

impl ReviewHistories {
    fn kept(&self, tenant: &str, replay: &str) -> Option<Arc<SimilarFindings>> {
        let is_wanted = |history: &&History| history.tenant == tenant && history.replay == replay;
        Some(lock(&self.0).iter().find(is_wanted)?.findings.clone())
    }

    /// The history of a deployment's replay, if it has one.
    async fn of(&self, store: &Store, deployment: &str) -> Result<Option<Arc<SimilarFindings>>> {
        let ledger = Ledger::find(store, deployment).await?;
        let Some(replay) = ledger.and_then(|ledger| ledger.deployment.replay) else {
            return Ok(None);
        };
        // A replay that was deleted must not live on here.
        match store.find_run(&replay).await {
            Err(error) if error.kind == ErrorKind::Input => return Ok(None),
            found => found?,
        };
        if let Some(findings) = self.kept(store.tenant(), &replay) {
            return Ok(Some(findings));
        }
        let training = Labelled::training_of(store, &replay).await?;
        let mut training = training.unwrap_or_default();
        let latest = training.split_off(training.len().saturating_sub(HISTORY_SEARCHED));
        let findings = Arc::new(SimilarFindings::among(latest, SIMILAR_SHOWN));
        let mut histories = lock(&self.0);
        histories.truncate(HISTORIES_KEPT - 1);
        let history = History {
            tenant: store.tenant().to_owned(),
            replay,
            findings: findings.clone(),
        };
        histories.insert(0, history);
        Ok(Some(findings))
    }
}

fn fields_of(finding: &Finding) -> Result<Vec<ReviewField>> {
    let mut fields = Vec::new();
    let mut add = |name: &str, value: &str| {
        fields.push(ReviewField {
            name: name.to_owned(),
            value: value.to_owned(),
        });
    };
    for (name, value) in finding.attributes() {
        add(name, value);
    }
    for (kind, value) in finding.entities.iter() {
        add(kind.name(), value);
    }
    // Analysts' work is withheld here even if the agent was shown it.
    let mut members = finding.fields.parse()?;
    View::new(ViewRules::default()).filter(&mut members)?;
    for_each_leaf(&members, &mut |path, leaf| {
        if let Some(value) = scalar(leaf) {
            add(path, &value);
        }
    });
    Ok(fields)
}

fn most_like(
    finding: &Finding,
    mut live: Vec<PastFinding>,
    history: Option<&SimilarFindings>,
) -> Vec<SimilarFinding> {
    live.retain(|past| past.finding.finding_id != finding.finding_id);
    let mut alike = SimilarFindings::among(live, SIMILAR_FROM_LIVE).most_like(finding);
    if let Some(history) = history {
        alike.extend(history.most_like(finding));
    }
    let mut similar: Vec<SimilarFinding> = Vec::new();
    for past in alike {
        let id = &past.finding.finding_id;
        // A history may hold the very finding, and then its label is the answer.
        if *id == finding.finding_id || similar.iter().any(|shown| shown.finding_id == *id) {
            continue;
        }
        similar.push(SimilarFinding {
            finding_id: id.clone(),
            rule: rule_name(&past.finding),
            time: past.finding.created_at,
            disposition: past.disposition,
        });
    }
    similar.truncate(SIMILAR_SHOWN);
    similar
}

impl ReviewDetail {
    pub async fn find(
        store: &Store,
        histories: &ReviewHistories,
        id: &str,
        reviewer: Option<&str>,
    ) -> Result<Option<Self>> {
        let Some(review) = open_review(store, id, reviewer).await? else {
            return Ok(None);
        };
        let live = labelled_like(store, &review.finding).await?;
        let history = match &review.deployment {
            Some(deployment) => histories.of(store, deployment).await?,
            None => None,
        };
        let detail = move || {
            Ok(Some(Self {
                fields: fields_of(&review.finding)?,
                similar: most_like(&review.finding, live, history.as_deref()),
                entry: review.entry,
                queue: review.queue,
                finding_id: review.finding.finding_id,
                agent: review.agent,
                label: review.label,
            }))
        };
        blocking(detail).await
    }
}
