//! What is asked of a watch, by flags or in the configuration.

use std::time::Duration;

use jiff::Timestamp;
use probative_core::stats::Bootstrap;
use probative_core::text::scalar;
use probative_core::{Error, Result, message, option};
use probative_history::{ReadOptions, TimeOptions, parse_time};
use probative_triage::HoldOut;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::live::{LiveAgent, LiveRequest, Threshold};
use crate::request::{Positive, Probability};
use crate::spending::Spending;

/// How far a watch is trusted.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum WriteMode {
    #[default]
    None,
    Comment,
    Close,
}

#[derive(Clone)]
pub struct WatchRequest {
    pub connector: String,
    pub from_replay: String,
    pub threshold: Option<Threshold>,
    pub hold_out: Option<f64>,
    pub seed: u64,
    pub audit_within: Duration,
    pub write: WriteMode,
    /// Older alerts are left alone. Without it, the watch keeps the time that it began with.
    pub since: Option<Timestamp>,
    /// The time between polls. With `None` there is one poll.
    pub every: Option<Duration>,
    pub max_closures_per_hour: u64,
    /// Those whose closures are no labels, where `*` stands for any text.
    pub automatic_closers: Vec<String>,
    pub spending: Spending,
}

impl WatchRequest {
    pub const USUAL_EVERY: Duration = Duration::from_secs(60);
    pub const USUAL_MAX_CLOSURES: u64 = 500;

    pub(super) fn check(&self) -> Result<()> {
        if self.write == WriteMode::Close && self.threshold.is_none() {
            return Err(Error::input(message![
                option("write"),
                " close needs ",
                option("threshold"),
                ", such as safe"
            ]));
        }
        if self.every.is_some_and(|every| every.is_zero()) {
            return Err(Error::input(message![
                option("every"),
                " must be more than 0"
            ]));
        }
        Ok(())
    }

    /// A watch with a threshold is always guarded, so that running beside the analysts shows what closing would do.
    pub(super) fn live(&self) -> LiveRequest {
        let usual_share = self
            .threshold
            .map_or(0.0, |threshold| threshold.usual_hold_out(true));
        LiveRequest {
            read: ReadOptions::default(),
            agent: LiveAgent::FromReplay {
                run: self.from_replay.clone(),
                named: None,
            },
            threshold: self.threshold,
            hold_out: HoldOut {
                share: self.hold_out.unwrap_or(usual_share),
                seed: self.seed,
            },
            guard: self.threshold.is_some(),
            audit_within: self.audit_within,
            cache_for: LiveRequest::USUAL_CACHE_FOR,
            verifying: None,
        }
    }
}

/// A watch that `serve` runs. Its keys are the flags of `watch`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WatchEntry {
    pub tenant: Option<String>,
    pub connector_id: String,
    from_replay: String,
    /// A confidence, or `safe`.
    threshold: Option<Value>,
    hold_out: Option<Probability>,
    #[serde(default)]
    write: WriteMode,
    since: Option<String>,
    /// The seconds between polls. The default is 60.
    every: Option<Positive>,
    /// The default is 500.
    max_closures_per_hour: Option<u64>,
    #[serde(default)]
    automatic_closer: Vec<String>,
}

impl WatchEntry {
    pub fn request(&self) -> Result<WatchRequest> {
        let threshold = self
            .threshold
            .as_ref()
            .map(|value| scalar(value).unwrap_or_default().parse());
        let since = self
            .since
            .as_deref()
            .map(|text| parse_time(text, &TimeOptions::default()));
        let every = self
            .every
            .map(|seconds| Duration::try_from_secs_f64(seconds.get()).unwrap_or(Duration::MAX));
        let request = WatchRequest {
            connector: self.connector_id.clone(),
            from_replay: self.from_replay.clone(),
            threshold: threshold
                .transpose()
                .map_err(|error: Error| error.at("threshold"))?,
            hold_out: self.hold_out.map(Probability::get),
            seed: Bootstrap::default().seed,
            audit_within: LiveRequest::USUAL_AUDIT_WITHIN,
            write: self.write,
            since: since.transpose()?,
            every: every.or(Some(WatchRequest::USUAL_EVERY)),
            max_closures_per_hour: self
                .max_closures_per_hour
                .unwrap_or(WatchRequest::USUAL_MAX_CLOSURES),
            automatic_closers: self.automatic_closer.clone(),
            spending: Spending::default(),
        };
        request.check()?;
        Ok(request)
    }
}
