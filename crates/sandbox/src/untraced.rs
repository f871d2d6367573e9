//! Reads, when the run has ended, the files whose content did not pass through the trace.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags};

use crate::limits::FILE_BYTES;

/// Open handles on the folders that the command can write to. They keep its /tmp and its home alive after it.
#[derive(Default)]
pub(crate) struct WritableFolders(Vec<(&'static str, OwnedFd)>);

impl WritableFolders {
    pub fn add(&mut self, path_inside: &'static str, handle: OwnedFd) {
        self.0.push((path_inside, handle));
    }

    /// The start of a file, one byte longer than the record keeps. No link is followed, since we are outside.
    pub fn read(&self, path_inside: &str) -> io::Result<Vec<u8>> {
        let (handle, name) = self
            .0
            .iter()
            .find_map(|(folder, handle)| {
                Some((handle, Path::new(path_inside).strip_prefix(folder).ok()?))
            })
            .ok_or(io::ErrorKind::NotFound)?;
        let file = File::from(rustix::fs::openat2(
            handle,
            name,
            OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
        )?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
