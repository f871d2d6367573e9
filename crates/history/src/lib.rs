//! Reads findings from files, and keeps the answer out of what an agent sees.
//!
//! [`read_history`] turns an [`Input`] (CSV, JSON or a workbook) into a [`History`] of closed findings.
//! [`read_verdicts`] reads [`RecordedVerdicts`], and [`read_live`] reads open findings as they arrive. Each takes
//! [`ReadOptions`], which say how the file is encoded, which column has which [`Role`], and how times are written.
//! A [`Profile`] says the same for one product, a [`View`] removes what analysts wrote, and [`inspect`] tells how it went.
//!
//! Inside the crate, a file becomes records (`format`), and records become rows with named roles (`columns`, `rows`). The
//! rows of one id become one finding (`merge`). Only a [`Card`] of each finding stays in memory.

mod cell;
mod closed;
mod columns;
mod corrections;
mod faults;
mod findings;
mod format;
mod groups;
mod header;
mod history;
mod ids;
mod incidents;
mod inspect;
mod live;
mod merge;
mod named_columns;
mod options;
mod parsed_rows;
mod path;
mod plain;
mod profile;
mod role;
mod row_sink;
mod rows;
mod state;
mod time;
mod verdicts;
mod view;

pub use closed::{read_closures, read_history, read_labels};
pub use corrections::{Correction, read_corrections};
pub use findings::{Card, Findings};
pub use format::{FileOptions, Input, decode_stream, decode_text, most_expanded};
pub use header::read_header;
pub use history::{History, SourceNotes, Window};
pub use inspect::{ColumnFate, Inspection, LabelCount, Mend, Unsettled, inspect};
pub use live::{LiveItem, read_live};
pub use named_columns::{Column, read_columns};
pub use options::{ColumnMap, ReadOptions};
pub use path::value_at;
pub use plain::{for_each_record, read_table};
pub use profile::{Profile, Profiles};
pub use role::Role;
pub use time::{TimeOptions, parse_time, parse_times, parse_zone};
pub use verdicts::{Grounds, RecordedVerdict, RecordedVerdicts, Selection, read_verdicts};
pub use view::{AllowList, View, ViewRules, Withheld};
