//! Keeps a command's workspace, which is on this machine's disk, under a limit.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use probative_core::limits::MIB;
use probative_core::option;

use crate::workspace::Workspace;

/// What a file counts for at least, so that many empty ones reach the limit too.
const SMALLEST_FILE: u64 = 4096;
/// The unit in which the kernel gives a file's use of the disk.
const BLOCK_BYTES: u64 = 512;
/// Measuring takes at most one part in this many of the time.
const MEASURING_SHARE: u32 = 10;

pub(crate) struct DiskGuard<'a> {
    workspace: &'a Workspace,
    most_bytes: u64,
    /// The last measure, and what has been reserved since.
    expected_bytes: u64,
    next_measure: Instant,
}

impl<'a> DiskGuard<'a> {
    pub fn new(workspace: &'a Workspace, most_bytes: u64) -> Self {
        Self {
            workspace,
            most_bytes,
            expected_bytes: 0,
            next_measure: Instant::now(),
        }
    }

    fn used_bytes(&self) -> u64 {
        [self.workspace.folder(), self.workspace.exchange()]
            .into_iter()
            .flat_map(walkdir::WalkDir::new)
            .filter_map(|entry| entry.ok()?.metadata().ok())
            .map(|metadata| (metadata.blocks() * BLOCK_BYTES).max(SMALLEST_FILE))
            .sum()
    }

    /// Why the command must be ended, if it must.
    pub fn check(&mut self) -> Option<String> {
        let started = Instant::now();
        self.expected_bytes = self.used_bytes();
        let pause: Duration = started.elapsed() * MEASURING_SHARE;
        self.next_measure = started + pause;
        if self.expected_bytes <= self.most_bytes {
            return None;
        }
        Some(format!(
            "its workspace took over {} MiB of disk, where a file counts for at least 4 KiB (see {})",
            self.most_bytes / MIB as u64,
            option("disk")
        ))
    }

    pub fn check_if_due(&mut self) -> Option<String> {
        if Instant::now() < self.next_measure {
            return None;
        }
        self.check()
    }

    /// Reserving space takes no time, so it cannot wait for the next measure.
    pub fn check_reservation(&mut self, bytes: u64) -> Option<String> {
        self.expected_bytes = self.expected_bytes.saturating_add(bytes);
        if self.expected_bytes <= self.most_bytes {
            return None;
        }
        self.check()
    }
}
