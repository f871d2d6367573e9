//! The flags that say how a history is read, and what of it an agent sees.

use clap::Args;
use probative_app::request::{Parsed, ReadingOptions, Zone, with_window};
use probative_core::{Error, Label, Result};
use probative_history::{ReadOptions, Role, ViewRules};

use super::spelling;

const HEADING: &str = "Reading";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct FileFlags {
    /// The form of the file's times, such as '%d.%m.%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Parsed<Zone>>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl From<FileFlags> for ReadingOptions {
    fn from(flags: FileFlags) -> Self {
        Self {
            time_format: flags.time_format,
            timezone: flags.timezone,
            encoding: flags.encoding,
            sheet: flags.sheet,
            ..Self::default()
        }
    }
}

impl FileFlags {
    pub fn options(self) -> ReadOptions {
        ReadingOptions::from(self).into()
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ReadFlags {
    /// Read a field from this column or dotted path, as in closed_at=ResolvedOn
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = field_and_column::<Parsed<Role>>)]
    map: Vec<(Parsed<Role>, String)>,
    /// Read one of your own labels as a disposition, as in 'Not an issue=benign'
    #[arg(long, value_name = "VALUE=DISPOSITION", value_parser = spelling::<Parsed<Label>>, allow_hyphen_values = true)]
    label: Vec<(String, Parsed<Label>)>,
    /// Take no label from what this account closed; * stands for any text
    #[arg(long, value_name = "NAME")]
    automatic_closer: Vec<String>,
    /// Read the file as this product's export, or with none [default: the profile that fits]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[command(flatten)]
    file: FileFlags,
}

fn field_and_column<T: std::str::FromStr<Err = Error>>(text: &str) -> Result<(T, String)> {
    let (field, column) = text
        .split_once('=')
        .ok_or_else(|| Error::input("it must be FIELD=COLUMN, such as finding_id=id"))?;
    Ok((field.parse()?, column.trim().to_owned()))
}

impl From<ReadFlags> for ReadingOptions {
    fn from(flags: ReadFlags) -> Self {
        Self {
            map: flags.map.into_iter().collect(),
            labels: flags.label.into_iter().collect(),
            profile: flags.profile,
            automatic_closer: flags.automatic_closer,
            ..flags.file.into()
        }
    }
}

impl ReadFlags {
    pub fn column(text: &str) -> Result<(Role, String)> {
        field_and_column(text)
    }

    pub fn options(self) -> ReadOptions {
        ReadingOptions::from(self).into()
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ViewFlags {
    /// Withhold this field from the agent, at any depth
    #[arg(long, value_name = "COLUMN")]
    pub hide: Vec<String>,
    /// Give the agent a field that would be withheld
    #[arg(long, value_name = "COLUMN")]
    pub show: Vec<String>,
}

impl From<ViewFlags> for ViewRules {
    fn from(ViewFlags { hide, show }: ViewFlags) -> Self {
        Self {
            hide,
            show,
            ..Self::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct WindowFlags {
    /// Only findings closed at or after this time [default: all of a file; 90 days of a SIEM]
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Only findings closed before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
}

impl WindowFlags {
    /// The options, with this window. Its times are in their zone.
    pub fn on(self, options: ReadOptions) -> Result<ReadOptions> {
        with_window(options, self.since.as_deref(), self.until.as_deref())
    }
}
