//! How a history's columns, labels and times are read.

use std::collections::BTreeMap;

use probative_core::{Label, Result};
use probative_history::{FileOptions, ReadOptions, Role, TimeOptions, Window, parse_time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Parsed, Zone};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadingOptions {
    /// Field to column.
    pub map: BTreeMap<Parsed<Role>, String>,
    /// The site's own labels, each with its disposition.
    pub labels: BTreeMap<String, Parsed<Label>>,
    /// The export profile to read a file with, or `none`. The default is the one that fits.
    pub profile: Option<String>,
    /// The accounts whose closures are no labels, where `*` stands for any text.
    pub automatic_closer: Vec<String>,
    /// The form of the file's times, such as `%d.%m.%Y %H:%M`.
    pub time_format: Option<String>,
    /// The zone of times that name none, such as `Europe/Berlin`. The default is UTC.
    pub timezone: Option<Parsed<Zone>>,
    /// The encoding of a file that is not UTF-8, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
}

/// Saves how an upload is read, for later uploads with the same columns.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "ProfileBody")]
pub struct ProfileRequest {
    pub upload_id: String,
    /// Fields to withhold from the agent.
    pub hide: Vec<String>,
    /// Fields to give the agent that would be withheld.
    pub show: Vec<String>,
    #[serde(flatten)]
    pub reading: ReadingOptions,
}

impl From<ReadingOptions> for ReadOptions {
    fn from(reading: ReadingOptions) -> Self {
        let mut options = Self {
            map: reading
                .map
                .into_iter()
                .map(|(role, column)| (role.value, column))
                .collect(),
            file: FileOptions {
                most_text_bytes: None,
                encoding: reading.encoding,
                sheet: reading.sheet,
            },
            time: TimeOptions {
                format: reading.time_format,
                zone: reading.timezone.map(|zone| zone.value.0),
            },
            ..Self::default()
        };
        options.automatic_closers = reading.automatic_closer;
        options.profiles.named = reading.profile;
        for (spelling, label) in reading.labels {
            options.labels.insert(&spelling, label.value);
        }
        options
    }
}

/// The options, with a window whose times are read in their zone.
pub fn with_window(
    options: ReadOptions,
    since: Option<&str>,
    until: Option<&str>,
) -> Result<ReadOptions> {
    let read = |text: Option<&str>, name| {
        let time = text.map(|text| parse_time(text, &options.time));
        time.transpose().map_err(|error| error.in_option(name))
    };
    let window = Window::new(read(since, "since")?, read(until, "until")?)?;
    Ok(ReadOptions { window, ..options })
}
