//! Reads closed alerts from SIEMs, and from their exports.
//!
//! [`ConnectorSettings`] is an entry under `connectors` in the configuration. [`read`] reads a window from it, whole or
//! not at all, and [`probe`] reads only its first records. [`read_file`] reads a file in any format that is known, and
//! [`write_history`] writes a window to a file that replays to the same figures.
//! A [`Queue`] polls the open alerts, and comments on them, closes them and reopens them.
//!
//! Each vendor has a module under `vendors`, with its settings, a pure mapping from its record to a finding, and a
//! reader that feeds every record of a window to a collector.

mod api;
mod collector;
mod connector;
mod credentials;
mod export;
mod file;
mod labels;
mod paging;
mod pinned;
mod queue;
mod read;
mod record;
mod settings;
mod vendors;

pub use export::{inspect_file, is_export, read_file};
pub use pinned::write_history;
pub use queue::{Alert, Closing, Comment, Listing, LoggedWrite, Queue, State};
pub use read::{Probed, describe_open_file, inspect, probe, read};
pub use settings::ConnectorSettings;
