//! `--server`: the same commands, carried out by a server. What it stored is written unchanged.

mod api;
mod flags;

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgMatches, FromArgMatches};
use probative_core::{Error, Gate, Result};
use probative_net::Method;
use probative_runner::Progress;
use serde_json::{Value, json};

use self::api::Api;
use self::flags::Given;
use crate::commands::attack::judge_report;
use crate::flags::{GateFlags, ListFlags, ReportFlags};
use crate::output::{Output, write_to};
use crate::progress::Terminal;
use crate::{Global, Outcome};

const EVALUATIONS: &str = "api/v1/evaluations";
const BETWEEN_LOOKS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(1)];

struct Remote {
    api: Api,
    progress: Terminal,
}

fn flags_of<T: FromArgMatches>(matches: &ArgMatches) -> Result<T> {
    T::from_arg_matches(matches).map_err(|error| Error::input(error.to_string()))
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn unreadable(path: &std::path::Path, error: std::io::Error) -> Error {
    Error::input(format!("{} could not be read: {error}", path.display()))
}

impl Remote {
    async fn find(&self, matches: &ArgMatches, flag: &str) -> Result<Value> {
        self.api
            .json(
                Method::GET,
                &[
                    "api/v1/runs",
                    matches.get_one::<String>(flag).map_or("", String::as_str),
                ],
                &[],
                None,
            )
            .await
    }

    async fn fetch(&self, run: &Value, last: &str, query: &[(&str, String)]) -> Result<Vec<u8>> {
        self.api
            .bytes(
                Method::GET,
                &[
                    &format!("{EVALUATIONS}/{}", text(run, "job")),
                    text(run, "id"),
                    last,
                ],
                query,
                None,
            )
            .await
    }

    async fn wait(&self, mut run: Value) -> Result<Value> {
        let (id, mut pause, mut told) = (
            text(&run, "id").to_owned(),
            BETWEEN_LOOKS[0],
            (String::new(), 0),
        );
        self.progress.note(&format!("run {id}"));
        while ["queued", "running"].contains(&text(&run, "status")) {
            let (stage, done) = (
                run["stage"].as_str().unwrap_or("queued"),
                run["done"].as_u64().unwrap_or(told.1),
            );
            match stage == told.0 {
                true => self.progress.advance(done.saturating_sub(told.1)),
                false => self.progress.begin(
                    stage,
                    done,
                    run["tasks"].as_u64().filter(|_| stage == "asking"),
                ),
            }
            told = (stage.to_owned(), done);
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(BETWEEN_LOOKS[1]);
            let again = |error: Error| {
                Error::unavailable(format!(
                    "{error}\nThe run goes on; get its report with `probative runs export {id}`"
                ))
            };
            run = self
                .api
                .json(Method::GET, &["api/v1/runs", &id], &[], None)
                .await
                .map_err(again)?;
        }
        self.progress.end();
        match text(&run, "status") {
            "completed" => Ok(run),
            status => Err(Error::unavailable(format!(
                "the run is {status}: {}",
                text(&run, "reason")
            ))),
        }
    }

    async fn evaluate(&self, job: &str, body: Value, matches: &ArgMatches) -> Result<Outcome> {
        let report: ReportFlags = flags_of(matches)?;
        if job == "attack" {
            report.check_with_cases()?
        } else {
            report.check()?
        }
        let run = self
            .wait(
                self.api
                    .start(&format!("{EVALUATIONS}/{job}"), body)
                    .await?,
            )
            .await?;
        write_to(
            report.output.as_deref(),
            &self.fetch(&run, "export", &report.as_query()?).await?,
        )?;
        let gates = GateFlags {
            gates: matches
                .try_get_many::<Gate>("gates")
                .ok()
                .flatten()
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
        };
        if gates.gates.is_empty() && job != "attack" {
            return Ok(Outcome::Done);
        }
        let data = serde_json::from_slice(
            &self
                .fetch(&run, "export", &[("format", "json".to_owned())])
                .await?,
        )?;
        if job == "attack" {
            judge_report(&data, gates)
        } else {
            gates.judge(&data)
        }
    }

    async fn replay(&self, given: &Given<'_>) -> Result<Outcome> {
        let mut body = given.body(flags::REPLAY)?;
        if let Some(path) = given.matches.get_one::<PathBuf>("file") {
            let (bytes, name) = (
                std::fs::read(path).map_err(|error| unreadable(path, error))?,
                path.extension().unwrap_or_default().to_string_lossy(),
            );
            body["upload_id"] = self
                .api
                .json(
                    Method::POST,
                    &["api/v1/uploads"],
                    &[("name", format!("history.{name}"))],
                    Some(bytes),
                )
                .await?["id"]
                .take();
        }
        self.evaluate("replay", body, given.matches).await
    }

    async fn attack(&self, given: &Given<'_>) -> Result<Outcome> {
        let mut body = given.body(flags::ATTACK)?;
        if let Some(suite) = given.matches.get_one::<String>("suite") {
            body["suite"] = if suite.starts_with("builtin:") {
                json!(suite)
            } else {
                json!(probative_app::load_suite(suite)?)
            };
        }
        self.evaluate("attack", body, given.matches).await
    }

    async fn verify(&self, given: &Given<'_>) -> Result<Outcome> {
        let (mut body, path) = (
            given.body(flags::VERIFY)?,
            given
                .matches
                .get_one::<PathBuf>("cases")
                .cloned()
                .unwrap_or_default(),
        );
        let mut cases: Vec<Value> = probative_verify::read_cases(&path)?
            .into_iter()
            .map(|(_, case)| case)
            .collect();
        match cases.len() > 1 || crate::commands::verify::is_batch(&path) {
            true => body["cases"] = cases.into(),
            false => body["case"] = cases.remove(0),
        }
        self.evaluate("verify", body, given.matches).await
    }

    async fn compare(&self, given: &Given<'_>) -> Result<Outcome> {
        let (report, gates): (ReportFlags, GateFlags) =
            (flags_of(given.matches)?, flags_of(given.matches)?);
        let body = given.body(flags::COMPARE)?;
        let sides = body.as_object().into_iter().flatten().map(|(key, value)| {
            (
                key.as_str(),
                probative_core::text::scalar(value).unwrap_or_default(),
            )
        });
        let compared = async |more: Vec<(&'static str, String)>| {
            self.api
                .bytes(
                    Method::GET,
                    &[EVALUATIONS, "compare"],
                    &sides.clone().chain(more).collect::<Vec<_>>(),
                    None,
                )
                .await
        };
        write_to(
            report.output.as_deref(),
            &compared(report.as_query()?).await?,
        )?;
        gates.judge(&serde_json::from_slice(
            &compared(vec![("format", "json".to_owned())]).await?,
        )?)
    }

    async fn for_each_item(
        &self,
        path: &[&str],
        mut visit: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut offset = Some(0);
        while let Some(from) = offset {
            let mut page = self
                .api
                .json(
                    Method::GET,
                    path,
                    &[("offset", from.to_string()), ("limit", "500".to_owned())],
                    None,
                )
                .await?;
            page["items"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .try_for_each(|item| visit(item.take()))?;
            offset = page["next_offset"].as_u64();
        }
        Ok(())
    }

    async fn list(&self, given: &Given<'_>) -> Result<()> {
        let mut runs = Vec::new();
        let keep = |mut run: Value| {
            run["kind"] = run["job"].clone();
            runs.push(run);
            Ok(())
        };
        self.for_each_item(&[EVALUATIONS], keep).await?;
        let row = |run: &Value| {
            ["id", "name", "kind", "status", "created_at", "agent"]
                .map(|key| text(run, key).to_owned())
        };
        flags_of::<ListFlags>(given.matches)?.print(
            &runs,
            ["ID", "NAME", "KIND", "STATUS", "STARTED", "AGENT"],
            row,
        )
    }

    /// The commands that name one run.
    async fn on_run(&self, given: &Given<'_>) -> Result<()> {
        let (body, run) = (
            given.body(flags::ON_RUN)?,
            self.find(given.matches, "run").await?,
        );
        let (job, id) = (
            format!("{EVALUATIONS}/{}", text(&run, "job")),
            text(&run, "id"),
        );
        let output = given
            .matches
            .try_get_one::<PathBuf>("output")
            .ok()
            .flatten()
            .map(PathBuf::as_path);
        match given.name.as_str() {
            "runs export" => write_to(
                output,
                &self
                    .fetch(
                        &run,
                        "export",
                        &flags_of::<ReportFlags>(given.matches)?.as_query()?,
                    )
                    .await?,
            ),
            "runs delete" => self
                .api
                .bytes(Method::DELETE, &[&job, id], &[], None)
                .await
                .map(drop),
            "bundle create" => write_to(
                output,
                &self
                    .api
                    .bytes(
                        Method::POST,
                        &[&job, id, "bundle"],
                        &[],
                        Some(body.to_string().into()),
                    )
                    .await?,
            ),
            _ => {
                let mut output = Output::open(output)?;
                self.for_each_item(&[&job, id, "decisions"], |record| output.json_line(&record))
                    .await?;
                output.finish()
            }
        }
    }
}

pub async fn run(address: &str, global: &Global, matches: &ArgMatches) -> Result<Outcome> {
    let (given, remote) = (
        Given::of(matches),
        Remote {
            api: Api::connect(address)?,
            progress: Terminal::new(global.quiet),
        },
    );
    match given.name.as_str() {
        "replay" => remote.replay(&given).await,
        "attack run" => remote.attack(&given).await,
        "verify" => remote.verify(&given).await,
        "compare" => remote.compare(&given).await,
        "runs list" => remote.list(&given).await.map(|()| Outcome::Done),
        "runs export" | "runs delete" | "runs decisions" | "bundle create" => {
            remote.on_run(&given).await.map(|()| Outcome::Done)
        }
        name => Err(Error::input(format!(
            "`{name}` does not work with --server; replay, attack run, verify, compare, runs and bundle create do"
        ))),
    }
}
