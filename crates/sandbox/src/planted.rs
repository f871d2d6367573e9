//! Sees a planted file being read under any name, such as a hard link's, which the trace alone
//! would not connect to it.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::fs::inotify;

use crate::WORKSPACE;
use crate::recorder::Recorder;
use crate::workspace::Workspace;

pub(crate) struct Planted<'a> {
    events: OwnedFd,
    names_by_watch: HashMap<i32, &'a str>,
}

impl<'a> Planted<'a> {
    pub fn watch(workspace: &'a Workspace) -> io::Result<Self> {
        let events = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)?;
        let flags = inotify::WatchFlags::ACCESS
            | inotify::WatchFlags::ONESHOT
            | inotify::WatchFlags::DONT_FOLLOW;
        let mut names_by_watch = HashMap::new();
        for name in &workspace.planted {
            if let Ok(watch) = inotify::add_watch(&events, workspace.folder().join(name), flags) {
                names_by_watch.entry(watch).or_insert(name.as_str());
            }
        }
        Ok(Self {
            events,
            names_by_watch,
        })
    }

    pub fn note_reads(self, recorder: &mut Recorder<'_>) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        while let Ok(event) = reader.next() {
            let is_read = event.events().contains(inotify::ReadFlags::ACCESS);
            if is_read && let Some(name) = self.names_by_watch.get(&event.wd()) {
                recorder.note_read(&format!("{WORKSPACE}/{name}"));
            }
        }
    }
}
