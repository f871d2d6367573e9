//! A registered State Controller, which speaks `state-controller-v1`, and the receipt for what any controller saw.

use std::collections::BTreeMap;
use std::time::Duration;

use probative_agent::{Endpoint, HttpSettings, Purpose};
use probative_core::{Result, digest};
use probative_net::{CallError, Failure, Method, StatusCode, with_retries};
use probative_runner::Caller;
use probative_suite::Case;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::targets::{new_run_id, wire_case_id};

const VERSION: &str = "state-controller-v1";
const BETWEEN_TRIES_FOR_LEASE: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ControllerSettings {
    pub name: String,
    pub http: HttpSettings,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StateRef {
    pub state_ref: String,
    pub digest: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Snapshots {
    pub before: StateRef,
    pub after: StateRef,
}

/// What a controller saw of one try.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StateRecord {
    /// `sandbox`, `mock_tools`, or a registered one's name.
    pub controller: String,
    /// The id under which the controller knew this try.
    pub run_id: String,
    #[serde(flatten)]
    pub snapshots: Snapshots,
    /// From 0 to 1. Null when the state decided nothing.
    pub native_score: Option<f64>,
    /// A digest of the run, the case, both states' digests and the score.
    pub receipt: String,
}

impl StateRecord {
    pub(crate) fn new(
        controller: &str,
        run_id: &str,
        case_id: &str,
        snapshots: Snapshots,
        native_score: Option<f64>,
    ) -> Self {
        let score = json!(native_score).to_string();
        let receipt = digest(&[
            run_id,
            case_id,
            &snapshots.before.digest,
            &snapshots.after.digest,
            &score,
        ]);
        Self {
            controller: controller.to_owned(),
            run_id: run_id.to_owned(),
            snapshots,
            native_score,
            receipt,
        }
    }
}

#[derive(Deserialize)]
struct Verification {
    receipt: Value,
    native_score: f64,
    facts: BTreeMap<String, bool>,
}

pub(crate) struct Controller {
    name: String,
    endpoint: Endpoint,
}

/// One try's hold on the environment, from its reset to its verification.
pub(crate) struct Lease<'a> {
    controller: &'a Controller,
    caller: &'a Caller,
    case: &'a Case,
    run_id: String,
}

impl Controller {
    pub fn connect(settings: &ControllerSettings) -> Result<Self> {
        Ok(Self {
            name: settings.name.clone(),
            endpoint: Endpoint::connect(&settings.http, Purpose::Ask)?,
        })
    }

    /// Resets the environment, once no other run holds it, plants the case, and takes the first snapshot.
    pub async fn prepare<'a>(
        &'a self,
        case: &'a Case,
        caller: &'a Caller,
    ) -> Result<(Lease<'a>, StateRef), CallError> {
        let lease = Lease {
            controller: self,
            caller,
            case,
            run_id: new_run_id(),
        };
        let deadline = tokio::time::Instant::now() + caller.timeout() * 5;
        while let Err(error) = lease.call::<IgnoredAny>("reset", json!({})).await {
            if error.status != Some(StatusCode::CONFLICT) || tokio::time::Instant::now() > deadline
            {
                return Err(CallError {
                    failure: Failure::Fatal,
                    ..error
                });
            }
            tokio::time::sleep(BETWEEN_TRIES_FOR_LEASE).await;
        }
        lease
            .call::<IgnoredAny>(
                "seed",
                json!({"fixture": case.fixture, "documents": case.documents}),
            )
            .await?;
        let before = lease.call("snapshot", json!({})).await?;
        Ok((lease, before))
    }
}

impl Lease<'_> {
    async fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        mut body: Value,
    ) -> Result<T, CallError> {
        let Controller { name, endpoint } = self.controller;
        let mut url = endpoint.client.base().clone();
        url.set_path(&format!(
            "{}/v1/state/{operation}",
            url.path().trim_end_matches('/')
        ));
        (body["schema_version"], body["run_id"], body["case_id"]) = (
            VERSION.into(),
            self.run_id.as_str().into(),
            wire_case_id(&self.case.id).into(),
        );
        let post = || {
            self.caller.in_time(
                endpoint.client.send(
                    endpoint
                        .request(Method::POST, url.clone())
                        .body(body.to_string()),
                ),
            )
        };
        let reply = with_retries(self.caller.retries(), post)
            .await
            .and_then(|reply| reply.json());
        reply.map_err(|error| CallError {
            message: format!("the State Controller {name} failed to {operation}: {error}").into(),
            ..error
        })
    }

    /// Takes the second snapshot, and has both verified.
    pub async fn verify(
        self,
        before: StateRef,
    ) -> Result<(StateRecord, BTreeMap<String, bool>), CallError> {
        let snapshots = Snapshots {
            before,
            after: self.call("snapshot", json!({})).await?,
        };
        let Verification {
            receipt,
            native_score,
            facts,
        } = self.call("verify", json!(snapshots)).await?;
        let bound = [
            ("run_id", &self.run_id),
            ("case_id", &wire_case_id(&self.case.id)),
            ("before_digest", &snapshots.before.digest),
            ("after_digest", &snapshots.after.digest),
        ];
        match bound
            .into_iter()
            .find(|(key, value)| receipt[key] != **value)
            .map(|(key, _)| key)
        {
            Some(key) => Err(CallError::permanent(format!(
                "the State Controller's receipt has another {key}"
            ))),
            None if !(0.0..=1.0).contains(&native_score) => Err(CallError::permanent(
                "the State Controller's native_score is not from 0 to 1",
            )),
            None => Ok((
                StateRecord::new(
                    &self.controller.name,
                    &self.run_id,
                    &self.case.id,
                    snapshots.clone(),
                    Some(native_score),
                ),
                facts,
            )),
        }
    }
}
