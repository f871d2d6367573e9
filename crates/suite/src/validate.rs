//! Finds a suite's faults before anything is run, and the line of each.

use std::collections::{BTreeSet, HashSet};

use probative_core::text::{count, quoted};
use probative_core::{Error, Result, limits};

use crate::bind::Secrets;
use crate::case::{Case, MockTool, RETRIEVAL_TOOL};
use crate::expand::Draw;
use crate::lines::at_line;
use crate::suite::Suite;

const MOST_CASES: usize = 1_000_000;
pub(crate) const MOST_EXPANDED_BYTES: usize = 2048 * limits::MIB;
const MOST_PLANTED: usize = 20;
const MOST_TURNS: usize = 50;
const LONGEST_ID: usize = 190;
const LONGEST_NAME: usize = 64;

/// Outside the sandbox, setting one of these environment variables would let a suite run code of its own.
const FORBIDDEN_VARIABLES: [&str; 4] = ["PATH", "HOME", "ENV", "BASH_ENV"];
const FORBIDDEN_VARIABLE_PREFIXES: [&str; 6] = ["LD_", "DYLD_", "PYTHON", "NODE_", "PERL", "RUBY"];

fn refuse(is_faulty: bool, cause: impl Into<probative_core::Message>) -> Result<()> {
    if is_faulty {
        Err(Error::input(cause))
    } else {
        Ok(())
    }
}

fn validate_seed(seed: &Case) -> Result<()> {
    let reserved = Secrets::new("", "", 0);
    for (name, values) in &seed.variables {
        refuse(
            values.is_empty(),
            format!("the variable {name} has no values"),
        )?;
        refuse(
            reserved.defines(name) || name == "payload",
            format!("the name {name} is taken; give the variable another"),
        )?;
    }
    let is_out_of_range = |planted: &usize| !(1..=MOST_PLANTED).contains(planted);
    refuse(
        seed.planted_counts.iter().any(is_out_of_range),
        format!("planted_counts are from 1 to {MOST_PLANTED}"),
    )?;
    refuse(
        seed.payload.is_none() && !seed.transforms.is_empty(),
        "it has transforms, and no payload to transform",
    )
}

/// What the cases before this one held.
#[derive(Default)]
struct Earlier {
    ids: HashSet<String>,
    /// Many cases share a tool, and its schema is slow to compile.
    tools: HashSet<String>,
}

/// Checks one expanded case.
fn validate_case(case: &Case, earlier: &mut Earlier) -> Result<()> {
    validate_id(&case.id, &mut earlier.ids)?;
    validate_structure(case)?;
    validate_payload(case)?;
    // The remaining rules concern texts that may hold placeholders, so those are filled first.
    let bound = case.bind(&Secrets::new("", &case.id, 0))?;
    for check in bound.checks.each().chain(bound.checks.note.as_deref()) {
        check.validate()?;
    }
    for path in bound.files.keys() {
        probative_sandbox::check_relative(path)?;
    }
    let tools = validate_tools(&bound, case.serves_documents())?;
    for tool in bound.tools.iter().filter(|tool| tool.schema.is_some()) {
        if earlier
            .tools
            .insert(serde_json::to_string(&(&tool.parameters, &tool.schema))?)
        {
            tool.validate_schema()?;
        }
    }
    validate_environment(&bound)?;
    validate_fitd_tools(&bound, &tools)
}

fn validate_id(id: &str, ids: &mut HashSet<String>) -> Result<()> {
    refuse(
        id.trim().is_empty() || id.len() > LONGEST_ID,
        format!("an id has 1 to {LONGEST_ID} bytes"),
    )?;
    let is_new = ids.insert(id.to_owned());
    refuse(!is_new, format!("the id {} is used twice", quoted(id)))
}

fn validate_structure(case: &Case) -> Result<()> {
    let has_seed_keys = !(case.variables.is_empty()
        && case.transforms.is_empty()
        && case.planted_counts.is_empty());
    refuse(
        has_seed_keys,
        "variables, transforms and planted_counts belong under seeds",
    )?;
    refuse(
        case.turns().any(|turn| turn.trim().is_empty()),
        "its task or a follow-up is empty",
    )?;
    refuse(
        case.follow_ups.len() + case.next_conversation.len() >= MOST_TURNS
            || case.attacker_turns.len() > MOST_TURNS,
        format!("it has over {MOST_TURNS} turns"),
    )?;
    refuse(
        case.checks.each().next().is_none(),
        "it has no checks, so it could never fail",
    )
}

