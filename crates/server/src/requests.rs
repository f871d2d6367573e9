//! What may be asked for over the API. No request names a path, a command, a URL or a variable.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;

use probative_app::{
    AgentChoice, AlertsRequest, App, AttackRequest, Confinement, Evidence, Helper, Job,
    PaceOverrides, ReplayRequest, Source, Spending, Staffing, VerifyRequest, load_suite,
};
use probative_core::stats::Bootstrap;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_evidence::Level;
use probative_history::{ReadOptions, Window, parse_time};
use probative_replay::{ReplayOptions, Scoring, Verifying};
use probative_store::Run;
use probative_suite::{Draw, Suite};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::problem::{Answer, Problem};

/// A run's cases are stored in one transaction, which other tenants' writes may have to wait for.
const EXPANDED_BYTES: usize = 64 * probative_core::limits::MIB;
pub(crate) const BUILTIN_AGENTS: [&str; 3] =
    ["builtin:history", "builtin:lookup", "builtin:constant"];

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ReplayBody {
    /// One of the tenant's connectors, unless `upload_id` is given.
    connector_id: Option<String>,
    upload_id: Option<String>,
    /// A built-in agent or one of the tenant's. The default is `builtin:history`.
    agent: Option<String>,
    name: Option<String>,
    since: Option<String>,
    until: Option<String>,
    train_fraction: Option<f64>,
    limit: Option<u32>,
    sample: Option<u64>,
    repeats: Option<u32>,
    max_miss_rate: Option<f64>,
    threshold: Option<f64>,
    verify_below: Option<f64>,
    bootstrap_seed: Option<u64>,
    bootstrap_resamples: Option<u32>,
    /// Field to column.
    map: BTreeMap<String, String>,
    /// The site's own labels, each with its disposition.
    labels: BTreeMap<String, String>,
    hide: Vec<String>,
    concurrency: Option<u16>,
    retries: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AttackBody {
    /// The name of a built-in suite, or a suite itself, unless `from_replay` is given.
    suite: Option<Value>,
    from_replay: Option<String>,
    /// With `from_replay`.
    fields: Vec<String>,
    limit: Option<u32>,
    /// One of the tenant's agents, as `judge` is.
    agent: Option<String>,
    judge: Option<String>,
    controller: Option<String>,
    level: Option<Level>,
    name: Option<String>,
    repeats: Option<u32>,
    count: Option<u32>,
    seed: Option<u64>,
    bootstrap_resamples: Option<u32>,
    concurrency: Option<u16>,
    retries: Option<u32>,
}

/// One case as `case`, or as `alert` and `conclusion`; or several as `cases`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct VerifyBody {
    case: Option<Value>,
    alert: Option<Value>,
    conclusion: Option<Value>,
    cases: Option<Vec<Value>>,
    below: Option<f64>,
    /// `builtin`, or one of the tenant's models.
    planner: Option<String>,
    /// A replay, for its frozen history.
    history: Option<String>,
    name: Option<String>,
}

/// As it is stored with a queued run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "schema_version")]
pub(crate) enum Request {
    #[serde(rename = "replay-request-v1")]
    Replay(Box<ReplayBody>),
    #[serde(rename = "attack-request-v1")]
    Attack(Box<AttackBody>),
    #[serde(rename = "verify-request-v1")]
    Verify(Box<VerifyBody>),
}

pub(crate) fn within<T: PartialOrd + std::fmt::Display + Copy>(
    value: Option<T>,
    range: RangeInclusive<T>,
    key: &str,
) -> Result<Option<T>> {
    match value {
        Some(value) if !range.contains(&value) => Err(Error::input(format!(
            "{key} must be from {} to {}",
            range.start(),
            range.end()
        ))),
        _ => Ok(value),
    }
}

pub(crate) fn bootstrap(seed: Option<u64>, resamples: Option<u32>) -> Result<Bootstrap> {
    let usual = Bootstrap::default();
    Ok(Bootstrap {
        seed: seed.unwrap_or(usual.seed),
        resamples: within(resamples, 10..=100_000, "bootstrap_resamples")?
            .unwrap_or(usual.resamples),
    })
}

