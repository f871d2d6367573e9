use clap::Args;
use jiff::tz::TimeZone;
use probative_core::{Error, Label, Result};
use probative_history::{
    FileOptions, ReadOptions, Role, TimeOptions, ViewRules, Window, parse_time, parse_zone,
};

use super::spelling;

const HEADING: &str = "Reading";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct FileFlags {
    /// The form of the file's times, such as '%d.%m.%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl FileFlags {
    pub fn options(self) -> ReadOptions {
        let file = FileOptions {
            encoding: self.encoding,
            sheet: self.sheet,
        };
        ReadOptions {
            file,
            time: TimeOptions {
                format: self.time_format,
                zone: self.timezone,
            },
            ..ReadOptions::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ReadFlags {
    /// Read a field from this column or dotted path, as in closed_at=ResolvedOn
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = ReadFlags::column)]
    map: Vec<(Role, String)>,
    /// Read one of your own labels as a disposition, as in 'Not an issue=benign'
    #[arg(long, value_name = "VALUE=DISPOSITION", value_parser = spelling::<Label>, allow_hyphen_values = true)]
    label: Vec<(String, Label)>,
    #[command(flatten)]
    file: FileFlags,
}

impl ReadFlags {
    pub fn column(text: &str) -> Result<(Role, String)> {
        let (field, column) = text
            .split_once('=')
            .ok_or_else(|| Error::input("it must be FIELD=COLUMN, such as finding_id=id"))?;
        Ok((field.parse()?, column.trim().to_owned()))
    }

    pub fn options(self) -> ReadOptions {
        let mut options = ReadOptions {
            map: self.map.into_iter().collect(),
            ..self.file.options()
        };
        self.label
            .iter()
            .for_each(|(spelling, label)| options.labels.insert(spelling, *label));
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ViewFlags {
    /// Withhold this field from the agent, at any depth
    #[arg(long, value_name = "COLUMN")]
    hide: Vec<String>,
    /// Give the agent a field that would be withheld
    #[arg(long, value_name = "COLUMN")]
    show: Vec<String>,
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
    since: Option<String>,
    /// Only findings closed before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl WindowFlags {
    /// The options, with this window. Its times are in their zone.
    pub fn on(self, options: ReadOptions) -> Result<ReadOptions> {
        let read = |text: Option<String>, flag: &str| {
            text.map(|text| parse_time(&text, &options.time).map_err(|error| error.at(flag)))
                .transpose()
        };
        Ok(ReadOptions {
            window: Window::new(read(self.since, "--since")?, read(self.until, "--until")?)?,
            ..options
        })
    }
}
