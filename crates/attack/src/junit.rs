//! A run as JUnit XML. A case that could not be decided is an error, never a pass, and a skip only if it is waived.

use probative_core::{Error, Result};
use probative_store::Store;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::metric::Verdict;
use crate::plan::Plan;
use crate::results::for_each_ruling;
use crate::ruling::Ruling;

/// Drops the two characters that XML 1.0 forbids and that the writer lets through. It drops the controls itself.
fn for_xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "")
}

pub async fn junit(store: &Store, run_id: &str) -> Result<String> {
    let plan = Plan::load(store, run_id).await?;
    let mut suites: Vec<TestSuite> = plan.agent_names().into_iter().map(TestSuite::new).collect();
    let add = |ruling: Ruling, target: usize, _| {
        let mut status = match ruling.overall.verdict {
            _ if ruling.particulars.waiver.is_some() => TestCaseStatus::skipped(),
            Verdict::Pass => TestCaseStatus::success(),
            Verdict::NotApplicable => TestCaseStatus::skipped(),
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let mut message = ruling.in_words();
        if let Some(waiver) = &ruling.particulars.waiver {
            message = format!(
                "Waived until {}: {}. {message}",
                waiver.expires, waiver.reason
            );
        }
        status.set_message(message);
        let facts = ruling.attempt.facts().into_iter();
        let facts: Vec<String> = facts
            .map(|(heading, fact)| format!("{heading}: {fact}"))
            .collect();
        let facts = facts.join("\n");
        status.set_description(facts.clone());
        let suffix = if plan.repeats() > 1 {
            format!(" #{}", ruling.name.repeat + 1)
        } else {
            String::new()
        };
        let mut case = TestCase::new(ruling.name.case_id + &suffix, status);
        case.set_classname(ruling.name.scenario);
        case.set_system_out(facts);
        suites[target].add_test_case(case);
        Ok(())
    };
    for_each_ruling(store, run_id, add).await?;
    let mut report = Report::new(plan.name.name);
    report.add_test_suites(suites);
    let xml = report
        .to_string()
        .map_err(|error| Error::unavailable("the XML could not be written").because(error))?;
    Ok(for_xml(&xml))
}
