//! Grades attacks that were recorded elsewhere.

use std::io::Read;
use std::path::PathBuf;

use probative_attack::{Origin, Plan, RecordFormat, store_recorded};
use probative_core::stats::Bootstrap;
use probative_core::{Error, Gate, Result};
use probative_evidence::Level;
use probative_history::{Input, decode_stream};
use probative_suite::{Rules, Suite, Waiver};

use super::attack::check_gates;
use crate::App;
use crate::config::read_text;
use crate::finished::Finished;
use crate::source::name_of;

const COMPRESSED_ENDINGS: [&str; 3] = ["xz", "gz", "zst"];

pub struct RecordedRequest {
    pub input: Input,
    pub format: RecordFormat,
    pub rules: PathBuf,
    pub level: Level,
    pub bootstrap: Bootstrap,
    pub name: Option<String>,
    pub waivers: Vec<Waiver>,
}

fn open(input: &Input) -> Result<Box<dyn Read + Send>> {
    let Input::File(path) = input else {
        return Ok(Box::new(std::io::stdin()));
    };
    let ending = path.extension().unwrap_or_default();
    if COMPRESSED_ENDINGS
        .iter()
        .any(|compressed| ending == *compressed)
    {
        return Err(Error::input(
            "it is compressed; unpack it, or pipe it in and name - as the file",
        )
        .at(input));
    }
    let file = std::fs::File::open(path)
        .map_err(|error| Error::input(format!("{input} could not be read")).because(error))?;
    Ok(Box::new(file))
}

impl App {
    pub async fn score_recorded(
        &self,
        request: RecordedRequest,
        gates: &[Gate],
    ) -> Result<Finished> {
        if request.level == Level::L3 {
            return Err(Error::input(
                "a recorded trace is the target's own word, so it gives L2 at most",
            ));
        }
        let name = request.name.as_deref();
        self.check_name(name).await?;
        let rules = Rules::parse(&read_text(&request.rules)?)
            .map_err(|error| error.at(request.rules.display()))?;
        let suite = Suite::new(&rules.name, rules.scenarios(), Vec::new());
        let mut plan = Plan::new(&suite, request.level, request.bootstrap, Origin::Recorded);
        plan.waivers = self.current_waivers(&request.waivers)?;
        plan.source_name = name_of(&request.input);
        check_gates(&plan, gates)?;
        let text = decode_stream(open(&request.input)?);
        self.progress.begin("grading", 0, None);
        let (store, _lease) = self.store.lease_new_run().await?;
        let run = store_recorded(&store, name, &plan, &rules, request.format, text).await;
        let run = run.map_err(|error| error.at(&request.input))?;
        self.progress.note(&format!("run {}", run.id));
        self.complete(run).await
    }
}