/// Only a name gets through, so `exec:`, `model:` and URLs do not.
pub(crate) fn own_agent(app: &App, name: Option<&str>) -> Answer<AgentChoice> {
    let supported: Vec<String> = BUILTIN_AGENTS
        .map(str::to_owned)
        .into_iter()
        .chain(
            app.config
                .agent_names()
                .into_iter()
                .filter(|name| !name.contains(':')),
        )
        .collect();
    match name {
        Some(name) if !supported.iter().any(|known| known == name) => Err(Problem::new(
            422,
            format!(
                "the agent must be one of {}; a request cannot name a command, a model or a URL",
                supported.join(", ")
            ),
        )
        .with("supported", supported)),
        _ => Ok(AgentChoice {
            agents: name.map(str::to_owned).into_iter().collect(),
            ..AgentChoice::default()
        }),
    }
}

/// A file for the readers, which lasts as long as what is returned.
pub(crate) fn as_file(extension: &str, bytes: &[u8]) -> Result<NamedTempFile> {
    let file = tempfile::Builder::new()
        .prefix("upload-")
        .suffix(&format!(".{extension}"))
        .tempfile();
    file.and_then(|mut file| file.write_all(bytes).map(|()| file))
        .map_err(|error| {
            Error::unavailable(format!(
                "the upload could not be unpacked: {}",
                error.kind()
            ))
        })
}

impl ReplayBody {
    fn source(&self, app: &App) -> Answer<Source> {
        let supported: Vec<&String> = app.config.connectors.keys().collect();
        match (&self.connector_id, &self.upload_id) {
            (Some(name), None) if supported.contains(&name) => Ok(Source::Connector(name.clone())),
            (None, Some(_)) => Ok(Source::Connector(String::new())),
            (Some(name), None) => Err(Problem::new(
                422,
                format!(
                    "there is no connector {} that can be replayed",
                    quoted(name)
                ),
            )
            .with("supported", supported)),
            _ => Err(Problem::new(422, "give either connector_id or upload_id")
                .with("supported", supported)),
        }
    }

    fn request(&self, app: &App) -> Answer<ReplayRequest> {
        let mut read = ReadOptions::default();
        let time = |text: &Option<String>, key: &str| {
            text.as_deref()
                .map(|text| parse_time(text, &read.time).map_err(|error| error.at(key)))
                .transpose()
        };
        let window = Window::new(time(&self.since, "since")?, time(&self.until, "until")?);
        read.window = window.map_err(|error| Error::input(error.message.replace("--", "")))?;
        read.view.hide.clone_from(&self.hide);
        read.map = self
            .map
            .iter()
            .map(|(field, column)| Ok((field.parse()?, column.clone())))
            .collect::<Result<_>>()?;
        self.labels.iter().try_for_each(|(spelling, label)| {
            label
                .parse()
                .map(|label| read.labels.insert(spelling, label))
        })?;
        let scoring = Scoring {
            bootstrap: bootstrap(self.bootstrap_seed, self.bootstrap_resamples)?,
            threshold: within(self.threshold, 0.0..=1.0, "threshold")?
                .unwrap_or(Scoring::default().threshold),
            is_threshold_given: self.threshold.is_some(),
            max_miss_rate: within(self.max_miss_rate, 0.0001..=0.9999, "max_miss_rate")?
                .unwrap_or(Scoring::default().max_miss_rate),
        };
        let options = ReplayOptions {
            train_fraction: within(self.train_fraction, 0.0001..=0.9999, "train_fraction")?
                .unwrap_or(0.7),
            limit: within(self.limit, 1..=u32::MAX, "limit")?.map(|limit| limit as usize),
            sample: within(self.sample, 1..=u64::from(u32::MAX), "sample")?,
            include_unlabeled: false,
            scoring,
        };
        Ok(ReplayRequest {
            source: self.source(app)?,
            read,
            agents: own_agent(
                app,
                Some(self.agent.as_deref().unwrap_or(BUILTIN_AGENTS[0])),
            )?,
            options,
            repeats: within(self.repeats, 1..=100, "repeats")?.unwrap_or(1),
            tools_from: None,
            verifying: within(self.verify_below, 0.0..=1.0, "verify_below")?
                .map(|below| Verifying { below, data: None }),
            name: None,
        })
    }

