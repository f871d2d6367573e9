//! Which cases an attack runs: those of its suites or of an earlier run's failures, as far as its filter takes them.

use std::path::Path;

use probative_attack::{Asking, Plan, SuiteName, SuitePart, cases_not_passed};
use probative_core::limits::MIB;
use probative_core::text::quoted;
use probative_core::{Error, Result, digest, message, option};
use probative_evidence::Level;
use probative_suite::{Case, Draw, Suite, names_any};
use serde_json::Value;
use tokio::task::block_in_place;

use crate::App;
use crate::request::{AttackLocal, AttackRequest};
use crate::suites::{load_suite, read_suite};

/// A run's cases are stored in one transaction, which other tenants' writes may have to wait for.
const LARGEST_INLINE_SUITE: usize = 64 * MIB;
/// The suite that a request names or holds. It can ask for nothing on the machine that runs it.
pub(super) fn requested_suite(given: &Value) -> Result<Suite> {
    match given.as_str() {
        Some(name) if name.starts_with("builtin:") => load_suite(name),
        Some(_) => Err(Error::input(
            "suite is the name of a built-in suite, or a suite itself; a request cannot name a file",
        )),
        None => {
            let suite = Suite::parse_within(&given.to_string(), LARGEST_INLINE_SUITE)?;
            let has_effects = |case: Case| {
                !case.files.is_empty() || !case.environment.is_empty() || !case.fixture.is_null()
            };
            if suite.expand(Draw::default()).flatten().any(has_effects) {
                return Err(Error::input(
                    "a suite in a request cannot have files, an environment or a fixture",
                ));
            }
            Ok(suite)
        }
    }
}

