//! Bounded, read-only access to a site's metrics, logs, spans, changes and code.
//!
//! [`SourceSettings`] is an entry under `sources` in the configuration. [`Sources`] opens such entries, and answers
//! each need from the first that can meet it: a snapshot folder, a live server or a repository. What it cannot give is
//! a [`Missing`], which is never the same as an empty [`Read`].

mod data;
mod fields;
mod kinds;
mod server;
mod settings;
mod source;
mod sources;

pub use data::{
    Change, CodeLine, LogLine, Missing, Period, Read, Series, Span, Subject, seconds, timestamp,
};
pub use settings::SourceSettings;
pub use sources::Sources;
