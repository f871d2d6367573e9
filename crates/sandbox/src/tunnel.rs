//! Serves a client that ignores `NO_PROXY`, and so asks its proxy for a tunnel to the proxy's own port.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http1;
use hyper_util::service::TowerToHyperService;

use crate::INSIDE_PORT;

pub(crate) fn is_our_port(authority: &Authority) -> bool {
    let is_loopback = matches!(authority.host(), "127.0.0.1" | "localhost");
    is_loopback && authority.port_u16() == Some(INSIDE_PORT)
}

/// The same routes, which are also served through a tunnel.
pub(crate) fn with_tunnel(routes: Router) -> Router {
    let tunnel = from_fn_with_state(routes.clone(), open_tunnel);
    routes.layer(tunnel)
}

async fn open_tunnel(State(routes): State<Router>, request: Request, next: Next) -> Response {
    let is_to_us = request.uri().authority().is_some_and(is_our_port);
    if request.method() != Method::CONNECT || !is_to_us {
        return next.run(request).await;
    }
    // The task ends with the connection, and that ends with the command.
    tokio::spawn(async move {
        let tunnel = hyper::upgrade::on(request).await?;
        http1::Builder::new()
            .serve_connection(tunnel, TowerToHyperService::new(routes))
            .await
    });
    StatusCode::OK.into_response()
}