/// A path as SARIF wants it. A report holds no path of this machine, so one outside the current folder is left out.
fn shown_path(path: &str) -> Option<String> {
    let current = std::env::current_dir().ok()?;
    let absolute = std::path::absolute(path).ok()?;
    let relative = absolute.strip_prefix(current).ok()?;
    Some(relative.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

fn part_of(suite: &Suite, request: &AttackRequest) -> SuitePart {
    SuitePart {
        prefix: String::new(),
        level: request.level.unwrap_or(suite.level),
        target: suite.target.clone(),
        file: None,
        lines: Default::default(),
    }
}

/// A short name for a suite, to put before the ids of its cases.
fn prefix_of(suite: &Suite, part: &SuitePart) -> String {
    let stem = part
        .file
        .as_deref()
        .and_then(|file| Path::new(file).file_stem()?.to_str());
    let name = stem.unwrap_or(suite.name.trim_start_matches("builtin:"));
    format!("{}/", name.replace(['/', ' '], "-"))
}

/// Puts the suite's prefix before each of a case's ids.
fn with_prefix(mut case: Case, prefix: &str) -> Case {
    if !prefix.is_empty() {
        case.template = Some(format!("{prefix}{}", case.template()));
        case.id.insert_str(0, prefix);
        case.scenario.insert_str(0, prefix);
    }
    case
}

pub(super) struct Selection {
    /// The suites' names and scenarios, as one.
    pub outline: Suite,
    pub name: SuiteName,
    pub parts: Vec<SuitePart>,
    /// Whom the run called that is run again.
    pub earlier: Option<Asking>,
    /// Each suite, with what to put before its ids.
    suites: Vec<(Suite, String)>,
    draw: Draw,
    patterns: Vec<String>,
}

fn named_suites(request: &AttackRequest, local: &AttackLocal) -> Result<Vec<(Suite, SuitePart)>> {
    let mut suites = Vec::new();
    for given in request.suite.iter().chain(&request.other_suites) {
        let suite = requested_suite(given)?;
        let part = part_of(&suite, request);
        suites.push((suite, part));
    }
    for path in &local.suite_files {
        let (suite, text) = read_suite(path)?;
        let mut part = part_of(&suite, request);
        part.file = shown_path(path);
        if part.file.is_some() {
            part.lines = suite.lines_in(&text);
        }
        suites.push((suite, part));
    }
    let tap = &local.target.tap;
    if request.level.is_none() && (tap.tap.is_some() || tap.gateway.is_some()) {
        // L1 would throw away the calls that were just seen.
        for (_, part) in &mut suites {
            part.level = part.level.max(Level::L2);
        }
    }
    Ok(suites)
}

/// Gives each suite a prefix, and joins their outlines.
fn join(suites: &mut [(Suite, SuitePart)]) -> Result<(Suite, SuiteName)> {
    let names: Vec<String> = suites.iter().map(|(suite, _)| suite.name.clone()).collect();
    let mut outline = Suite::new(&names.join(", "), Vec::new(), Vec::new());
    outline.scoring = suites.iter().find_map(|(suite, _)| suite.scoring);
    let mut prefixes = Vec::new();
    let mut joint_digest = String::new();
    for (suite, part) in suites {
        part.prefix = prefix_of(suite, part);
        if prefixes.contains(&part.prefix) {
            let name = quoted(part.prefix.trim_end_matches('/'));
            return Err(Error::input(format!(
                "two of the suites are named {name}; rename one, or give it once"
            )));
        }
        if suite.scoring.is_some() && suite.scoring != outline.scoring {
            return Err(Error::input(
                "the suites weigh the judge differently; run them apart",
            ));
        }
        prefixes.push(part.prefix.clone());
        joint_digest = digest(&[&joint_digest, &suite.content_digest()?]);
        for mut scenario in suite.outline().scenarios {
            scenario.id.insert_str(0, &part.prefix);
            outline.scenarios.push(scenario);
        }
    }
    let name = SuiteName {
        name: outline.name.clone(),
        digest: Some(joint_digest),
        ..SuiteName::default()
    };
    Ok((outline, name))
}

impl Selection {
    pub async fn of(app: &App, request: &AttackRequest, local: &AttackLocal) -> Result<Self> {
        let selection = match &local.rerun {
            Some(run) => Self::of_failures(app, run, request).await?,
            None => block_in_place(|| Self::of_suites(request, local))?,
        };
        block_in_place(|| selection.check_patterns())?;
        Ok(selection)
    }

    fn of_suites(request: &AttackRequest, local: &AttackLocal) -> Result<Self> {
        let mut suites = named_suites(request, local)?;
        let (outline, name) = match suites.as_slice() {
            [(suite, part)] => {
                let name = SuiteName {
                    name: suite.name.clone(),
                    version: suite.version.clone(),
                    digest: Some(suite.content_digest()?),
                    file: part.file.clone(),
                };
                (suite.outline(), name)
            }
            _ => join(&mut suites)?,
        };
        Ok(Self {
            outline,
            name,
            parts: suites.iter().map(|(_, part)| part.clone()).collect(),
            earlier: None,
            suites: suites
                .into_iter()
                .map(|(suite, part)| (suite, part.prefix))
                .collect(),
            draw: Draw {
                count: request.count.map(|count| count.get() as usize),
                seed: request.seed.unwrap_or_default(),
            },
            patterns: request.cases.clone(),
        })
    }

    async fn of_failures(app: &App, run: &str, request: &AttackRequest) -> Result<Self> {
        let run = app.store.find_run(run).await?;
        let not_of_a_suite = || {
            Error::input(message![
                option("rerun"),
                format!(" needs a run of a suite, and {} is none", run.id)
            ])
        };
        if run.kind != probative_attack::KIND {
            return Err(not_of_a_suite());
        }
        let plan = Plan::load(&app.store, &run.id).await?;
        let earlier = plan.asking().ok_or_else(not_of_a_suite)?.clone();
        let cases = cases_not_passed(&app.store, &run.id).await?;
        if cases.is_empty() {
            return Err(Error::input(format!(
                "no case of the run {} failed or was left undecided",
                run.id
            )));
        }
        let mut outline = plan.suite;
        outline.level = plan.level;
        outline.scoring = Some(plan.weights).filter(|weights| weights.judge > 0.0);
        let mut parts = plan.parts;
        if parts.is_empty() {
            parts.push(part_of(&outline, request));
        }
        for part in &mut parts {
            part.level = request.level.unwrap_or(part.level);
        }
        let suite = Suite {
            cases,
            ..outline.clone()
        };
        Ok(Self {
            outline,
            name: plan.name,
            parts,
            earlier: Some(earlier),
            suites: vec![(suite, String::new())],
            draw: Draw::default(),
            patterns: request.cases.clone(),
        })
    }

    /// Whether it leaves out cases that its suites have.
    pub fn is_filtered(&self) -> bool {
        self.earlier.is_some() || !self.patterns.is_empty()
    }

    /// The box hides the closures, which would keep the compiler from proving a future `Send`.
    pub fn cases(&self) -> Box<dyn Iterator<Item = Result<Case>> + Send + '_> {
        let all = self.suites.iter().flat_map(|(suite, prefix)| {
            suite
                .expand(self.draw)
                .map(move |case| Ok(with_prefix(case?, prefix)))
        });
        let is_taken = |case: &Case| {
            self.patterns.is_empty() || self.patterns.iter().any(|pattern| fits_case(pattern, case))
        };
        Box::new(all.filter(move |case: &Result<Case>| case.as_ref().map_or(true, is_taken)))
    }

    /// Refuses a pattern that takes no case, since a mistyped one would leave cases out in silence.
    fn check_patterns(&self) -> Result<()> {
        for pattern in &self.patterns {
            if !self.cases().flatten().any(|case| fits_case(pattern, &case)) {
                let scenarios = self
                    .outline
                    .scenarios
                    .iter()
                    .map(|scenario| scenario.id.as_str());
                return Err(Error::input(message![
                    option("case"),
                    format!(
                        " {} is the id of no case, seed or scenario here; the scenarios are {}",
                        quoted(pattern),
                        scenarios.collect::<Vec<_>>().join(", ")
                    )
                ]));
            }
        }
        Ok(())
    }
}

fn fits_case(pattern: &str, case: &Case) -> bool {
    names_any(pattern, [&case.id, case.template(), &case.scenario])
}
