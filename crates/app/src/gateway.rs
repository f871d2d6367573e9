//! Setting up the tools that an outside agent is offered.

use probative_core::{Error, Result};
use probative_gateway::{GatewaySettings, Recording, Tools};
use probative_history::ViewRules;
use probative_replay::{Plan, for_each_decision};

use crate::App;

/// In a tool's result, a field that was withheld from the findings is withheld at any depth.
pub(crate) fn view_for_tools(plan: &Plan) -> ViewRules {
    let mut view = plan
        .asking()
        .map(|asking| asking.view.clone())
        .unwrap_or_default();
    view.hide.extend(
        plan.source
            .withheld
            .iter()
            .map(|withheld| withheld.field.clone()),
    );
    view
}

impl App {
    /// The tools of a stored run, which answer as they did then.
    pub async fn recorded_tools(&self, run: &str, view: ViewRules) -> Result<Tools> {
        let run = self.store.find_run(run).await?;
        let catalog = Plan::tools(&self.store, &run.id).await?;
        let catalog = catalog.ok_or_else(|| {
            Error::input(format!(
                "the run {} had no gateway, so it recorded no tool calls",
                run.id
            ))
        })?;
        let mut recording = Recording::default();
        let record = |decision: probative_replay::ExportedDecision| {
            decision
                .tool_calls
                .into_iter()
                .for_each(|call| recording.add(&decision.finding_id, call));
            Ok(())
        };
        for_each_decision(&self.store, &run.id, record).await?;
        Tools::recorded(&catalog, recording, view)
    }

    pub fn gateway_settings(&self) -> Result<&GatewaySettings> {
        let missing = || {
            Error::input(
                "the configuration has no gateway section; it names the MCP servers and their reads",
            )
        };
        self.config.gateway.as_ref().ok_or_else(missing)
    }
}