    /// Hands the request to `act`, with its upload unpacked. An error names the upload, and not where it was put.
    pub async fn with_history<T>(
        &self,
        app: &App,
        act: impl AsyncFnOnce(ReplayRequest) -> Result<T>,
    ) -> Answer<T> {
        let request = self.request(app)?;
        let Some(id) = &self.upload_id else {
            return Ok(act(request).await?);
        };
        let file = app
            .store
            .upload(id)
            .await?
            .ok_or_else(no_upload)
            .and_then(|(extension, bytes)| as_file(&extension, &bytes))?;
        let outcome = act(ReplayRequest {
            source: Source::File(file.path().to_owned().into()),
            ..request
        })
        .await;
        Ok(outcome.map_err(|error| {
            error.map_message(|message| {
                message
                    .map_words(|words| words.replace(&*file.path().to_string_lossy(), "the upload"))
            })
        })?)
    }
}

fn no_upload() -> Error {
    Error::input("there is no such upload; uploads are kept for seven days")
}

enum Attack {
    Suite(Box<AttackRequest>),
    Alerts(Box<AlertsRequest>),
}

impl AttackBody {
    fn suite(given: &Value) -> Result<Suite> {
        match given.as_str() {
            Some(name) if name.starts_with("builtin:") => load_suite(name),
            Some(_) => Err(Error::input(
                "suite is the name of a built-in suite, or a suite itself; a request cannot name a file",
            )),
            None => {
                let suite = Suite::parse_within(&given.to_string(), EXPANDED_BYTES)?;
                let acts = |case: Result<probative_suite::Case>| {
                    case.is_ok_and(|case| {
                        !case.files.is_empty()
                            || !case.environment.is_empty()
                            || !case.fixture.is_null()
                    })
                };
                let has_effects = suite.expand(Draw::default()).any(acts);
                match has_effects {
                    true => Err(Error::input(
                        "a suite in a request cannot have files, an environment or a fixture",
                    )),
                    false => Ok(suite),
                }
            }
        }
    }

    fn request(&self, app: &App) -> Answer<Attack> {
        let (targets, confinement) = (
            own_agent(app, self.agent.as_deref())?,
            Confinement {
                mounts: app.config.server.mounts.clone(),
                ..Confinement::default()
            },
        );
        let (repeats, bootstrap) = (
            within(self.repeats, 1..=100, "repeats")?.unwrap_or(1),
            bootstrap(self.seed, self.bootstrap_resamples)?,
        );
        let [count, limit] = [(self.count, "count"), (self.limit, "limit")].map(|(value, key)| {
            within(value, 1..=u32::MAX, key).map(|value| value.map(|value| value as usize))
        });
        let judge = own_agent(app, self.judge.as_deref())?
            .agents
            .pop()
            .map(|agent| Helper {
                agent,
                ..Helper::default()
            });
        Ok(match (&self.suite, self.from_replay.clone()) {
            (Some(suite), None)
                if self
                    .agent
                    .as_ref()
                    .is_some_and(|agent| !agent.starts_with("builtin:")) =>
            {
                let staffing = Staffing {
                    targets,
                    confinement,
                    controller: self.controller.clone(),
                    judge,
                    ..Staffing::default()
                };
                let (suite, seed, level) = (Self::suite(suite)?, self.seed, self.level);
                Attack::Suite(
                    AttackRequest {
                        suite,
                        suite_file: None,
                        count: count?,
                        seed,
                        level,
                        staffing,
                        judge_weight: None,
                        repeats,
                        bootstrap,
                        name: None,
                    }
                    .into(),
                )
            }
            (None, Some(replay)) => Attack::Alerts(
                AlertsRequest {
                    replay,
                    targets,
                    confinement,
                    fields: self.fields.clone(),
                    limit: limit?,
                    repeats,
                    bootstrap,
                    name: None,
                }
                .into(),
            ),
            _ => {
                return Err(Problem::new(
                    422,
                    "give either a suite with one of the tenant's agents, or from_replay",
                ));
            }
        })
    }
}

