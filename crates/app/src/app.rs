//! What every use case is given.

use std::sync::Arc;

use futures::future::BoxFuture;
use probative_core::Result;
use probative_runner::{CancellationToken, Halt, Progress};
use probative_store::{Run, Store};

use crate::config::Config;
use crate::spending::Spending;

/// What kind of process the use cases run in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Front {
    /// The user's own command. It handles Ctrl-C, and opens the paths that it is given.
    Command,
    /// A server. It leaves Ctrl-C to its host, opens no path that a request names, and keeps to the operator's limits.
    Server,
    /// A worker. It leaves Ctrl-C to its host, and shares each run's budget with other workers.
    Worker,
}

/// Has other machines call [`App::work`] on a run, until it is whole or must stop.
pub trait Cluster: Send + Sync {
    /// `concurrency` is the number of units that one machine has in flight. Without it, the units share an environment
    /// and must stay on one machine.
    fn work<'a>(
        &'a self,
        app: &'a App,
        run: &'a Run,
        spending: Spending,
        concurrency: Option<usize>,
    ) -> BoxFuture<'a, Result<Option<Halt>>>;
}

/// One tenant's configuration and store. The use cases are its methods.
#[derive(Clone)]
pub struct App {
    pub config: Arc<Config>,
    pub store: Store,
    pub progress: Arc<dyn Progress>,
    pub cancel: CancellationToken,
    pub front: Front,
    /// Where runs are worked on, if not in this process.
    pub cluster: Option<Arc<dyn Cluster>>,
}
