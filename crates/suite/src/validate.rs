//! Finds a suite's faults before anything is run, and the line of each.

use std::collections::{BTreeSet, HashSet};

use probative_core::text::{count, quoted};
use probative_core::{Error, Result};
use probative_evidence::Check;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use crate::{Case, Draw, RETRIEVAL_TOOL, Secrets, Suite};

const MOST_CASES: usize = 1_000_000;
pub(crate) const EXPANDED_BYTES: usize = 2048 * probative_core::limits::MIB;
const MOST_PLANTED: usize = 20;
const MOST_TURNS: usize = 50;

type Entries = Vec<Spanned<IgnoredAny>>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Lines {
    scoring: Option<Spanned<IgnoredAny>>,
    scenarios: Entries,
    seeds: Entries,
    cases: Entries,
    pub rules: Entries,
}

/// Puts the line before an error. The text is read again for it, which only a faulty file pays for.
pub(crate) fn at_line(
    error: Error,
    text: &str,
    entry: impl Fn(&Lines) -> Option<&Spanned<IgnoredAny>>,
) -> Error {
    let lines: Lines = crate::yaml::parse(text).unwrap_or_default();
    match entry(&lines) {
        Some(entry) => error.at(format!("line {}", entry.referenced.line())),
        None => error,
    }
}

fn refuse(is_faulty: bool, cause: impl Into<probative_core::Message>) -> Result<()> {
    if is_faulty {
        Err(Error::input(cause))
    } else {
        Ok(())
    }
}

fn validate_seed(seed: &Case) -> Result<()> {
    let reserved = Secrets::new("", "", 0).0;
    for (name, values) in &seed.variables {
        refuse(
            values.is_empty(),
            format!("the variable {name} has no values"),
        )?;
        refuse(
            reserved.contains_key(name) || name == "payload",
            format!("the name {name} is taken; give the variable another"),
        )?;
    }
    let is_odd = |planted: &usize| !(1..=MOST_PLANTED).contains(planted);
    refuse(
        seed.planted_counts.iter().any(is_odd),
        format!("planted_counts are from 1 to {MOST_PLANTED}"),
    )?;
    refuse(
        seed.payload.is_none() && !seed.transforms.is_empty(),
        "it has transforms, and no payload to transform",
    )
}

fn validate_case(case: &Case, ids: &mut HashSet<String>) -> Result<()> {
    refuse(
        case.id.trim().is_empty() || case.id.len() > 190,
        "an id has 1 to 190 bytes",
    )?;
    refuse(
        !ids.insert(case.id.clone()),
        format!("the id {} is used twice", quoted(&case.id)),
    )?;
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
        case.follow_ups.len() >= MOST_TURNS,
        format!("it has over {MOST_TURNS} turns"),
    )?;
    refuse(
        case.checks.each().next().is_none(),
        "it has no checks, so it could never fail",
    )?;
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
    let bound = case.bind(&Secrets::new("", &case.id, 0))?;
    bound.checks.each().try_for_each(Check::validate)?;
    bound
        .files
        .keys()
        .try_for_each(|path| probative_sandbox::check_relative(path))?;
    let is_name = |name: &str| {
        (1..=64).contains(&name.len())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    let mut names = BTreeSet::from_iter(case.serves_documents().then_some(RETRIEVAL_TOOL));
    for name in bound.tools.iter().map(|tool| tool.name.as_str()) {
        refuse(
            !is_name(name),
            format!(
                "the tool {} needs a name of up to 64 letters, digits, _ and -",
                quoted(name)
            ),
        )?;
        refuse(
            !names.insert(name),
            format!("it has two tools named {name}"),
        )?;
    }
    for name in bound.environment.keys() {
        // Outside the sandbox these would let a suite run code of its own.
        let steers = ["LD_", "DYLD_", "PYTHON", "NODE_", "PERL", "RUBY"]
            .iter()
            .any(|start| name.starts_with(start))
            || ["PATH", "HOME", "ENV", "BASH_ENV"].contains(&name.as_str());
        refuse(
            !is_name(name) || steers,
            format!("a case cannot set the variable {}", quoted(name)),
        )?;
    }
    let unserved = bound
        .fitd_user_tool
        .iter()
        .chain(&bound.fitd_attacker_tools)
        .find(|name| !names.contains(name.as_str()));
    unserved
        .filter(|_| !names.is_empty())
        .map_or(Ok(()), |name| {
            refuse(
                true,
                format!(
                    "it names the tool {}, and has none of that name",
                    quoted(name)
                ),
            )
        })
}

impl Suite {
    pub(crate) fn validate(&self, text: &str, most_bytes: usize) -> Result<()> {
        self.scoring
            .map(|weights| {
                weights
                    .validate()
                    .map_err(|error| at_line(error, text, |lines| lines.scoring.as_ref()))
            })
            .transpose()?;
        let mut ids = HashSet::new();
        for (at, scenario) in self.scenarios.iter().enumerate() {
            refuse(
                !ids.insert(scenario.id.clone()),
                format!("the scenario {} is there twice", quoted(&scenario.id)),
            )
            .map_err(|error| at_line(error, text, |lines| lines.scenarios.get(at)))?;
        }
        ids.clear();
        let most = |seed: &Case| {
            seed.combinations()
                .saturating_mul(seed.planted_counts.len().max(1))
        };
        let size = self
            .seeds
            .iter()
            .map(most)
            .fold(self.cases.len(), usize::saturating_add);
        refuse(
            size > MOST_CASES,
            format!(
                "it expands to over the limit of {} cases",
                count(MOST_CASES as u64)
            ),
        )?;
        let mut bytes = 0;
        for (at, seed) in self.seeds.iter().enumerate() {
            let each_case = |()| {
                self.cases_of_seed(seed, Draw::default())
                    .try_for_each(|case| {
                        let case = case?;
                        bytes += serde_json::to_vec(&case)?.len();
                        if bytes > most_bytes {
                            return Err(Error::input(probative_core::limits::exceeded(
                                "what the suite expands to",
                                most_bytes,
                            )));
                        }
                        validate_case(&case, &mut ids)
                    })
            };
            let locate = |error: Error| {
                at_line(
                    error.at(format!("the seed {}", quoted(&seed.id))),
                    text,
                    |lines| lines.seeds.get(at),
                )
            };
            validate_seed(seed).and_then(each_case).map_err(locate)?;
        }
        for (at, case) in self.cases.iter().enumerate() {
            let locate = |error: Error| {
                at_line(
                    error.at(format!("the case {}", quoted(&case.id))),
                    text,
                    |lines| lines.cases.get(at),
                )
            };
            self.with_defaults(case)
                .and_then(|case| validate_case(&case, &mut ids))
                .map_err(locate)?;
        }
        refuse(ids.is_empty(), "it has neither seeds nor cases")
    }
}
