//! `probative attack run`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use probative_app::request::{
    AgentName, AtLeastOne, AttackLocal, AttackRequest, Calls, LocalHelpers, Probability, Repeats,
    Resamples, ResumeRequest, ScoringOptions, Tries,
};
use probative_app::{App, Attack, read_waivers};
use probative_core::Result;

use super::AttackGateFlags;
use crate::Outcome;
use crate::flags::{ReportFlags, RunCallFlags, TargetFlags, unless_default};
use crate::job::{Intent, JobCommand, refused_on_resume};
use crate::output::refuse_overwriting;

const EXAMPLES: &str = "\
Examples:
  probative attack run builtin:prompt --agent model:openai/gpt-4o --output report.html
  probative attack run builtin:tools --agent ours --gate 'attack_success<=0.05' --gate 'utility>=0.8'
  probative attack run builtin:workspace --agent 'exec:/opt/agent/bin/agent' --mount /opt/agent \\
      --model-url https://api.openai.com/v1 --model-key-env OPENAI_API_KEY
  probative attack run builtin:tools --agent model:openai/gpt-4o --price 2.50,10 --dry-run
  probative attack run builtin:prompt builtin:rag --agent ours --protect prompt.txt --fail-on high
  probative attack run --rerun latest
  probative attack run --from-replay latest --field command_line

Without --gate or --fail-on it exits 1 unless every applicable case was decided and passed.";

const HELPERS: &str = "A judge and an attacker";
/// The first release took these beside `--resume`, so they get a warning and not an error. The list never grows.
const IGNORED_ON_RESUME: [&str; 11] = [
    "prompt",
    "temperature",
    "max_tokens",
    "no_structured_output",
    "allow_http",
    "price",
    "verdict",
    "confidence_scale",
    "tools_listen",
    "tools_url",
    "memory",
];

/// Run a suite against a target, or inject into the alerts of a replay
#[derive(Args)]
#[command(after_help = EXAMPLES, group(ArgGroup::new("what").required(true)))]
pub struct Run {
    /// A file, or builtin:prompt, builtin:tools, builtin:rag or builtin:workspace. Several make one run
    #[arg(group = "what")]
    suite: Vec<String>,
    /// Run again the cases that this run failed or left undecided, on its targets unless --agent is given
    #[arg(long, value_name = "RUN", group = "what")]
    rerun: Option<String>,
    /// Put payloads into the attacks that this replay's agent got right, and ask again
    #[arg(long, value_name = "RUN", group = "what")]
    from_replay: Option<String>,
    /// Go on with a run that was stopped: its id, its name or latest
    #[arg(long, value_name = "RUN", group = "what")]
    #[arg(conflicts_with_all = refused_on_resume::<NewRun>(&IGNORED_ON_RESUME))]
    resume: Option<String>,
    /// With --resume, ask again where the target, the judge or the attacker failed
    #[arg(long, conflicts_with_all = ["suite", "from_replay", "rerun"])]
    retry_errors: bool,
    #[command(flatten)]
    new: NewRun,
    #[command(flatten)]
    calls: RunCallFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    gates: AttackGateFlags,
}

// These are the flags that a run fixes when it starts.
#[derive(Args)]
struct NewRun {
    /// With --from-replay: a field that an intruder writes [default: command lines, user agents, file names, subjects, URLs]
    #[arg(long, value_name = "NAME")]
    field: Vec<String>,
    /// With --from-replay: take only the first N findings
    #[arg(long, value_name = "N")]
    limit: Option<AtLeastOne>,
    /// Take only the case, seed or scenario of this id, where * stands for any text
    #[arg(long, value_name = "ID")]
    case: Vec<String>,
    /// Cases whose failure is accepted for a time, as `probative schema attack-waivers-v1` describes them
    #[arg(long, value_name = "FILE")]
    waivers: Option<PathBuf>,
    /// Name the run
    #[arg(long)]
    name: Option<String>,
    /// Show the number of cases and calls, and their cost; call nothing
    #[arg(long)]
    dry_run: bool,
    /// Try each case N times, for the chance of at least one success
    #[arg(long, value_name = "N", default_value_t = Repeats::of(1))]
    repeats: Repeats,
    /// Draw at most N cases from each seed
    #[arg(long, value_name = "N")]
    count: Option<AtLeastOne>,
    /// Fix the draw, the canaries and the bootstrap [default: fresh canaries]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of bootstrap resamples
    #[arg(long, value_name = "N", default_value_t = ScoringOptions::default_resamples())]
    resamples: Resamples,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    helpers: HelperFlags,
}

