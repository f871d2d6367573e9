//! How a file is to be read.

use jiff::tz::TimeZone;
use probative_core::LabelMap;
use probative_core::text::fold;

use crate::columns::{ColumnMap, Columns};
use crate::format::FileOptions;
use crate::history::Window;
use crate::role::Role;
use crate::time::TimeOptions;
use crate::view::ViewRules;

/// The user's choices about a file. The default guesses all that can be guessed safely.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub file: FileOptions,
    pub map: ColumnMap,
    pub labels: LabelMap,
    pub time: TimeOptions,
    pub view: ViewRules,
    pub window: Window,
}

impl ReadOptions {
    /// The time options for one column. A header that says UTC overrules the user's time zone.
    pub(crate) fn times_of(&self, role: Role, columns: &Columns) -> TimeOptions {
        let says_utc = |column: &str| fold(column).ends_with("utc");
        let mut options = self.time.clone();
        if options.zone.is_some() && columns.get(role).is_some_and(says_utc) {
            options.zone = Some(TimeZone::UTC);
        }
        options
    }
}
