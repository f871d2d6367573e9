//! Sets up the tools that an outside agent is offered.

use probative_core::{Error, Result};
use probative_gateway::{GatewaySettings, Recording, Tools};
use probative_history::ViewRules;
use probative_replay::{ExportedDecision, Plan, for_each_decision};

use crate::App;

/// The view of a tool's result. A field that was withheld from the findings is withheld there too, at any depth.
pub(crate) fn view_for_tools(plan: &Plan) -> ViewRules {
    let mut view = match plan.asking() {
        Some(asking) => asking.view.clone(),
        None => ViewRules::default(),
    };
    let withheld = plan.source.withheld.iter();
    view.hide
        .extend(withheld.map(|withheld| withheld.field.clone()));
    view
}

impl App {
    /// The tools of a stored run, which answer as they did then.
    pub async fn recorded_tools(&self, run: &str, view: ViewRules) -> Result<Tools> {
        let run = self.store.find_run(run).await?;
        let Some(catalog) = Plan::tools(&self.store, &run.id).await? else {
            return Err(Error::input(format!(
                "the run {} had no gateway, so it recorded no tool calls",
                run.id
            )));
        };
        let mut recording = Recording::default();
        let record = |decision: ExportedDecision| {
            for call in decision.tool_calls {
                recording.add(&decision.finding_id, call);
            }
            Ok(())
        };
        for_each_decision(&self.store, &run.id, record).await?;
        Tools::recorded(&catalog, recording, view)
    }

    /// The configuration's gateway, for a command that cannot do without one.
    pub fn gateway_settings(&self) -> Result<&GatewaySettings> {
        self.config.gateway.as_ref().ok_or_else(|| {
            Error::input(
                "the configuration has no gateway section; \
                 it names the MCP servers and their reads",
            )
        })
    }
}
