//! `probative schema`.

use clap::Args;
use probative_core::text::quoted;
use probative_core::{Error, Result};

use crate::Outcome;
use crate::output::print;

/// Print the JSON Schema of one of Probative's documents
#[derive(Args)]
#[command(after_help = "Example:\n  probative schema replay-report-v1")]
pub struct Schema {
    /// Without a name, the names are listed
    name: Option<String>,
}

impl Schema {
    pub fn run(self) -> Result<Outcome> {
        let mut schemas: Vec<_> = probative_app::schemas()
            .into_iter()
            .map(|(name, schema)| (name, schema.to_value()))
            .collect();
        schemas.push(("openapi-v1", probative_server::openapi()));
        let names: Vec<&str> = schemas.iter().map(|(name, _)| *name).collect();
        let Some(wanted) = self.name else {
            print(&(names.join("\n") + "\n"))?;
            return Ok(Outcome::Done);
        };
        let Some((_, schema)) = schemas.iter().find(|(name, _)| *name == wanted) else {
            return Err(Error::input(format!(
                "there is no schema {}; there are {}",
                quoted(&wanted),
                names.join(", ")
            )));
        };
        print(&(serde_json::to_string_pretty(schema)? + "\n"))?;
        Ok(Outcome::Done)
    }
}
