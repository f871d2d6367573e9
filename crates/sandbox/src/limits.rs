//! How much of what a command wrote is kept.

use probative_core::limits::MIB;
use probative_core::text::excerpt;

/// The most that is kept of one file or one connection.
pub(crate) const FILE_BYTES: usize = 2 * MIB;
/// The most that is kept of all of them together.
pub(crate) const ALL_BYTES: usize = 16 * MIB;

/// Says that the end of what went to a file or a connection was lost.
pub(crate) fn too_much(name: &str) -> String {
    format!(
        "the end of what went to {} was not kept (the limits are {} MiB each and {} MiB in all)",
        excerpt(name, 200),
        FILE_BYTES / MIB,
        ALL_BYTES / MIB
    )
}
