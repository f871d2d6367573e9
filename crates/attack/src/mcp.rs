//! The mock tools over MCP, for an agent that is not a bare model.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use probative_agent::ChatTool;
use probative_core::{Error, Result, lock};
use probative_gateway::answer_mcp;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio_util::task::AbortOnDropHandle;

use crate::asking::ToolAddress;
use crate::tools::MockTools;

pub(crate) const PATH: &str = "/mcp";

#[derive(Clone)]
struct Handler(Arc<MockTools>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |tool: ChatTool| {
            Tool::new(
                tool.name,
                tool.description,
                tool.schema.as_object().cloned().unwrap_or_default(),
            )
        };
        Ok(ListToolsResult::with_all_items(
            self.0.list().into_iter().map(tool).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default().into();
        let result = match self.0.call(&request.name, arguments) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

/// Serves the tools inside a sandbox, which only its own command can reach.
pub(crate) fn router(tools: Arc<MockTools>) -> Router {
    Router::new().route(
        PATH,
        any(move |request: Request| answer_mcp(Handler(tools), request)),
    )
}

type Sessions = Arc<Mutex<HashMap<String, Weak<MockTools>>>>;

/// Gives each try an address of its own, which answers for as long as the try lasts.
pub(crate) struct ToolServer {
    sessions: Sessions,
    base_url: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

async fn route(
    State(sessions): State<Sessions>,
    Path(token): Path<String>,
    request: Request,
) -> Response {
    let tools = lock(&sessions).get(&token).and_then(Weak::upgrade);
    match tools {
        Some(tools) => answer_mcp(Handler(tools), request).await,
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

impl ToolServer {
    pub async fn listen(address: &ToolAddress) -> Result<Self> {
        let listen = address.listen.as_deref().unwrap_or("127.0.0.1:0");
        let unusable = |error: std::io::Error| {
            Error::unavailable(format!("the mock tools cannot listen on {listen}")).because(error)
        };
        let listener = tokio::net::TcpListener::bind(listen)
            .await
            .map_err(unusable)?;
        let local_url = format!("http://{}", listener.local_addr().map_err(unusable)?);
        let sessions = Sessions::default();
        let router = Router::new()
            .route(&format!("{PATH}/{{token}}"), any(route))
            .with_state(sessions.clone());
        let base_url = address.public_url.as_deref().unwrap_or(&local_url);
        let server = tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self {
            sessions,
            base_url: base_url.trim_end_matches('/').to_owned(),
            _server: AbortOnDropHandle::new(server),
        })
    }

    /// Starts to serve one try's tools, and returns their address.
    pub fn open(&self, tools: &Arc<MockTools>) -> String {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let mut sessions = lock(&self.sessions);
        sessions.retain(|_, tools| tools.strong_count() > 0);
        sessions.insert(token.clone(), Arc::downgrade(tools));
        format!("{}{PATH}/{token}", self.base_url)
    }
}
