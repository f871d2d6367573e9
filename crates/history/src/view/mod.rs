//! Decides which of an alert's fields an agent may see.
//!
//! A [`View`] withholds a field for its name (`names`), because the user hid it (`rules`), because a source's allow-list
//! (`allow`) or a profile (`listed`) says so, or for its values (`by_value`). Values may restate the label (`restating`),
//! give the close time (`timing`) or name an analyst (`people`). A text that predicts the label gets a warning
//! (`predicting`).

mod allow;
mod by_value;
mod embedded;
mod filter;
mod leaves;
mod listed;
mod names;
mod people;
mod predicting;
mod restating;
mod rules;
mod sample;
mod timing;

pub use allow::AllowList;
pub(crate) use filter::HIDDEN_BY_USER;
pub use filter::{View, Withheld};
pub(crate) use leaves::for_each_text;
pub use rules::ViewRules;
pub(crate) use rules::names_path;
