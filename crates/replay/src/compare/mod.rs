//! Two sets of verdicts on the findings that they share.

mod comparison;
mod figures;
mod pair;
mod side;

pub use comparison::Comparison;
pub(crate) use comparison::{Change, Conclusion, PairedTest, RuleChange, SideScores};
pub(crate) use figures::Compared;
pub use side::Side;
