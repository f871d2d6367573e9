//! Ctrl-C. Until work begins that has something to store, it ends the process at once.

use crate::{App, Front};

async fn signal() {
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
    /// From now on the first signal stops the work in good order, and a second ends the process.
    pub fn stop_on_signal(&self) {
        if self.front != Front::Command {
            return;
        }
        let cancel = self.cancel.clone();
        tokio::spawn(async move {
            signal().await;
            cancel.cancel();
            signal().await;
            std::process::exit(130);
        });
    }
}
