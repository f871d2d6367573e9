//! A replay's dry run: how the history is read, the number of calls, their cost and one request.

use probative_agent::{Agent, AgentSettings, Fitted, Gateway, Mode, Purpose, TriageRequest};
use probative_core::text::{count, excerpt, plural};
use probative_core::{Context, Finding, Gate, Result, option};
use probative_history::{Inspection, LabelCount, SourceNotes};
use probative_replay::{Asking, Census, Plan};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::preview::{CostEstimate, OPENING, Preview, Previewed};
use super::replay::{Replay, check_gates, draft, gather, source};
use crate::request::{ReplayLocal, ReplayRequest, with_keys};
use crate::{App, Front};

/// Stands for the parts of a request that are made when it is sent.
const PLACEHOLDER: &str = "assigned-when-sent";

/// The options that the notes on a history advise.
const ADVISED_OPTIONS: [&str; 3] = ["hide", "show", "map"];

/// A finding and its context, exactly as an agent is given them.
#[derive(Serialize, JsonSchema)]
struct FirstQuestion {
    finding: Finding,
    context: Context,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Replay")]
pub struct ReplayDetails {
    counts: Census,
    inspection: Inspection,
    labels: Vec<LabelCount>,
    remarks: Vec<String>,
    source: SourceNotes,
    /// It is null if no finding would be asked about.
    first_question: Option<FirstQuestion>,
}

/// A request as it would be sent.
pub(super) struct Unsent {
    destination: String,
    pub body: String,
}

pub(super) async fn unsent(
    agent: &AgentSettings,
    has_gateway: bool,
    finding: &Finding,
    context: &Context,
) -> Result<Unsent> {
    let mut question = TriageRequest::new(PLACEHOLDER, Mode::Shadow, finding, context);
    if has_gateway && agent.kind.is_outside() {
        question.gateway = Some(Gateway {
            url: PLACEHOLDER.to_owned(),
        });
    }
    let agent = Agent::connect(agent.clone(), Some(Fitted::untaught()), Purpose::Preview).await?;
    let (destination, body) = agent.preview(&question).await?;
    Ok(Unsent { destination, body })
}

fn count_lines(plan: &Plan, asking: &Asking) -> Vec<String> {
    let census = plan.census;
    let mut lines = vec![
        OPENING.to_owned(),
        format!(
            "Read: {}, {} labelled",
            plural(census.findings_read, "finding"),
            count(census.findings_labelled)
        ),
        format!(
            "Training window: {}",
            plural(census.train_findings, "finding")
        ),
        format!(
            "Test window: {}, {} unlabeled",
            plural(census.test_findings, "finding"),
            count(census.unlabeled)
        ),
    ];
    if let Some(split) = &plan.split {
        lines.push(format!("Cut: {}", split.cut));
    }
    lines.push(format!("Calls: {}, before any retry", count(plan.tasks())));
    if let Some(fallback) = &asking.fallback {
        lines.push(format!(
            "Calls to {}: at most as many again, which the cost leaves out",
            fallback.agent.name
        ));
    }
    lines
}

/// A note is kept as plain text, which spells each option as its flag.
fn name_keys_in(note: &mut String) {
    for name in ADVISED_OPTIONS {
        let flag = option(name);
        *note = note.replace(&format!(" {flag}"), &format!(" {}", with_keys(&flag)));
    }
    *note = with_keys(&note.as_str().into());
}

/// An inspection that names options by their keys.
fn for_the_api(mut inspection: Inspection) -> Inspection {
    for doubt in &mut inspection.unsettled {
        doubt.problem = with_keys(&doubt.problem).into();
    }
    let source = &mut inspection.source;
    let reasons = source.withheld.iter_mut().map(|field| &mut field.reason);
    let fates = inspection.columns.iter_mut();
    let fates = fates.filter_map(|column| column.withheld.as_mut());
    let notes = source.warnings.iter_mut().chain(&mut source.caveats);
    notes.chain(reasons).chain(fates).for_each(name_keys_in);
    inspection
}

impl Previewed for Replay {
    type Details = ReplayDetails;

    async fn inspection(app: &App, request: &ReplayRequest) -> Option<Inspection> {
        let source = source(request, &ReplayLocal::default()).ok()?;
        // Whatever keeps the file from being opened is the preview's own error.
        let options = app.read_options_of(request).await.ok()?;
        let inspection = app.inspect(source, options).await;
        inspection.ok()?.map(for_the_api)
    }

    async fn preview(
        app: &App,
        request: &ReplayRequest,
        local: &ReplayLocal,
        gates: &[Gate],
    ) -> Result<Preview<ReplayDetails>> {
        let (asking, history) = gather(app, request, local, Purpose::Preview).await?;
        let draft = draft(app, request, asking.clone(), &history).await?;
        check_gates(&draft.plan, gates)?;
        let first_question = draft
            .first_question()
            .map(|(finding, context)| (finding.clone(), context));
        let plan = draft.plan;

        let mut cost = CostEstimate::default();
        let mut requests = Vec::new();
        if let Some((finding, context)) = &first_question {
            let calls_each = plan.census.units * u64::from(asking.repeats);
            let every_agent: Vec<&AgentSettings> = asking.every_agent().collect();
            for (index, agent) in every_agent.into_iter().enumerate() {
                let first = unsent(agent, asking.gateway.is_some(), finding, context).await?;
                if index < asking.agents.len() {
                    cost.add(agent, calls_each, calls_each * first.body.len() as u64);
                }
                requests.push(format!(
                    "\nThe first request for {} ({}):\n{}",
                    agent.name, first.destination, first.body
                ));
            }
            // An agent's address, prompt and template are the operator's, so a tenant sees only what goes into them.
            if app.front == Front::Server {
                let question = TriageRequest::new(PLACEHOLDER, Mode::Shadow, finding, context);
                requests = vec![format!(
                    "\nThe first finding, with its context:\n{}",
                    json!(question)
                )];
            }
        }

        let mut lines = count_lines(&plan, &asking);
        lines.extend(cost.lines());
        for withheld in &history.notes.withheld {
            lines.push(format!(
                "Withheld: {} ({})",
                excerpt(&withheld.field, 200),
                excerpt(&withheld.reason, 200)
            ));
        }
        lines.extend(requests);

        // Inspecting reads the file again, and only a server's callers are given the result.
        let mut inspection = None;
        if app.front == Front::Server {
            inspection = Self::inspection(app, request).await;
        }
        let inspection = match inspection {
            Some(inspection) => inspection,
            None => for_the_api(Inspection::of_history(&history)?),
        };
        let details = ReplayDetails {
            counts: plan.census,
            inspection,
            labels: LabelCount::all_in(&history),
            remarks: history.remarks.clone(),
            source: history.notes.clone(),
            first_question: first_question
                .map(|(finding, context)| FirstQuestion { finding, context }),
        };
        Ok(Preview::new(plan.tasks(), cost, &lines, details))
    }
}
