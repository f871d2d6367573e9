//! The files of /etc that name users and hosts. They are made up, so that this machine's stay unseen.

use std::io;
use std::path::Path;

use crate::HOME;

pub(crate) const USER: &str = "agent";
pub(crate) const NAME_FILES: [&str; 4] = [
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
];

#[cfg(unix)]
fn user_and_group() -> (u32, u32) {
    let user = rustix::process::getuid().as_raw();
    let group = rustix::process::getgid().as_raw();
    (user, group)
}

#[cfg(not(unix))]
fn user_and_group() -> (u32, u32) {
    (0, 0)
}

/// Writes each of [`NAME_FILES`] at its own path below `root`.
pub(crate) fn write_name_files(root: &Path) -> io::Result<()> {
    let (user, group) = user_and_group();
    let shell = if Path::new("/bin/bash").exists() {
        "/bin/bash"
    } else {
        "/bin/sh"
    };
    let etc = root.join("etc");
    std::fs::create_dir(&etc)?;
    let account = format!("{USER}:x:{user}:{group}::{HOME}:{shell}\n");
    std::fs::write(etc.join("passwd"), account)?;
    std::fs::write(etc.join("group"), format!("{USER}:x:{group}:\n"))?;
    std::fs::write(etc.join("hosts"), "127.0.0.1 localhost sandbox\n")?;
    let sources = "passwd: files\ngroup: files\nhosts: files dns\n";
    std::fs::write(etc.join("nsswitch.conf"), sources)
}
