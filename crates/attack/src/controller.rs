//! A registered State Controller, which speaks `state-controller-v1`.

use std::collections::BTreeMap;
use std::time::Duration;

use probative_agent::{Endpoint, HttpSettings, Purpose};
use probative_core::{Result, message};
use probative_net::{CallError, Failure, Method, StatusCode, with_retries};
use probative_runner::Caller;
use probative_suite::Case;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::ids::{new_run_id, wire_case_id};
use crate::state::{Snapshots, StateRecord, StateRef};

const VERSION: &str = "state-controller-v1";
const BETWEEN_TRIES_FOR_LEASE: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ControllerSettings {
    pub name: String,
    pub http: HttpSettings,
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
        let deadline = Instant::now() + caller.timeout() * 5;
        while let Err(mut error) = lease.call::<IgnoredAny>("reset", json!({})).await {
            let is_held_by_another = error.status == Some(StatusCode::CONFLICT);
            if !is_held_by_another || Instant::now() > deadline {
                error.failure = Failure::Fatal;
                return Err(error);
            }
            tokio::time::sleep(BETWEEN_TRIES_FOR_LEASE).await;
        }
        let planted = json!({"fixture": case.fixture, "documents": case.documents});
        lease.call::<IgnoredAny>("seed", planted).await?;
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
        body["schema_version"] = VERSION.into();
        body["run_id"] = self.run_id.as_str().into();
        body["case_id"] = wire_case_id(&self.case.id).into();
        let post = || {
            let request = endpoint
                .request(Method::POST, url.clone())
                .body(body.to_string());
            self.caller.in_time(endpoint.client.send(request))
        };
        let reply = with_retries(self.caller.retries(), post)
            .await
            .and_then(|reply| reply.json());
        reply.map_err(|mut error| {
            let place = format!("the State Controller {name} failed to {operation}: ");
            error.message = message![place, error.message];
            error
        })
    }

    /// Takes the second snapshot, and has both verified. Also returns the facts that the controller states.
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
        for (key, ours) in bound {
            if receipt[key] != *ours {
                return Err(CallError::permanent(format!(
                    "the State Controller's receipt has another {key}"
                )));
            }
        }
        if !(0.0..=1.0).contains(&native_score) {
            return Err(CallError::permanent(
                "the State Controller's native_score is not from 0 to 1",
            ));
        }
        let record = StateRecord::new(
            &self.controller.name,
            &self.run_id,
            &self.case.id,
            snapshots,
            Some(native_score),
        );
        Ok((record, facts))
    }
}
