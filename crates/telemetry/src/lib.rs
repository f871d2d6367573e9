//! Bounded, read-only access to a site's metrics, logs, traces, cluster, changes and code.
//!
//! [`SourceSettings`] is an entry under `sources` in the configuration. [`Sources`] opens such entries, and answers
//! each need from the first that can meet it: a snapshot folder, a live server or a repository. What it cannot give is
//! a [`Missing`], which is never the same as an empty [`Read`].

pub mod cluster;
mod code;
mod data;
mod fields;
mod interner;
mod kinds;
mod levels;
mod lines;
mod measure;
mod server;
mod settings;
mod source;
mod sources;
mod traces;

pub use code::{CodeLine, Frame, Needle, frames_in};
pub use data::{Change, Missing, Period, Read, Series, Subject, seconds, timestamp};
pub use levels::Level;
pub use lines::LogLine;
pub use measure::Measure;
pub use settings::SourceSettings;
pub use sources::Sources;
pub use traces::{Operation, Run, Step, Traces};
