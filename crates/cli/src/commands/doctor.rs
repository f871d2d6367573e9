//! `probative doctor`.

use probative_app::{Checkup, Config};
use probative_core::Result;
use probative_core::text::printable;

use crate::output::print;
use crate::{Global, Outcome};

/// Prints each checkup as it comes, and remembers whether any failed.
#[derive(Default)]
struct Checklist {
    has_failure: bool,
}

impl Checklist {
    fn add(&mut self, checkup: Checkup) -> Result<()> {
        let mark = if checkup.outcome.is_ok() {
            "ok"
        } else if checkup.is_optional {
            "note"
        } else {
            self.has_failure = true;
            "FAILED"
        };
        let text = checkup.outcome.unwrap_or_else(|error| error.to_string());
        print(&printable(&format!("{mark:<7}{}: {text}\n", checkup.what)))
    }

    fn add_required(&mut self, what: &str, outcome: Result<String>) -> Result<()> {
        self.add(Checkup {
            what: what.to_owned(),
            outcome,
            is_optional: false,
        })
    }
}

fn check_config(global: &Global) -> Result<String> {
    let named = global.config.as_deref();
    Config::load(named)?;
    match Config::file(named) {
        Some(path) => Ok(format!("{} is valid", path.display())),
        None => Ok("there is none".to_owned()),
    }
}

pub async fn run(global: &Global) -> Result<Outcome> {
    let mut checklist = Checklist::default();
    let config = check_config(global);
    let is_config_valid = config.is_ok();
    checklist.add_required("configuration", config)?;
    match global.open_locally().await {
        Ok(app) => {
            app.doctor(&mut |checkup| checklist.add(checkup)).await?;
            if let Some(address) = &global.temporal {
                let connection = crate::cluster::connect(address, &app).await;
                let outcome = connection.map(|_| "it answers".to_owned());
                checklist.add_required("Temporal", outcome)?;
            }
            app.store.close().await;
        }
        Err(error) if is_config_valid => checklist.add_required("store", Err(error))?,
        // The configuration's error was printed above.
        Err(_) => {}
    }
    if checklist.has_failure {
        Ok(Outcome::CheckFailed)
    } else {
        Ok(Outcome::Done)
    }
}
