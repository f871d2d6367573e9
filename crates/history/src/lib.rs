//! Reads findings from files, and keeps the answer out of what an agent sees.
//!
//! [`read_history`] turns an [`Input`] (CSV, JSON or a workbook) into a [`History`] of closed findings.
//! [`read_verdicts`] reads [`RecordedVerdicts`], and [`read_live`] reads open findings as they arrive. Each takes
//! [`ReadOptions`], which say how the file is encoded, which column has which [`Role`], and how times are written.
//! A [`View`] removes what analysts wrote.
//!
//! Inside the crate, a file becomes records (`format`), and records become rows with named roles (`columns`, `rows`).
//! [`History`], recorded verdicts or live findings. A [`View`] removes what analysts wrote.

mod cells;
mod closed;
mod columns;
mod corrections;
mod format;
mod history;
mod live;
mod merge;
mod options;
mod path;
mod plain;
mod role;
mod rows;
mod time;
mod verdicts;
mod view;

pub use cells::{Column, read_columns};
pub use closed::read_history;
pub use columns::ColumnMap;
pub use corrections::{Correction, read_corrections};
pub use format::{FileOptions, Input, decode_stream, decode_text};
pub use history::{History, SourceNotes, Window};
pub use live::{LiveItem, read_live};
pub use options::ReadOptions;
pub use path::value_at;
pub use plain::{for_each_record, read_table};
pub use role::Role;
pub use time::{TimeOptions, parse_time, parse_times, parse_zone};
pub use verdicts::{RecordedVerdict, RecordedVerdicts, Selection, read_verdicts};
pub use view::{AllowList, View, ViewRules, Withheld};
