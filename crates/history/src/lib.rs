//! Reads findings from files, and keeps the answer out of what an agent sees.
//!
//! A file becomes records (`format`), records become rows with named roles (`columns`, `rows`), and rows become a
//! [`History`], recorded verdicts or live findings. A [`View`] removes what analysts wrote.

mod cells;
mod closed;
mod columns;
mod corrections;
mod format;
mod history;
mod live;
mod merge;
mod path;
mod plain;
mod rows;
mod time;
mod verdicts;
mod view;

pub use cells::{Column, read_columns};
pub use closed::{ReadOptions, read_history};
pub use columns::{ColumnMap, Role};
pub use corrections::{Correction, read_corrections};
pub use format::{FileOptions, Input, decode_stream, decode_text};
pub use history::{History, SourceNotes, Window};
pub use live::{LiveItem, read_live};
pub use path::value_at;
pub use plain::{for_each_record, read_table};
pub use time::{TimeOptions, parse_time, parse_times, parse_zone};
pub use verdicts::{RecordedVerdict, RecordedVerdicts, Selection, read_verdicts};
pub use view::{AllowList, View, ViewRules, Withheld};
