//! Runs a command, and watches it from outside.
//!
//! [`run`] runs any command to its end. [`Sandbox`] runs one under bubblewrap in a scratch [`Workspace`], while
//! strace, which stays outside, makes a [`Record`] of what it and its descendants do.

#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod launch;
mod layout;
mod limits;
mod names;
#[cfg(target_os = "linux")]
mod planted;
mod process;
mod proxy;
mod record;
mod recorder;
mod sandbox;
mod settings;
mod state;
mod trace;
mod tunnel;
#[cfg(target_os = "linux")]
mod untraced;
mod workspace;

pub use axum::Router;
#[cfg(target_os = "linux")]
pub use launch::launch_if_asked;
pub use probative_tap::{ModelEndpoint, ModelLine};
pub use process::{Ending, Ran, run};
pub use proxy::inside_model_url;
pub use record::{Act, Losses, Record};
pub use recorder::read_trace;
pub use sandbox::{Sandbox, Task};
pub use settings::SandboxSettings;
pub use state::state_folder;
pub use workspace::{Snapshot, Workspace, check_relative};

/// The working folder, as the command sees it.
pub const WORKSPACE: &str = "/workspace";
/// The home folder, as the command sees it.
pub const HOME: &str = "/run/home";
/// A folder for what we and the command hand each other. It is no part of the record.
pub const EXCHANGE: &str = "/run/probative";
/// The file there for the command's own trace. Writing it is not recorded.
pub const ACCOUNT: &str = "evidence.json";
/// The one address that answers inside the sandbox.
pub const INSIDE_URL: &str = "http://127.0.0.1:47813";
const INSIDE_PORT: u16 = 47813;

#[cfg(not(target_os = "linux"))]
pub fn launch_if_asked() -> Option<std::process::ExitCode> {
    None
}