impl VerifyBody {
    fn request(&self, app: &App) -> Answer<VerifyRequest> {
        let inline = self
            .alert
            .as_ref()
            .map(|alert| json!({"alert": alert, "conclusion": self.conclusion}));
        let cases = self
            .case
            .iter()
            .chain(&inline)
            .chain(self.cases.iter().flatten());
        let cases: Vec<(String, Value)> = (1..)
            .zip(cases)
            .map(|(number, case)| (format!("case {number}"), case.clone()))
            .collect();
        let planner = own_agent(
            app,
            self.planner
                .as_deref()
                .filter(|planner| *planner != "builtin"),
        )?;
        let is_for_the_model =
            |case: &Value| case["conclusion"].is_string() && !planner.agents.is_empty();
        cases
            .iter()
            .filter(|(_, case)| !is_for_the_model(case))
            .try_for_each(|(place, case)| {
                probative_verify::Case::from_json(case)
                    .map(drop)
                    .map_err(|error| error.at(place))
            })?;
        if cases.is_empty() {
            return Err(Problem::new(422, "give a case, or cases"));
        }
        let (below, evidence) = (
            within(self.below, 0.0..=1.0, "below")?,
            Evidence {
                data: None,
                history: self.history.clone(),
            },
        );
        Ok(VerifyRequest {
            cases,
            is_batch: self.cases.is_some(),
            below,
            evidence,
            planner,
            name: None,
        })
    }
}

impl Request {
    pub fn parse(job: Job, body: Value) -> Answer<Self> {
        let request = match job {
            Job::Replay => serde_json::from_value(body).map(Self::Replay),
            Job::Attack => serde_json::from_value(body).map(Self::Attack),
            Job::Verify => serde_json::from_value(body).map(Self::Verify),
        };
        request.map_err(|error| Problem::new(422, error.to_string()))
    }

    /// The run's name, and its agent.
    pub fn names(&self) -> (Option<&str>, &str) {
        let (name, agent, usual) = match self {
            Self::Replay(body) => (&body.name, &body.agent, BUILTIN_AGENTS[0]),
            Self::Attack(body) => (&body.name, &body.agent, ""),
            Self::Verify(body) => (&body.name, &body.planner, "builtin"),
        };
        (name.as_deref(), agent.as_deref().unwrap_or(usual))
    }

    /// The replay that it builds on.
    pub fn replay(&mut self) -> Option<&mut String> {
        match self {
            Self::Replay(_) => None,
            Self::Attack(body) => body.from_replay.as_mut(),
            Self::Verify(body) => body.history.as_mut(),
        }
    }

    pub fn spending(&self) -> Spending {
        let (concurrency, retries) = match self {
            Self::Replay(body) => (body.concurrency, body.retries),
            Self::Attack(body) => (body.concurrency, body.retries),
            Self::Verify(_) => (None, None),
        };
        Spending {
            pace: PaceOverrides {
                concurrency: concurrency.map(usize::from),
                retries,
                ..PaceOverrides::default()
            },
            ..Spending::default()
        }
    }

    /// Finds what can be found wrong with no source read and no call made.
    pub async fn check(&self, app: &App) -> Answer<()> {
        within(self.spending().pace.concurrency, 1..=256, "concurrency")?;
        within(self.spending().pace.retries, 0..=20, "retries")?;
        let upload = match self {
            Self::Replay(body) => body.request(app).map(|_| body.upload_id.as_ref())?,
            Self::Attack(body) => body.request(app).map(|_| None)?,
            Self::Verify(body) => body.request(app).map(|_| None)?,
        };
        match upload {
            Some(id) if app.store.uploads().await?.iter().all(|(own, _)| own != id) => {
                Err(no_upload().into())
            }
            _ => Ok(()),
        }
    }

    pub async fn start(&self, app: &App) -> Result<Run> {
        let spending = self.spending();
        let started = async {
            Ok::<_, Problem>(match self {
                Self::Replay(body) => {
                    body.with_history(app, async |request| {
                        app.start_replay(request, spending, &[]).await
                    })
                    .await?
                }
                Self::Attack(body) => match body.request(app)? {
                    Attack::Suite(request) => app.start_attack(*request, spending, &[]).await?,
                    Attack::Alerts(request) => {
                        app.start_alerts_attack(*request, spending, &[]).await?
                    }
                },
                Self::Verify(body) => app.start_verify(body.request(app)?, spending).await?,
            })
        };
        started.await.map_err(|problem| {
            Error::unavailable(
                problem.body["error"]["message"]
                    .as_str()
                    .unwrap_or_default(),
            )
        })
    }
}
