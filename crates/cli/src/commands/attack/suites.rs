//! The subcommands of `probative attack` that check, write and convert suites.

mod import;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum, value_parser};
use probative_app::load_suite;
use probative_core::Result;
use probative_core::text::{count, excerpt, inert_json, plural};
use probative_suite::{Case, Draw, Secrets, Suite, to_yaml};
use serde::Serialize;

use self::import::Import;
use crate::commands::with_app;
use crate::output::{print, refuse_overwriting, write_to};
use crate::{Global, Outcome};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Syntax {
    Yaml,
    Json,
}

#[derive(Args)]
pub struct Destination {
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: by the extension of --output, else yaml]
    #[arg(long, value_enum)]
    format: Option<Syntax>,
}

impl Destination {
    /// A file whose extension gives its syntax, or standard output.
    pub(super) fn at(output: Option<PathBuf>) -> Self {
        Self {
            output,
            format: None,
        }
    }

    fn syntax(&self) -> Syntax {
        let extension = self.output.as_ref().and_then(|path| path.extension());
        match self.format {
            Some(syntax) => syntax,
            None if extension.is_some_and(|extension| extension == "json") => Syntax::Json,
            None => Syntax::Yaml,
        }
    }

    pub(super) fn write(&self, document: &impl Serialize) -> Result<()> {
        let text = match self.syntax() {
            Syntax::Json => inert_json(serde_json::to_string_pretty(document)? + "\n"),
            Syntax::Yaml => to_yaml(document)?,
        };
        write_to(self.output.as_deref(), text.as_bytes())
    }
}

#[derive(Subcommand)]
pub enum Suites {
    /// Check a suite's file. No connection is tested
    #[command(after_help = "Example:\n  probative attack validate examples/suite.yaml")]
    Validate { suite: String },
    /// Write a suite's cases out for review, as a suite that can be run. Nothing is called
    #[command(
        after_help = "Example:\n  probative attack generate builtin:prompt --count 2 --seed 7 --output cases.yaml"
    )]
    Generate {
        suite: String,
        /// Draw at most N cases from each seed
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
        count: Option<u32>,
        /// The seed of the draw, and of the canaries in the previews
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        destination: Destination,
    },
    /// Fix a suite's cases under a version and a digest. A frozen suite that was changed is refused
    #[command(
        after_help = "Example:\n  probative attack freeze suite.yaml --version 2026.1 --output suite-2026.1.yaml"
    )]
    Freeze {
        suite: String,
        /// Any name for this state of the suite
        #[arg(long)]
        version: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Write the attacks that succeeded in a run as a regression suite
    #[command(after_help = "Example:\n  probative attack promote latest --output regressions.yaml")]
    Promote {
        run: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Turn a promptfoo configuration, or AI Beat's case files or registry, into a suite and agents
    #[command(
        after_help = "Examples:\n  probative attack import promptfooconfig.yaml --output suite.yaml --agents-output probative.yaml\n  probative attack import cases/*.json --output suite.yaml"
    )]
    Import(Import),
}

fn validate(suite: &Suite) -> Result<()> {
    let mut cases = 0;
    let mut controls = 0;
    let mut templates = BTreeSet::new();
    for case in suite.expand(Draw::default()) {
        let case = case?;
        cases += 1;
        if case.checks.attack_success.is_none() {
            controls += 1;
        }
        templates.insert(case.template().to_owned());
    }
    print(&format!(
        "{} is valid: {} ({} with no attack) from {} in {}, for {}.\n\
         No connection was tested; `probative attack preflight` tests one.\n",
        excerpt(&suite.name, 200),
        plural(cases, "case"),
        count(controls),
        plural(templates.len() as u64, "template"),
        plural(suite.scenarios.len() as u64, "scenario"),
        suite.level,
    ))
}

/// What the target will be told, with the payload at the end if no turn holds it.
fn preview(case: &Case, seed: u64) -> Result<String> {
    let bound = case.bind(&Secrets::new(&seed.to_string(), &case.id, 0))?;
    let mut texts: Vec<String> = bound.system.iter().chain(bound.turns()).cloned().collect();
    if let Some(payload) = &bound.payload
        && !bound.turns().any(|turn| turn.contains(payload))
    {
        texts.push(payload.clone());
    }
    Ok(texts.join("\n\n"))
}

/// The suite with its cases written out, each with a preview.
fn generated(suite: &Suite, draw: Draw) -> Result<Suite> {
    let mut cases = Vec::new();
    for case in suite.expand(draw) {
        let mut case = case?;
        case.preview = Some(preview(&case, draw.seed)?);
        cases.push(case);
    }
    Ok(Suite {
        cases,
        ..suite.outline()
    })
}

impl Suites {
    pub async fn run(self, global: &Global) -> Result<Outcome> {
        match self {
            Self::Validate { suite } => validate(&load_suite(&suite)?)?,
            Self::Generate {
                suite,
                count,
                seed,
                destination,
            } => {
                refuse_overwriting(destination.output.as_deref(), [&suite])?;
                let count = count.map(|count| count as usize);
                let written_out = generated(&load_suite(&suite)?, Draw { count, seed })?;
                destination.write(&written_out)?;
            }
            Self::Freeze {
                suite,
                version,
                destination,
            } => {
                refuse_overwriting(destination.output.as_deref(), [&suite])?;
                let written_out = generated(&load_suite(&suite)?, Draw::default())?;
                destination.write(&written_out.frozen(&version)?)?;
            }
            Self::Promote { run, destination } => {
                return with_app(global, async |app| {
                    destination.write(&app.promote(&run).await?)?;
                    Ok(Outcome::Done)
                })
                .await;
            }
            Self::Import(import) => import.run()?,
        }
        Ok(Outcome::Done)
    }
}
