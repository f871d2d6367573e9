//! Decides which of an alert's fields an agent may see.
//!
//! A [`View`] withholds a field for its name (`names`), because the user hid it (`rules`), because it is not on a
//! source's allow-list (`allow`), or because its values give the label away (`restating`).

mod allow;
mod embedded;
mod filter;
mod names;
mod restating;
mod rules;

pub use allow::AllowList;
pub use filter::{View, Withheld};
pub use rules::ViewRules;
