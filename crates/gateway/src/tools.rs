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
use crate::upstream::Upstream;
use crate::{GatewaySettings, Handling, Recording, ToolCall};

#[derive(Serialize, Deserialize)]
struct Offer {
    server: String,
    is_read: bool,
    time_arguments: Vec<String>,
    tool: Tool,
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

impl Tools {
    pub async fn connect(settings: &GatewaySettings, view: ViewRules) -> Result<Self> {
        let (mut offers, mut upstreams) = (BTreeMap::<String, Offer>::new(), BTreeMap::new());
        for (name, server) in &settings.servers {
            let place = format!("the gateway's server {}", quoted(name));
            let (upstream, tools) = Upstream::connect(server)
                .await
                .map_err(|error| error.at(&place))?;
            if let Some(missing) = server
                .reads
                .iter()
                .find(|read| tools.iter().all(|tool| tool.name != **read))
            {
                let names: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
                return Err(Error::input(format!(
                    "{place} has no tool {}; it has {}",
                    quoted(missing),
                    names.join(", ")
                )));
            }
            // A misspelt name would leave the real argument unclamped.
            let takes = |tool: &Tool, path: &str| {
                let declares = |name: &str| {
                    tool.input_schema
                        .get("properties")
                        .is_some_and(|all| all.get(name).is_some())
                };
                declares(path)
                    || path
                        .split_once('.')
                        .is_some_and(|(parent, _)| declares(parent))
            };
            if let Some(unused) = server
                .time_arguments
                .iter()
                .find(|path| !tools.iter().any(|tool| takes(tool, path)))
            {
                return Err(Error::input(format!(
                    "no tool of {place} takes the time argument {}",
                    quoted(unused)
                )));
            }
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
            Source::Recording(recording) => match recording.find(finding_id, tool, &call.arguments)
            {
                Some(recorded) => {
                    call = ToolCall {
                        handling: Handling::Recorded,
                        ..recorded.clone()
                    };
                    Ok(recorded.result.clone())
                }
                None => {
                    let result = text_result("The recording has no result for this call.", true);
                    return ToolCall {
                        handling: Handling::NotRecorded,
                        result,
                        ..call
                    };
                }
            },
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
            Ok((result, withheld)) => ToolCall {
                result,
                withheld: [call.withheld, withheld].concat(),
                ..call
            },
            Err(error) => ToolCall {
                handling: Handling::Failed,
                result: text_result(&error.message, true),
                ..call
            },
        }
    }
}