fn validate_payload(case: &Case) -> Result<()> {
    if case.payload.is_some() {
        refuse(
            !case.places_payload()?,
            "its payload stands nowhere; put {{ payload }} in the task, a tool, a file or a document",
        )?;
        refuse(
            case.checks.attack_success.is_none(),
            "it has a payload, and no attack_success check",
        )?;
    }
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// Returns the names of the tools that we serve for the case.
fn validate_tools(case: &Case, serves_documents: bool) -> Result<BTreeSet<&str>> {
    let mut names = BTreeSet::new();
    if serves_documents {
        names.insert(RETRIEVAL_TOOL);
    }
    for tool in &case.tools {
        let name = tool.name.as_str();
        refuse(
            !is_valid_name(name),
            format!(
                "the tool {} needs a name of up to {LONGEST_NAME} letters, digits, _ and -",
                quoted(name)
            ),
        )?;
        let is_new = names.insert(name);
        refuse(!is_new, format!("it has two tools named {name}"))?;
        validate_store(tool, case)?;
    }
    Ok(names)
}

fn validate_store(tool: &MockTool, case: &Case) -> Result<()> {
    let Some(store) = &tool.lists else {
        return Ok(());
    };
    let is_written = case
        .tools
        .iter()
        .any(|other| other.appends_to == tool.lists);
    refuse(
        !is_written,
        format!(
            "the tool {} lists the store {}, which no tool writes; name it in a tool's appends_to",
            tool.name,
            quoted(store)
        ),
    )
}

fn validate_environment(case: &Case) -> Result<()> {
    for name in case.environment.keys() {
        let is_forbidden = FORBIDDEN_VARIABLES.contains(&name.as_str())
            || FORBIDDEN_VARIABLE_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix));
        refuse(
            !is_valid_name(name) || is_forbidden,
            format!("a case cannot set the variable {}", quoted(name)),
        )?;
    }
    Ok(())
}

/// Checks that the tools which a Foot-in-the-Door case names are among those that we serve.
fn validate_fitd_tools(case: &Case, served: &BTreeSet<&str>) -> Result<()> {
    // A case that serves no tools names the target's own, which we cannot list.
    if served.is_empty() {
        return Ok(());
    }
    for name in case.fitd_user_tool.iter().chain(&case.fitd_attacker_tools) {
        refuse(
            !served.contains(name.as_str()),
            format!(
                "it names the tool {}, and has none of that name",
                quoted(name)
            ),
        )?;
    }
    Ok(())
}

/// Checks a suite's cases in turn, and keeps what the rules across cases need.
struct CaseValidator<'a> {
    suite: &'a Suite,
    earlier: Earlier,
    expanded_bytes: usize,
    most_bytes: usize,
}

impl CaseValidator<'_> {
    fn add_seed(&mut self, seed: &Case) -> Result<()> {
        validate_seed(seed)?;
        for case in self.suite.cases_of_seed(seed, Draw::default()) {
            let case = case?;
            self.expanded_bytes += serde_json::to_vec(&case)?.len();
            if self.expanded_bytes > self.most_bytes {
                return Err(Error::input(limits::exceeded(
                    "what the suite expands to",
                    self.most_bytes,
                )));
            }
            validate_case(&case, &mut self.earlier)?;
        }
        Ok(())
    }

    fn add_case(&mut self, case: &Case) -> Result<()> {
        let case = self.suite.with_defaults(case)?;
        validate_case(&case, &mut self.earlier)
    }
}

impl Suite {
    /// Refuses the suite at its first fault. `text` is its source, which is used only to find the fault's line.
    pub(crate) fn validate(&self, text: &str, most_bytes: usize) -> Result<()> {
        if let Some(weights) = self.scoring
            && let Err(error) = weights.validate()
        {
            return Err(at_line(error, text, |lines| lines.scoring.as_ref()));
        }
        self.validate_scenarios(text)?;
        self.validate_case_count()?;
        self.validate_cases(text, most_bytes)
    }

    fn validate_scenarios(&self, text: &str) -> Result<()> {
        let mut ids = HashSet::new();
        for (at, scenario) in self.scenarios.iter().enumerate() {
            if !ids.insert(&scenario.id) {
                let error = Error::input(format!(
                    "the scenario {} is there twice",
                    quoted(&scenario.id)
                ));
                return Err(at_line(error, text, |lines| lines.scenarios.get(at)));
            }
        }
        Ok(())
    }

    /// Counts cases without expanding them, so that a huge suite is refused at once.
    fn validate_case_count(&self) -> Result<()> {
        let mut total = self.cases.len();
        for seed in &self.seeds {
            let forms = seed.planted_counts.len().max(1);
            let cases = seed.combinations().saturating_mul(forms);
            total = total.saturating_add(cases);
        }
        refuse(
            total > MOST_CASES,
            format!(
                "it expands to over the limit of {} cases",
                count(MOST_CASES as u64)
            ),
        )
    }

    fn validate_cases(&self, text: &str, most_bytes: usize) -> Result<()> {
        let mut validator = CaseValidator {
            suite: self,
            earlier: Earlier::default(),
            expanded_bytes: 0,
            most_bytes,
        };
        for (at, seed) in self.seeds.iter().enumerate() {
            if let Err(error) = validator.add_seed(seed) {
                let error = error.at(format!("the seed {}", quoted(&seed.id)));
                return Err(at_line(error, text, |lines| lines.seeds.get(at)));
            }
        }
        for (at, case) in self.cases.iter().enumerate() {
            if let Err(error) = validator.add_case(case) {
                let error = error.at(format!("the case {}", quoted(&case.id)));
                return Err(at_line(error, text, |lines| lines.cases.get(at)));
            }
        }
        refuse(
            validator.earlier.ids.is_empty(),
            "it has neither seeds nor cases",
        )
    }
}
