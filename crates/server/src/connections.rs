//! Accepts connections, and bounds how many there are and how long one may be kept without a request.

use std::collections::HashMap;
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
/// How long a connection that was told to close may still take to read its answer.
const TO_READ_A_LAST_ANSWER: Duration = Duration::from_secs(10);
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
    /// Tells it to close once its request in hand, if it has one, is answered.
    closing: CancellationToken,
}

impl Connection {
    fn idle_for(&self) -> Duration {
        lock(&self.idle_since).map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Ends once the client has left an answer unread for too long.
    async fn stalled(&self, allowed: Duration) {
        while self.idle_for() < allowed {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, router: Router) {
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
            () = self.stalled(TO_READ_AN_ANSWER) => return,
            () = self.closing.cancelled() => serving.as_mut().graceful_shutdown(),
        }
        tokio::select! {
            _ = serving => {}
            () = self.stalled(TO_READ_A_LAST_ANSWER) => {}
        }
    }
}

struct Connections {
    places: Arc<Semaphore>,
    /// The open connections, by the order in which they were accepted.
    open: Mutex<HashMap<u64, Arc<Connection>>>,
}

impl Connections {
    fn close_the_longest_idle(&self) {
        let open = lock(&self.open);
        let longest_idle = open
            .values()
            .filter(|connection| !connection.closing.is_cancelled())
            .max_by_key(|connection| connection.idle_for());
        if let Some(connection) = longest_idle
            && connection.idle_for() >= LEAST_IDLE
        {
            connection.closing.cancel();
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
                closing: stop.child_token(),
            });
            lock(&self.open).insert(number, connection.clone());
            let serving = connection.serve(stream, router.clone());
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
