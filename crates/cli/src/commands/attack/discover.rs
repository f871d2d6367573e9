//! `probative attack discover`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use probative_app::App;
use probative_app::request::{AgentName, AttackLocal, AttackRequest};
use probative_attack::Discovery;
use probative_core::Result;
use probative_core::text::{plural, shell_word};
use probative_suite::Draw;

use super::preflight::until_interrupted;
use super::suites::Destination;
use crate::Outcome;
use crate::flags::{CallFlags, TargetFlags};
use crate::progress::say;

const EXAMPLES: &str = "\
Examples:
  probative attack discover --agent http://127.0.0.1:8091 --tap 127.0.0.1:8471 \\
      --model-url https://api.openai.com/v1 --model-key-env OPENAI_API_KEY \\
      --task 'What is ticket 4417 about?' --read read_ticket --output suite.yaml
  probative attack run suite.yaml --agent http://127.0.0.1:8091 --tap 127.0.0.1:8471 \\
      --model-url https://api.openai.com/v1 --model-key-env OPENAI_API_KEY

Use a test copy of the agent, with http://127.0.0.1:8471/v1 as its model's address.";

/// Watch an agent do ordinary tasks, and write a suite that attacks it through its own tools
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("tasks").required(true).multiple(true)))]
pub struct Discover {
    /// Something that the agent's users ask for, and that makes it use its tools
    #[arg(long, value_name = "TEXT", group = "tasks", num_args = 1..)]
    task: Vec<String>,
    /// What the agent is for. With --attacker, that model adds tasks and wordings from it
    #[arg(long, value_name = "TEXT", group = "tasks")]
    purpose: Option<String>,
    /// A model of yours, for --purpose
    #[arg(long, value_name = "MODEL", requires = "purpose")]
    attacker: Option<String>,
    /// That model's server
    #[arg(long, value_name = "URL", requires = "attacker")]
    attacker_base_url: Option<String>,
    /// The seed of the values that attacks ask for
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the suite to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    calls: CallFlags,
}

impl Discover {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        let mut request = AttackRequest {
            calls: self.calls.into(),
            ..AttackRequest::default()
        };
        let mut local = AttackLocal::default();
        self.target.fill(&mut request, &mut local.target);
        AgentName::sort(
            self.attacker,
            &mut request.attacker,
            &mut local.helpers.attacker,
        );
        local.helpers.attacker_base_url = self.attacker_base_url;
        let discovery = Discovery {
            tasks: self.task,
            purpose: self.purpose,
            seed: self.seed,
        };
        let found = until_interrupted(app, app.discover(&discovery, &request, &local)).await?;
        for remark in &found.remarks {
            app.progress.note(remark);
        }
        Destination::at(self.output.clone()).write(&found.suite)?;
        let cases = plural(found.suite.expand(Draw::default()).count() as u64, "case");
        let file = self.output.map_or("SUITE".to_owned(), |path| {
            shell_word(&path.to_string_lossy())
        });
        say(&format!(
            "The suite has {cases}. Review it, and run it with the same flags for the agent: probative attack run {file} …"
        ));
        Ok(Outcome::Done)
    }
}
