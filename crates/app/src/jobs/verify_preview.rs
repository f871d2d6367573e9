//! A verification's dry run: the most probes and calls to the planner that its cases can take.

use probative_core::text::{count, plural};
use probative_core::{Gate, Result};
use probative_verify::Bounds;
use schemars::JsonSchema;
use serde::Serialize;

use super::preview::{CostEstimate, OPENING, Preview, Previewed};
use super::verify::{Verify, plan_with_units};
use crate::App;
use crate::request::{VerifyLocal, VerifyRequest};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verify")]
pub struct VerifyDetails {
    /// The cases that would be verified.
    cases: u64,
    /// The cases that are sure enough to be left alone.
    skipped: u64,
    /// The most questions that probes would answer. Here `calls` is an upper bound too.
    probes: u64,
}

impl Previewed for Verify {
    type Details = VerifyDetails;

    async fn preview(
        app: &App,
        request: &VerifyRequest,
        local: &VerifyLocal,
        gates: &[Gate],
    ) -> Result<Preview<VerifyDetails>> {
        let (plan, units) = plan_with_units(app, request, local, gates).await?;
        let mut bounds = Bounds::default();
        for unit in &units {
            bounds.add(&serde_json::from_str(&unit.input)?, plan.planner.is_some());
        }
        let details = VerifyDetails {
            cases: units.len() as u64,
            skipped: plan.skipped.unwrap_or_default(),
            probes: bounds.probes,
        };
        let mut lines = vec![
            OPENING.to_owned(),
            format!(
                "To verify: {}, leaving out {} sure enough",
                plural(details.cases, "case"),
                count(details.skipped)
            ),
            format!("Probes: at most {}", count(bounds.probes)),
        ];
        // What a planner is sent depends on what the probes find, so its cost cannot be told.
        let mut cost = CostEstimate::default();
        if let Some(planner) = &plan.planner {
            lines.push(format!(
                "Calls to {}: at most {}, before any retry",
                planner.name,
                count(bounds.planner_calls)
            ));
            cost.unpriced.push(planner.name.clone());
        }
        lines.extend(cost.lines());
        Ok(Preview::new(bounds.planner_calls, cost, &lines, details))
    }
}
