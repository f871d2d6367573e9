//! Reports as documents, in the order that a reader needs them.

mod auto_close;
mod comparison;
mod confusion;
mod cost;
mod details;
mod labels;
mod method;
mod parts;
mod replay;
mod results;
mod slices;
mod summary;

pub use replay::document;
