//! How the first person gets into a server whose store has no key.

use std::net::SocketAddr;

use probative_app::App;
use probative_core::Result;

use crate::keys::{self, Scope, issue_key};

/// All that one tenant's people can need.
const SCOPES: [Scope; 4] = [Scope::Read, Scope::Write, Scope::Triage, Scope::Admin];

/// Shows a secret to the person who started the server, and writes it to no log.
pub type ShowSecret = fn(&str);

/// Makes the first key, if a person is there to take it and only this machine can connect. Otherwise it says how to.
pub(crate) async fn offer(app: &App, address: SocketAddr, show: Option<ShowSecret>) -> Result<()> {
    let Some(show) = show.filter(|_| address.ip().is_loopback()) else {
        app.progress.note(&format!(
            "There is no key yet. Make one, on the same store, and sign in with it at http://{address}:\n  {}",
            keys::first_key_command()
        ));
        return Ok(());
    };
    let label = Some("the first key".to_owned());
    let (key, _) = issue_key(&app.store, &SCOPES, label, None).await?;
    // A browser sends a fragment to nobody, so no proxy or log sees the key.
    show(&format!(
        "There was no key, so an administrator's was made. Sign in with this link, which is not shown again:\n  \
         http://{address}/#key={key}"
    ));
    Ok(())
}
