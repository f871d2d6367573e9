//! Attacks on an agent's own tools: where the run stands, and discovering a suite.

use std::sync::Arc;

use probative_attack::{Discovered, Discovery, Needs, TapSettings, Upstream};
use probative_core::{Error, Result, message, option};
use probative_evidence::Level;
use probative_runner::Caller;
use probative_tap::loopback_address;

use super::confine::model_endpoint;
use super::job::refuse_without;
use crate::App;
use crate::request::{AttackLocal, AttackRequest};
use crate::spending::Spending;

impl App {
    pub(super) fn tap_settings(&self, local: &AttackLocal) -> Result<Option<TapSettings>> {
        let given = &local.target.tap;
        let mut reads = given.reads.clone();
        let (address, upstream) = if let Some(address) = &given.tap {
            let model = model_endpoint(local)?.ok_or_else(|| {
                Error::input(message![
                    option("tap"),
                    " needs ",
                    option("model_url"),
                    ", the address of the agent's real model"
                ])
            })?;
            let address = loopback_address(address).map_err(|error| error.in_option("tap"))?;
            if probative_net::is_loopback(&model.url) && model.url.port() == Some(address.port()) {
                return Err(Error::input(message![
                    option("model_url"),
                    " is the tap's own address; give that of the real model"
                ]));
            }
            (address, Upstream::Model(model))
        } else if let Some(address) = &given.gateway {
            let gateway = self.gateway_settings()?;
            reads.extend(
                gateway
                    .servers
                    .values()
                    .flat_map(|server| server.reads.clone()),
            );
            let address = loopback_address(address).map_err(|error| error.in_option("gateway"))?;
            (address, Upstream::McpServers(gateway.clone()))
        } else {
            let for_a_tap = [
                ("read", !given.reads.is_empty()),
                ("allow_acting", !given.allowed.is_empty()),
                ("allow_provider_tools", given.allow_provider_tools),
            ];
            return refuse_without("tap", &for_a_tap).map(|()| None);
        };
        Ok(Some(TapSettings {
            address,
            upstream,
            reads,
            allowed: given.allowed.clone(),
            allows_provider_tools: given.allow_provider_tools,
        }))
    }

    /// Runs ordinary tasks through the tap or the gateway, and makes a suite of what they show. Nothing is stored.
    pub async fn discover(
        &self,
        discovery: &Discovery,
        request: &AttackRequest,
        local: &AttackLocal,
    ) -> Result<Discovered> {
        let asking = self.attack_asking(request, local)?;
        let Some(tap) = &asking.tap else {
            return Err(Error::input(message![
                "discovery must see the agent's tool calls; give ",
                option("tap"),
                " with ",
                option("model_url"),
                ", or ",
                option("gateway")
            ]));
        };
        if asking.targets.len() > 1 {
            return Err(Error::input("discovery takes one agent"));
        }
        asking.check(Needs::default(), Level::L2)?;
        self.progress.warn(&tap.warning(true));
        let caller = Arc::new(Caller::new(
            asking.pace,
            Spending::from(request.calls).budget,
        ));
        let tell = |text: &str| self.progress.note(text);
        discovery.run(&asking, caller, &tell).await
    }
}
