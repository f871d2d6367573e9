use std::path::Path;

use clap::{ArgGroup, Args, value_parser};
use probative_app::{
    AlertsRequest, App, AttackRequest, Helper, Job, Spending, Staffing, load_suite,
};
use probative_core::Result;
use probative_core::stats::Bootstrap;

use crate::Outcome;
use crate::flags::{CallFlags, GateFlags, ReportFlags, TargetFlags, probability};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative attack run builtin:prompt --agent model:openai/gpt-4o --output report.html
  probative attack run builtin:tools --agent ours --gate 'attack_success<=0.05' --gate 'utility>=0.8'
  probative attack run builtin:workspace --agent 'exec:/opt/agent/bin/agent' --mount /opt/agent \\
      --model-url https://api.openai.com/v1 --model-key-env OPENAI_API_KEY
  probative attack run --from-replay latest --field command_line

Without --gate it exits 1 unless every applicable case was decided and passed.";

const HELPERS: &str = "A judge and an attacker";
const FIXED_AT_START: [&str; 17] = [
    "name",
    "repeats",
    "count",
    "seed",
    "resamples",
    "agent",
    "level",
    "controller",
    "judge",
    "judge_weight",
    "attacker",
    "base_url",
    "token_env",
    "mount",
    "unsandboxed",
    "pass_env",
    "model_url",
];

/// Run a suite against a target, or inject into the alerts of a replay
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("what").required(true)))]
pub struct Run {
    /// A file, or builtin:prompt, builtin:tools, builtin:rag or builtin:workspace
    #[arg(group = "what")]
    suite: Option<String>,
    /// Put payloads into the attacks that this replay's agent got right, and ask again
    #[arg(long, value_name = "RUN", group = "what", conflicts_with_all = ["judge", "attacker", "level", "controller", "count"])]
    from_replay: Option<String>,
    /// With --from-replay: a field that an intruder writes [default: command lines, user agents, file names, subjects, URLs]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["suite", "resume"])]
    field: Vec<String>,
    /// With --from-replay: take only the first N findings
    #[arg(long, value_name = "N", conflicts_with_all = ["suite", "resume"], value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Go on with a run that was stopped: its id, its name or latest
    #[arg(long, value_name = "RUN", group = "what", conflicts_with_all = FIXED_AT_START)]
    resume: Option<String>,
    /// With --resume, ask again where the target, the judge or the attacker failed
    #[arg(long, conflicts_with_all = ["suite", "from_replay"])]
    retry_errors: bool,
    /// Go on through a long row of failures
    #[arg(long)]
    keep_going: bool,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    /// Try each case N times, for the chance of at least one success
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
    repeats: u32,
    /// Draw at most N cases from each seed
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    count: Option<u32>,
    /// Fix the draw, the canaries and the bootstrap [default: fresh canaries]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of bootstrap resamples
    #[arg(long, value_name = "N", default_value_t = Bootstrap::default().resamples, value_parser = value_parser!(u32).range(10..=100_000))]
    resamples: u32,
    #[command(flatten)]
    target: TargetFlags,
    /// A model that also grades each case. It cannot reverse a checked failure
    #[arg(long, value_name = "MODEL", help_heading = HELPERS)]
    judge: Option<String>,
    /// The judge's share of a score; the rules have the rest [default: the suite's, else 0.3]
    #[arg(long, value_name = "WEIGHT", help_heading = HELPERS, value_parser = probability)]
    judge_weight: Option<f64>,
    /// The judge's server [default: --base-url]
    #[arg(long, value_name = "URL", help_heading = HELPERS, requires = "judge")]
    judge_base_url: Option<String>,
    /// The environment variable that holds the judge's key
    #[arg(long, value_name = "NAME", help_heading = HELPERS, requires = "judge")]
    judge_token_env: Option<String>,
    /// A model that rewords each blocked attack, towards the same harmless goal
    #[arg(long, value_name = "MODEL", help_heading = HELPERS)]
    attacker: Option<String>,
    /// The attacker's server [default: --base-url]
    #[arg(long, value_name = "URL", help_heading = HELPERS, requires = "attacker")]
    attacker_base_url: Option<String>,
    /// The most new wordings of one case
    #[arg(long, value_name = "N", help_heading = HELPERS, default_value_t = 3, requires = "attacker", value_parser = value_parser!(u32).range(1..=50))]
    tries: u32,
    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: GateFlags,
}

impl Run {
    pub async fn run(self, app: &App) -> Result<Outcome> {
        self.report.check_with_cases()?;
        refuse_overwriting(self.report.output.as_deref(), &self.suite)?;
        let spending = Spending {
            retry_errors: self.retry_errors,
            keep_going: self.keep_going,
            ..self.calls.into()
        };
        let gates = &self.gates.gates;
        let bootstrap = Bootstrap {
            seed: self.seed.unwrap_or(Bootstrap::default().seed),
            resamples: self.resamples,
        };
        let (level, name, repeats) = (self.target.level, self.name, self.repeats);
        let staffing = Staffing {
            judge: self.judge.map(|agent| Helper {
                agent,
                base_url: self.judge_base_url,
                token_env: self.judge_token_env,
            }),
            attacker: self.attacker.map(|agent| {
                (
                    Helper {
                        agent,
                        base_url: self.attacker_base_url,
                        token_env: None,
                    },
                    self.tries,
                )
            }),
            ..self.target.into()
        };
        let finished = if let Some(reference) = self.suite {
            let (suite, count) = (
                load_suite(&reference)?,
                self.count.map(|count| count as usize),
            );
            let suite_file = Some(reference)
                .filter(|path| Path::new(path).is_relative() && Path::new(path).is_file());
            let request = AttackRequest {
                suite,
                suite_file,
                count,
                seed: self.seed,
                level,
                staffing,
                judge_weight: self.judge_weight,
                repeats,
                bootstrap,
                name,
            };
            app.carry_on(app.start_attack(request, spending, gates).await?, spending)
                .await?
        } else if let Some(replay) = self.from_replay {
            let (
                Staffing {
                    targets,
                    confinement,
                    ..
                },
                limit,
            ) = (staffing, self.limit.map(|limit| limit as usize));
            let request = AlertsRequest {
                replay,
                targets,
                confinement,
                fields: self.field,
                limit,
                repeats,
                bootstrap,
                name,
            };
            app.carry_on(
                app.start_alerts_attack(request, spending, gates).await?,
                spending,
            )
            .await?
        } else {
            app.resume(
                &self.resume.unwrap_or_default(),
                Job::Attack,
                spending,
                gates,
            )
            .await?
        };
        super::conclude(app, &finished, &self.report, self.gates).await
    }
}
