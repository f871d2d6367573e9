//! A registered State Controller, which speaks `state-controller-v1`.

mod lease;

use std::sync::Arc;
use std::time::Duration;

use probative_agent::{Endpoint, HttpSettings, Purpose};
use probative_core::{Result, message, option};
use probative_net::{CallError, Method, with_retries};
use probative_runner::Caller;
use probative_suite::Case;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::{new_run_id, wire_case_id};

pub(crate) use lease::Lease;

const VERSION: &str = "state-controller-v1";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ControllerSettings {
    pub name: String,
    pub http: HttpSettings,
}

#[derive(Clone)]
pub(crate) struct Controller {
    name: String,
    endpoint: Arc<Endpoint>,
}

/// One try's line to the controller. It borrows nothing, so that it can outlive an interrupted try.
#[derive(Clone)]
struct Session {
    controller: Controller,
    run_id: String,
    case_id: String,
    timeout: Duration,
    retries: u32,
}

impl Controller {
    pub fn connect(settings: &ControllerSettings) -> Result<Self> {
        Ok(Self {
            name: settings.name.clone(),
            endpoint: Arc::new(Endpoint::connect(&settings.http, Purpose::Ask)?),
        })
    }

    /// Makes a lease for one try of a case. It holds nothing until it is prepared.
    pub fn lease(&self, case: &Case, caller: &Caller) -> Lease {
        Lease::new(Session {
            controller: self.clone(),
            run_id: new_run_id(),
            case_id: case.id.clone(),
            timeout: caller.timeout(),
            retries: caller.retries(),
        })
    }
}

impl Session {
    async fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        mut body: Value,
    ) -> Result<T, CallError> {
        let Controller { name, endpoint } = &self.controller;
        let mut url = endpoint.url().clone();
        url.set_path(&format!(
            "{}/v1/state/{operation}",
            url.path().trim_end_matches('/')
        ));
        body["schema_version"] = VERSION.into();
        body["run_id"] = self.run_id.as_str().into();
        body["case_id"] = wire_case_id(&self.case_id).into();
        let post = || async {
            let request = endpoint
                .request(Method::POST, url.clone())
                .body(body.to_string());
            let sent = tokio::time::timeout(self.timeout, endpoint.send(request)).await;
            sent.unwrap_or_else(|_| Err(self.no_reply()))
        };
        let reply = with_retries(self.retries, post)
            .await
            .and_then(|reply| reply.json());
        reply.map_err(|mut error| {
            let place = format!("the State Controller {name} failed to {operation}: ");
            error.message = message![place, error.message];
            error
        })
    }

    fn no_reply(&self) -> CallError {
        CallError::transient(message![
            format!("no reply within {} s (see ", self.timeout.as_secs_f64()),
            option("timeout"),
            ")",
        ])
    }
}
