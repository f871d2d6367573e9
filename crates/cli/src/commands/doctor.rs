use probative_app::{Checkup, Config};
use probative_core::Result;
use probative_core::text::printable;

use crate::output::print;
use crate::{Global, Outcome};

pub async fn run(global: &Global) -> Result<Outcome> {
    let mut outcome = Outcome::Done;
    let mut tell = |Checkup {
                        what,
                        outcome: found,
                        is_optional,
                    }| {
        let (mark, text) = match found {
            Ok(text) => ("ok", text),
            Err(error) if is_optional => ("note", format!("{error}")),
            Err(error) => {
                outcome = Outcome::CheckFailed;
                ("FAILED", error.to_string())
            }
        };
        print(&printable(&format!("{mark:<7}{what}: {text}\n")))
    };
    let needed = |what: &str, outcome| Checkup {
        what: what.to_owned(),
        outcome,
        is_optional: false,
    };
    let found =
        Config::file(global.config.as_deref()).map(|path| format!("{} is valid", path.display()));
    let config =
        Config::load(global.config.as_deref()).map(|_| found.unwrap_or("there is none".to_owned()));
    tell(needed("configuration", config.clone()))?;
    match global.open_locally().await {
        Ok(app) => {
            app.doctor(&mut tell).await?;
            if let Some(address) = &global.temporal {
                tell(needed(
                    "Temporal",
                    crate::cluster::connect(address, &app)
                        .await
                        .map(|_| "it answers".to_owned()),
                ))?;
            }
            app.store.close().await;
        }
        Err(error) if config.is_ok() => tell(needed("store", Err(error)))?,
        Err(_) => {}
    }
    Ok(outcome)
}
