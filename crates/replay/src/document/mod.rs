//! Reports as documents, in the order that a reader needs them.

mod auto_close;
mod comparison;
mod confusion;
mod cost;
mod details;
mod labels;
mod method;
mod opening;
mod parts;
mod replay;
mod results;
mod slices;
mod summary;

pub use opening::add_opening;
pub(crate) use parts::rest_in_json;
pub use replay::document;
pub(crate) use slices::sections as slice_sections;
