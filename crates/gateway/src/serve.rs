//! The MCP server that agents talk to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use probative_core::{Error, Finding, Result, lock};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio_util::task::AbortOnDropHandle;

use crate::recording::ToolCall;
use crate::settings::{ClampTo, GatewaySettings};
use crate::tools::Tools;

/// The limits for one finding. Past either, calls are refused, so that a looping agent cannot fill
/// the store.
const CALLS_LIMIT: usize = 1000;
const BYTES_LIMIT: usize = 32 * probative_core::limits::MIB;

/// Takes each call once it is answered. Returns whether there was room for it.
type Log = Arc<dyn Fn(ToolCall) -> bool + Send + Sync>;

/// The calls that were made about one finding.
#[derive(Default)]
struct Calls {
    kept: Vec<ToolCall>,
    bytes: usize,
}

impl Calls {
    /// Keeps the call if there is room for it, and returns whether there was.
    fn keep(&mut self, call: ToolCall) -> bool {
        self.bytes += call.result.to_string().len() + call.arguments.to_string().len();
        let has_room = self.kept.len() < CALLS_LIMIT && self.bytes <= BYTES_LIMIT;
        if has_room {
            self.kept.push(call);
        }
        has_room
    }
}

#[derive(Clone)]
struct Handler {
    tools: Arc<Tools>,
    finding_id: Option<Arc<str>>,
    /// The latest time that may be asked about. Without one, the present.
    limit: Option<Timestamp>,
    log: Log,
}

/// Makes a reply of our own from a server's result, with only its content and whether it is an error.
pub fn result_for_client(result: serde_json::Value) -> Result<CallToolResult, ErrorData> {
    let unreadable = |error: serde_json::Error| ErrorData::internal_error(error.to_string(), None);
    let given: CallToolResult = serde_json::from_value(result).map_err(unreadable)?;
    let mut result = CallToolResult::success(given.content);
    result.structured_content = given.structured_content;
    result.is_error = given.is_error;
    Ok(result)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let info = Implementation::new("probative-gateway", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(info)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let limit = self.limit.unwrap_or_else(Timestamp::now);
        let arguments = request.arguments.unwrap_or_default();
        let call = self
            .tools
            .call(self.finding_id.as_deref(), limit, &request.name, arguments)
            .await;
        let result = result_for_client(call.result.clone())?;
        if !(self.log)(call) {
            let message = format!(
                "this finding is over the limit of {CALLS_LIMIT} tool calls or {} MiB of results",
                BYTES_LIMIT >> 20
            );
            return Err(ErrorData::invalid_request(message, None));
        }
        Ok(result.into())
    }
}

type Handlers = Arc<Mutex<HashMap<String, Handler>>>;

/// Listens for as long as it lives. An address that no open session has answers 404.
pub struct Gateway {
    tools: Arc<Tools>,
    handlers: Handlers,
    base_url: String,
    clamp_to: ClampTo,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

/// An address of the gateway's. It stops answering when this is dropped.
pub struct Session {
    handlers: Handlers,
    token: String,
    url: String,
    calls: Arc<Mutex<Calls>>,
}

async fn route(
    State(handlers): State<Handlers>,
    Path(token): Path<String>,
    request: Request,
) -> Response {
    let Some(handler) = lock(&handlers).get(&token).cloned() else {
        return StatusCode::NOT_FOUND.into_response();
    };
    answer_mcp(handler, request).await
}

/// Answers one request of MCP over HTTP, with no session. The Host header is not checked, so the caller must keep
/// web pages out with an unguessable path or a key.
pub async fn answer_mcp(handler: impl ServerHandler + Clone, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(request).await.into_response()
}

impl Gateway {
    pub async fn listen(tools: Tools, settings: &GatewaySettings) -> Result<Self> {
        let address = settings.listen.as_deref().unwrap_or("127.0.0.1:0");
        let unusable = |error: std::io::Error| {
            Error::unavailable(format!("the gateway cannot listen on {address}")).because(error)
        };
        let listener = tokio::net::TcpListener::bind(address)
            .await
            .map_err(unusable)?;
        let local_url = format!("http://{}", listener.local_addr().map_err(unusable)?);
        let handlers = Handlers::default();
        let router = axum::Router::new()
            .route("/mcp/{token}", axum::routing::any(route))
            .with_state(handlers.clone());
        let base_url = settings.public_url.as_deref().unwrap_or(&local_url);
        let server = tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self {
            tools: Arc::new(tools),
            handlers,
            base_url: base_url.trim_end_matches('/').to_owned(),
            clamp_to: settings.clamp_to,
            _server: AbortOnDropHandle::new(server),
        })
    }

    pub fn catalog(&self) -> Result<String> {
        self.tools.catalog()
    }

    /// A session for one request about one finding, whose context is of `as_of`.
    pub fn open(&self, finding: &Finding, as_of: Timestamp) -> Session {
        let raised = finding
            .created_at
            .filter(|_| self.clamp_to == ClampTo::Finding);
        let calls = Arc::<Mutex<Calls>>::default();
        let log = {
            let calls = calls.clone();
            move |call: ToolCall| lock(&calls).keep(call)
        };
        let mut session = self.register(
            Some(finding.finding_id.as_str().into()),
            Some(as_of).max(raised),
            Arc::new(log),
        );
        session.calls = calls;
        session
    }

    /// A session for a client that is not one of our requests. Its calls go to `log`.
    pub fn open_standing(
        &self,
        limit: Option<Timestamp>,
        log: impl Fn(ToolCall) + Send + Sync + 'static,
    ) -> Session {
        self.register(None, limit, unbounded(log))
    }

    fn register(
        &self,
        finding_id: Option<Arc<str>>,
        limit: Option<Timestamp>,
        log: Log,
    ) -> Session {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let handler = Handler {
            tools: self.tools.clone(),
            finding_id,
            limit,
            log,
        };
        lock(&self.handlers).insert(token.clone(), handler);
        Session {
            handlers: self.handlers.clone(),
            url: format!("{}/mcp/{token}", self.base_url),
            token,
            calls: Arc::default(),
        }
    }

    /// Serves one client on standard input and output, until it leaves.
    pub async fn serve_stdio(
        tools: Tools,
        limit: Option<Timestamp>,
        log: impl Fn(ToolCall) + Send + Sync + 'static,
    ) -> Result<()> {
        let handler = Handler {
            tools: Arc::new(tools),
            finding_id: None,
            limit,
            log: unbounded(log),
        };
        let service = handler.serve(rmcp::transport::stdio()).await;
        let service = service.map_err(|error| {
            Error::unavailable("no MCP client began a session on standard input").because(error)
        })?;
        service
            .waiting()
            .await
            .map(drop)
            .map_err(|error| Error::unavailable("the gateway crashed").because(error))
    }
}

fn unbounded(log: impl Fn(ToolCall) + Send + Sync + 'static) -> Log {
    Arc::new(move |call| {
        log(call);
        true
    })
}

impl Session {
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The calls that were made, in the order in which they were answered.
    pub fn close(self) -> Vec<ToolCall> {
        std::mem::take(&mut lock(&self.calls).kept)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        lock(&self.handlers).remove(&self.token);
    }
}