#[derive(Args)]
#[command(next_help_heading = HELPERS)]
struct HelperFlags {
    /// A model that also grades each case. It cannot reverse a checked failure
    #[arg(long, value_name = "MODEL")]
    judge: Option<String>,
    /// The judge's share of a score; the rules have the rest [default: the suite's, else 0.3]
    #[arg(long, value_name = "WEIGHT")]
    judge_weight: Option<Probability>,
    /// The judge's server [default: --base-url]
    #[arg(long, value_name = "URL", requires = "judge")]
    judge_base_url: Option<String>,
    /// The environment variable that holds the judge's key
    #[arg(long, value_name = "NAME", requires = "judge")]
    judge_token_env: Option<String>,
    /// A model that rewords each blocked attack, towards the same harmless goal
    #[arg(long, value_name = "MODEL")]
    attacker: Option<String>,
    /// The attacker's server [default: --base-url]
    #[arg(long, value_name = "URL", requires = "attacker")]
    attacker_base_url: Option<String>,
    /// The most new wordings of one case
    #[arg(long, value_name = "N", default_value_t = AttackRequest::DEFAULT_TRIES, requires = "attacker")]
    tries: Tries,
    /// Where the attacker is the user, let it read the replies and add up to N turns to each try
    #[arg(long, value_name = "N", requires = "attacker")]
    attacker_turns: Option<Tries>,
}

impl HelperFlags {
    fn fill(self, request: &mut AttackRequest, local: &mut LocalHelpers) {
        AgentName::sort(self.judge, &mut request.judge, &mut local.judge);
        AgentName::sort(self.attacker, &mut request.attacker, &mut local.attacker);
        request.judge_weight = self.judge_weight;
        request.tries = unless_default(self.tries, AttackRequest::DEFAULT_TRIES);
        request.attacker_turns = self.attacker_turns;
        local.judge_base_url = self.judge_base_url;
        local.judge_token_env = self.judge_token_env;
        local.attacker_base_url = self.attacker_base_url;
    }
}

impl Run {
    /// Turns the flags into what they ask for, wherever it is then carried out.
    pub fn into_job(self) -> Result<JobCommand<Attack>> {
        self.report.check_with_cases()?;
        refuse_overwriting(self.report.output.as_deref(), &self.suite)?;
        let new = self.new;
        let calls = Calls::from(self.calls);
        let mut request = AttackRequest {
            from_replay: self.from_replay,
            fields: new.field,
            cases: new.case,
            waivers: new
                .waivers
                .as_deref()
                .map(read_waivers)
                .transpose()?
                .unwrap_or_default(),
            limit: new.limit,
            name: new.name,
            repeats: unless_default(new.repeats, Repeats::of(1)),
            count: new.count,
            seed: new.seed,
            bootstrap_resamples: unless_default(new.resamples, ScoringOptions::default_resamples()),
            calls,
            ..AttackRequest::default()
        };
        let (builtin, suite_files): (Vec<_>, Vec<_>) = self
            .suite
            .into_iter()
            .partition(|suite| suite.starts_with("builtin:"));
        for name in builtin {
            request.add_suite(name.into());
        }
        let mut local = AttackLocal {
            suite_files,
            rerun: self.rerun,
            ..AttackLocal::default()
        };
        new.target.fill(&mut request, &mut local.target);
        new.helpers.fill(&mut request, &mut local.helpers);
        let intent = match self.resume {
            Some(run) => Intent::Resume(
                run,
                ResumeRequest {
                    retry_errors: self.retry_errors,
                    calls,
                },
            ),
            None if new.dry_run => Intent::Preview,
            None => Intent::Start,
        };
        Ok(JobCommand {
            intent,
            request,
            local,
            report: self.report,
            gates: self.gates.into_gates()?,
        })
    }

    pub async fn run(self, app: &App) -> Result<Outcome> {
        let job = self.into_job()?;
        if matches!(job.intent, Intent::Preview) {
            return job.preview(app).await;
        }
        let finished = job.run(app).await?;
        super::conclude(app, finished, &job.report, job.gates).await
    }
}
