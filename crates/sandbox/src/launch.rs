//! The first program inside the sandbox is this binary. It opens the one port that answers there, hands that port and
//! its folders in memory to the process outside, takes its orders, and becomes the command.
//!
//! The orders do not travel as arguments or as an environment, since strace and bubblewrap would be given them too.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, Interest};

use crate::layout::LAUNCHER;
use crate::{EXCHANGE, HOME, INSIDE_PORT};

pub(crate) const DOOR: &str = "door";
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub words: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub memory_bytes: u64,
}

/// What the launcher hands to the process outside.
pub(crate) struct Handover {
    pub port: tokio::net::TcpListener,
    pub tmp: OwnedFd,
    pub home: OwnedFd,
}

/// Becomes the sandboxed command if this process is the launcher, and otherwise does nothing. Call it
/// first in `main`.
pub fn launch_if_asked() -> Option<ExitCode> {
    std::env::args_os().next().filter(|name| name == LAUNCHER)?;
    let Err(error) = launch();
    let _ = writeln!(io::stderr(), "{error}");
    Some(ExitCode::from(127))
}

fn launch() -> io::Result<std::convert::Infallible> {
    let listener = TcpListener::bind(("127.0.0.1", INSIDE_PORT))?;
    let path = format!("{EXCHANGE}/{DOOR}");
    let door = UnixStream::connect(&path)?;
    std::fs::remove_file(path)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let tmp = File::open("/tmp")?;
    let home = File::open(HOME)?;
    let sent = [listener.as_fd(), tmp.as_fd(), home.as_fd()];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&sent));
    rustix::net::sendmsg(
        &door,
        &[IoSlice::new(b"!")],
        &mut rights,
        SendFlags::empty(),
    )?;

    let orders: Orders = serde_json::from_reader(io::BufReader::new(door))?;
    // Runtimes reserve far more than they use. What is in use is watched from outside.
    let reserved = orders.memory_bytes.saturating_mul(4);
    for (resource, most) in [
        (Resource::Data, reserved),
        (Resource::Fsize, LARGEST_FILE),
        (Resource::Core, 0),
    ] {
        let most = rustix::process::getrlimit(resource)
            .maximum
            .map_or(most, |allowed| allowed.min(most));
        setrlimit(
            resource,
            Rlimit {
                current: Some(most),
                maximum: Some(most),
            },
        )?;
    }
    let (program, arguments) = orders
        .words
        .split_first()
        .ok_or(io::ErrorKind::InvalidInput)?;
    Err(Command::new(program)
        .args(arguments)
        .env_clear()
        .envs(orders.environment)
        .exec())
}

/// Takes what [`launch`] opened inside, and sends it its orders.
pub(crate) async fn admit(door: tokio::net::UnixListener, orders: &Orders) -> io::Result<Handover> {
    let (mut stream, _) = door.accept().await?;
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut rights = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            &stream,
            &mut [IoSliceMut::new(&mut [0])],
            &mut rights,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        let sent: Vec<OwnedFd> = match rights.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(sent)) => sent.collect(),
            _ => Vec::new(),
        };
        <[OwnedFd; 3]>::try_from(sent).map_err(|_| io::Error::other("no port was handed over"))
    };
    let [port, tmp, home] = stream.async_io(Interest::READABLE, receive).await?;
    let listener = TcpListener::from(port);
    listener.set_nonblocking(true)?;
    stream.write_all(&serde_json::to_vec(orders)?).await?;
    let port = tokio::net::TcpListener::from_std(listener)?;
    Ok(Handover { port, tmp, home })
}
