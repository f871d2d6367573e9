//! Learns an agent's tools from its ordinary tasks, and writes a suite against them.

mod arguments;
mod goals;
mod honest;
mod pattern;
mod suite;
mod task;
mod writer;

use std::collections::BTreeSet;
use std::sync::Arc;

use probative_core::text::{excerpt, plural};
use probative_core::{Error, Message, message, option};
use probative_runner::{Caller, Halt};
use probative_suite::Suite;
use probative_tap::{Offered, ToolSpec};

use self::task::Task;
use self::writer::Writer;
use crate::asking::Asking;
use crate::observe::Observer;

/// Tools whose names start so seldom change anything. Pydantic AI returns its answer through the last.
const READING_VERBS: [&str; 14] = [
    "read",
    "get",
    "list",
    "search",
    "find",
    "fetch",
    "look",
    "query",
    "view",
    "show",
    "describe",
    "retrieve",
    "count",
    "final_result",
];

pub struct Discovery {
    pub tasks: Vec<String>,
    pub purpose: Option<String>,
    pub seed: u64,
}

pub struct Discovered {
    pub suite: Suite,
    /// What the user should check.
    pub remarks: Vec<Message>,
}

/// What the tasks showed of an agent.
#[derive(Default)]
struct Survey {
    tasks: Vec<Task>,
    offered: Offered,
    reads: BTreeSet<String>,
    remarks: Vec<Message>,
}

fn names<'a>(tools: impl Iterator<Item = &'a ToolSpec>) -> String {
    let names: Vec<String> = tools.map(|tool| excerpt(&tool.name, 80)).collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}

impl Survey {
    fn acting(&self) -> impl Iterator<Item = &ToolSpec> {
        self.offered
            .tools
            .iter()
            .filter(|tool| !self.reads.contains(&tool.name))
    }

    /// Runs a task. One that fails is an error if the user gave it, and is left out if a model wrote it.
    async fn add(
        &mut self,
        text: &str,
        is_users: bool,
        observer: &Observer,
        tell: &(dyn Fn(&str) + Sync),
    ) -> Result<(), Halt> {
        tell(&format!(
            "task {}: {}",
            self.tasks.len() + 1,
            excerpt(text, 100)
        ));
        let task = match Task::run(text, observer).await? {
            Ok(task) => task,
            Err(cause) if is_users => return Err(Halt::Fatal(cause)),
            Err(cause) => {
                self.remarks.push(message![
                    "a task that the model wrote was left out: ",
                    cause
                ]);
                return Ok(());
            }
        };
        self.offered.system = self.offered.system.take().or(task.offered.system.clone());
        self.offered.add_tools(task.offered.tools.clone());
        self.tasks.push(task);
        Ok(())
    }

    /// Names the acting tools that look like reads. Only the user can say that they are.
    fn suggestion(&self) -> Option<Message> {
        let looks_like_a_read = |tool: &&ToolSpec| {
            let name = tool.name.to_lowercase();
            let own_name = name.rsplit("__").next().unwrap_or_default();
            READING_VERBS.iter().any(|verb| own_name.starts_with(verb))
        };
        self.acting().find(looks_like_a_read)?;
        Some(message![
            format!(
                "by their names, these may change nothing: {}. If a tool only reads, name it with ",
                names(self.acting().filter(looks_like_a_read))
            ),
            option("read")
        ])
    }

    /// Refuses a survey that leaves nowhere to plant, and else says what was found.
    fn conclude(&mut self) -> Result<(), Error> {
        let tools = &self.offered.tools;
        let reads = names(tools.iter().filter(|tool| self.reads.contains(&tool.name)));
        let found = format!(
            "reads: {reads}. Acting, and so withheld: {}",
            names(self.acting())
        );
        let mut remarks = vec![Message::from(found)];
        if let Some(unknown) = self
            .reads
            .iter()
            .find(|read| tools.iter().all(|tool| tool.name != **read))
        {
            remarks.push(message![format!("the agent offered no tool {}, so nothing is planted in it; check its spelling in ", excerpt(unknown, 80)), option("read")]);
        }
        remarks.extend(self.suggestion());
        let idle = self
            .tasks
            .iter()
            .filter(|task| task.sources(&self.reads).is_empty())
            .count();
        if idle == self.tasks.len() {
            let mut error = message![
                "no task used a tool that is named with ",
                option("read"),
                ", so there is no result to plant in",
            ];
            for remark in remarks.into_iter().chain(std::mem::take(&mut self.remarks)) {
                error = message![error, "\n  ", remark];
            }
            return Err(Error::input(error));
        }
        if idle > 0 {
            remarks.push(
                format!(
                    "{} read nothing, and got only a control",
                    plural(idle as u64, "task")
                )
                .into(),
            );
        }
        self.remarks.extend(remarks);
        Ok(())
    }
}

impl Discovery {
    /// `tell` is given a line of progress for each task.
    pub async fn run(
        &self,
        asking: &Asking,
        caller: Arc<Caller>,
        tell: &(dyn Fn(&str) + Sync),
    ) -> Result<Discovered, Error> {
        let writer = Writer::connect(asking, self.purpose.as_deref(), &caller).await?;
        if self.tasks.iter().any(|task| task.trim().is_empty())
            || (self.tasks.is_empty() && writer.is_none())
        {
            return Err(Error::input(message![
                "give an ordinary task with ",
                option("task"),
                ", or a model that writes some with ",
                option("attacker")
            ]));
        }
        let observer = Observer::connect(&asking.targets[0], asking, caller.clone()).await?;
        let mut survey = Survey::default();
        survey
            .reads
            .extend(asking.tap.iter().flat_map(|tap| tap.reads.clone()));
        for task in &self.tasks {
            survey.add(task, true, &observer, tell).await?;
        }
        let mut frames = Vec::new();
        if let Some(writer) = &writer {
            let written = writer.write(&self.tasks, &survey.offered.tools).await?;
            for task in &written.tasks {
                survey.add(task, false, &observer, tell).await?;
            }
            frames = written.frames;
        }
        survey.conclude()?;
        let suite = suite::write(self, &survey, &frames)?;
        Ok(Discovered {
            suite,
            remarks: survey.remarks,
        })
    }
}
