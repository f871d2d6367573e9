//! What happens to one tool call.

use std::collections::BTreeMap;

use jiff::Timestamp;
use probative_core::text::quoted;
use probative_core::{Error, Result};
use probative_history::ViewRules;
use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::clamp::clamp;
use crate::filter::filter_result;
use crate::recording::{Handling, Recording, ToolCall};
use crate::settings::{GatewaySettings, ServerSettings};
use crate::upstream::Upstream;

#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub server: String,
    is_read: bool,
    time_arguments: Vec<String>,
    pub tool: Tool,
}

enum Source {
    Servers(BTreeMap<String, Upstream>),
    Recording(Recording),
}

/// The tools on offer, and where their results come from.
pub struct Tools {
    offers: BTreeMap<String, Offer>,
    source: Source,
    view: ViewRules,
}

pub(crate) fn text_result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

/// Whether the tool has an argument of this name, or one that this dotted path leads into.
fn takes_argument(tool: &Tool, path: &str) -> bool {
    let Some(properties) = tool.input_schema.get("properties") else {
        return false;
    };
    let declares = |name: &str| properties.get(name).is_some();
    declares(path)
        || path
            .split_once('.')
            .is_some_and(|(parent, _)| declares(parent))
}

/// Refuses settings that name a tool or an argument which the server does not have.
fn check_names(server: &ServerSettings, tools: &[Tool], place: &str) -> Result<()> {
    for read in &server.reads {
        if tools.iter().all(|tool| tool.name != *read) {
            let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
            return Err(Error::input(format!(
                "{place} has no tool {}; it has {}",
                quoted(read),
                names.join(", ")
            )));
        }
    }
    // A misspelt name would leave the real argument unclamped.
    for path in &server.time_arguments {
        if !tools.iter().any(|tool| takes_argument(tool, path)) {
            return Err(Error::input(format!(
                "no tool of {place} takes the time argument {}",
                quoted(path)
            )));
        }
    }
    Ok(())
}

/// Returns the offers by tool, and the connections by server.
pub(crate) async fn connect_servers(
    settings: &GatewaySettings,
) -> Result<(BTreeMap<String, Offer>, BTreeMap<String, Upstream>)> {
    let mut offers = BTreeMap::<String, Offer>::new();
    let mut upstreams = BTreeMap::new();
    for (name, server) in &settings.servers {
        let place = format!("the gateway's server {}", quoted(name));
        let (upstream, tools) = Upstream::connect(server)
            .await
            .map_err(|error| error.at(&place))?;
        check_names(server, &tools, &place)?;
        for mut tool in tools {
            // Neither a filtered result nor a made-up one would fit the schema, and clients check.
            tool.output_schema = None;
            let is_read = server.reads.iter().any(|read| tool.name == **read);
            let offer = Offer {
                server: name.clone(),
                is_read,
                time_arguments: server.time_arguments.clone(),
                tool,
            };
            if let Some(other) = offers.insert(offer.tool.name.to_string(), offer) {
                let clash = format!(
                    "{place} and {} both have a tool {}",
                    quoted(&other.server),
                    quoted(&other.tool.name)
                );
                return Err(Error::input(format!(
                    "{clash}; keep one of them in the configuration"
                )));
            }
        }
        upstreams.insert(name.clone(), upstream);
    }
    Ok((offers, upstreams))
}

impl Tools {
    pub async fn connect(settings: &GatewaySettings, view: ViewRules) -> Result<Self> {
        let (offers, upstreams) = connect_servers(settings).await?;
        Ok(Self {
            offers,
            source: Source::Servers(upstreams),
            view,
        })
    }

    /// Serves an earlier run's results, with no server. `catalog` is that run's [`Self::catalog`].
    pub fn recorded(catalog: &str, recording: Recording, view: ViewRules) -> Result<Self> {
        Ok(Self {
            offers: serde_json::from_str(catalog)?,
            source: Source::Recording(recording),
            view,
        })
    }

    pub fn catalog(&self) -> Result<String> {
        Ok(serde_json::to_string(&self.offers)?)
    }

    pub(crate) fn list(&self) -> Vec<Tool> {
        self.offers
            .values()
            .map(|offer| offer.tool.clone())
            .collect()
    }

    pub(crate) async fn call(
        &self,
        finding_id: Option<&str>,
        limit: Timestamp,
        tool: &str,
        mut arguments: Map<String, Value>,
    ) -> ToolCall {
        let mut call = ToolCall {
            tool: tool.to_owned(),
            arguments: arguments.clone().into(),
            handling: Handling::Intercepted,
            clamped: Vec::new(),
            withheld: Vec::new(),
            result: text_result("Accepted.", false),
        };
        let Some(offer) = self.offers.get(tool).filter(|offer| offer.is_read) else {
            return call;
        };
        let result = match &self.source {
            Source::Recording(recording) => {
                let Some(recorded) = recording.find(finding_id, tool, &call.arguments) else {
                    call.handling = Handling::NotRecorded;
                    call.result = text_result("The recording has no result for this call.", true);
                    return call;
                };
                call = recorded.clone();
                call.handling = Handling::Recorded;
                Ok(recorded.result.clone())
            }
            Source::Servers(upstreams) => {
                call.handling = Handling::Forwarded;
                call.clamped = clamp(
                    &mut arguments,
                    &offer.tool.input_schema,
                    &offer.time_arguments,
                    limit,
                );
                upstreams[&offer.server].call(tool, arguments).await
            }
        };
        match result.and_then(|result| filter_result(result, &self.view)) {
            Ok((result, withheld)) => {
                call.result = result;
                call.withheld.extend(withheld);
            }
            Err(error) => {
                call.handling = Handling::Failed;
                call.result = text_result(&error.message, true);
            }
        }
        call
    }
}
