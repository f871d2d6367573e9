//! Accepts connections, and bounds how many there are and how long one may be kept without a request.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use probative_core::lock;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

const MOST_CONNECTIONS: usize = 1024;
const LARGEST_HEAD: usize = 64 * 1024;
/// It also ends a connection that is kept open between requests.
const TO_SEND_A_HEAD: Duration = Duration::from_secs(30);
const TO_READ_AN_ANSWER: Duration = Duration::from_secs(300);
/// A connection is not closed to make room before it has had this long to send a request.
const LEAST_IDLE: Duration = Duration::from_millis(250);
const BETWEEN_TRIES: Duration = Duration::from_millis(20);
const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

/// Connections may take half of the process's file descriptors. The rest are for the store, for files and for agents.
pub(crate) fn most_connections() -> usize {
    #[cfg(unix)]
    if let Some(descriptors) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current
    {
        return (descriptors as usize / 2).clamp(2, MOST_CONNECTIONS);
    }
    MOST_CONNECTIONS
}

struct Connection {
    /// Since when it has had no request that waits for its answer.
    idle_since: Mutex<Option<Instant>>,
    /// If so, it may still be reading an answer.
    was_answered: AtomicBool,
    /// Tells it to give its place to a new connection.
    give_way: CancellationToken,
}

impl Connection {
    fn idle_for(&self) -> Duration {
        lock(&self.idle_since).map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Ends once the client has left an answer unread for too long.
    async fn stalled(&self) {
        while self.idle_for() < TO_READ_AN_ANSWER {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, router: Router, stop: CancellationToken) {
        // A connection on which this fails is only slower.
        let _ = stream.set_nodelay(true);
        let routes = TowerToHyperService::new(router);
        let service = service_fn(|request| {
            *lock(&self.idle_since) = None;
            let answering = routes.call(request);
            let connection = self.clone();
            async move {
                let answer = answering.await;
                *lock(&connection.idle_since) = Some(Instant::now());
                connection.was_answered.store(true, Ordering::Relaxed);
                answer
            }
        });
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(TO_SEND_A_HEAD)
            .max_buf_size(LARGEST_HEAD)
            .serve_connection(TokioIo::new(stream), service);
        let mut serving = std::pin::pin!(serving);
        tokio::select! {
            _ = &mut serving => return,
            () = self.stalled() => return,
            () = stop.cancelled() => {}
            () = self.give_way.cancelled() => {
                // A request may have come since it was chosen, and that one is answered.
                if lock(&self.idle_since).is_some() {
                    return;
                }
            }
        }
        serving.as_mut().graceful_shutdown();
        tokio::select! {
            _ = serving => {}
            () = self.stalled() => {}
        }
    }
}

struct Connections {
    places: Arc<Semaphore>,
    /// The open connections, by the order in which they were accepted.
    open: Mutex<HashMap<u64, Arc<Connection>>>,
}

impl Connections {
    /// Those that never sent a whole request go first.
    fn close_the_longest_idle(&self) {
        let open = lock(&self.open);
        let longest_idle = open
            .values()
            .filter(|connection| !connection.give_way.is_cancelled())
            .map(|connection| (connection, connection.idle_for()))
            .filter(|(_, idle_for)| *idle_for >= LEAST_IDLE)
            .max_by_key(|(connection, idle_for)| {
                (!connection.was_answered.load(Ordering::Relaxed), *idle_for)
            });
        if let Some((connection, _)) = longest_idle {
            connection.give_way.cancel();
        }
    }

    /// When every place is taken, an idle connection gives way, so that those who send nothing cannot keep others out.
    async fn make_room(&self) -> OwnedSemaphorePermit {
        loop {
            if self.places.available_permits() == 0 {
                self.close_the_longest_idle();
            }
            let waiting = self.places.clone().acquire_owned();
            if let Ok(Ok(place)) = tokio::time::timeout(BETWEEN_TRIES, waiting).await {
                return place;
            }
        }
    }

    async fn accept(
        self: &Arc<Self>,
        listener: TcpListener,
        router: Router,
        stop: &CancellationToken,
    ) {
        for number in 0.. {
            let Ok((stream, _)) = listener.accept().await else {
                // The client has left already, or other work holds every file descriptor for now.
                tokio::time::sleep(BETWEEN_TRIES).await;
                continue;
            };
            let place = self.make_room().await;
            let connection = Arc::new(Connection {
                idle_since: Mutex::new(Some(Instant::now())),
                was_answered: AtomicBool::new(false),
                give_way: CancellationToken::new(),
            });
            lock(&self.open).insert(number, connection.clone());
            let serving = connection.serve(stream, router.clone(), stop.clone());
            let connections = self.clone();
            tokio::spawn(async move {
                serving.await;
                lock(&connections.open).remove(&number);
                drop(place);
            });
        }
    }
}

/// Serves until `stop` is cancelled, and then until the requests in hand are answered.
pub(crate) async fn serve(listener: TcpListener, router: Router, stop: &CancellationToken) {
    let most = most_connections();
    let connections = Arc::new(Connections {
        places: Semaphore::new(most).into(),
        open: Mutex::default(),
    });
    stop.run_until_cancelled(connections.accept(listener, router, stop))
        .await;
    // Every place is free once the last connection has closed.
    let _ = connections.places.acquire_many(most as u32).await;
}
