//! The document that every job builds, and the renderers that turn it into bytes.
//!
//! A job describes its report as a [`Document`] of [`Section`]s, whose [`Block`]s hold text, a
//! [`Table`] or a [`Chart`]. [`render`] writes it in the [`Format`] that a [`Style`] asks for. A
//! page can also list [`Items`] to browse. The [`words`] module says numbers as every report does.

mod brief;
mod chart;
mod detail;
mod document;
mod drawing;
mod format;
mod html;
mod items;
mod markdown;
mod opening;
mod pdf;
mod rendering;
pub mod words;

pub use chart::{Chart, Curve, Point, Series};
pub use detail::Detail;
pub use document::{Block, Cell, Document, Section, Table};
pub use format::Format;
pub use items::Items;
pub use opening::{Headline, Opening};
pub use pdf::Font;
pub use rendering::{Rendering, Style, render};
pub use words::Unit;
