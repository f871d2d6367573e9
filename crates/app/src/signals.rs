//! Handles Ctrl-C and SIGTERM. Until work begins that has something to store, either ends the process at once.

use crate::{App, Front};

/// The exit status of a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

async fn next_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        return tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        };
    }
    let _ = tokio::signal::ctrl_c().await;
}

impl App {
    /// Makes the first signal stop the work in good order, and a second end the process.
    pub fn stop_on_signal(&self) {
        if self.front != Front::Command {
            return;
        }
        let cancel = self.cancel.clone();
        tokio::spawn(async move {
            next_signal().await;
            cancel.cancel();
            next_signal().await;
            std::process::exit(INTERRUPTED);
        });
    }
}
