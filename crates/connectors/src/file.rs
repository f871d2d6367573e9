//! The settings of a connector that reads a file.

use std::collections::BTreeMap;

use probative_core::Result;
use probative_history::{ReadOptions, parse_zone};
use probative_net::settings::LocalPath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FileSettings {
    pub path: Option<LocalPath>,
    /// The column of each field.
    map: Option<BTreeMap<String, String>>,
    /// The export profile to read it with. Without one, the one that fits is found.
    profile: Option<String>,
    time_format: Option<String>,
    timezone: Option<String>,
    encoding: Option<String>,
    sheet: Option<String>,
}

impl FileSettings {
    /// Sets each of the options that the caller left open.
    pub fn fill_in(&self, options: &mut ReadOptions) -> Result<()> {
        for (field, column) in self.map.iter().flatten() {
            let mapped = options.map.entry(field.parse()?);
            mapped.or_insert_with(|| column.clone());
        }
        options.profiles.named = options.profiles.named.take().or(self.profile.clone());
        let zone = self.timezone.as_deref().map(parse_zone).transpose()?;
        options.time.zone = options.time.zone.take().or(zone);
        options.time.format = options.time.format.take().or(self.time_format.clone());
        options.file.encoding = options.file.encoding.take().or(self.encoding.clone());
        options.file.sheet = options.file.sheet.take().or(self.sheet.clone());
        Ok(())
    }
}
