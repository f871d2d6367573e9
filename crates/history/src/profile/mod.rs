//! Export profiles, which say how one product's export is read.
//!
//! A [`Profile`] is a small YAML file. [`Profiles`] finds the one that fits a file, among the user's own and those in
//! this crate's `profiles` folder.

mod catalog;
mod entities;
mod format;

pub use catalog::Profiles;
pub(crate) use entities::EntityColumn;
pub(crate) use format::Others;
pub use format::Profile;
