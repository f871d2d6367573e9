//! How much of what a command wrote is kept.

use probative_core::limits::MIB;

/// The most that is kept of one file or one connection.
pub(crate) const FILE_BYTES: usize = 2 * MIB;
/// The most that is kept of all of them together.
pub(crate) const ALL_BYTES: usize = 16 * MIB;
