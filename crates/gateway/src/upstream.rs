//! A connection to one of the team's MCP servers.

use std::time::Duration;

use probative_core::limits::{self, REPLY_BYTES};
use probative_core::text::{excerpt, quoted};
use probative_core::{Error, Result};
use probative_net::{Access, Client, Secret, minimal_environment, parse_url};
use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::settings::ServerSettings;

const ANSWER_WITHIN: Duration = Duration::from_secs(60);

pub(crate) struct Upstream {
    service: RunningService<RoleClient, ()>,
    secrets: Vec<Secret>,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::unavailable(excerpt(&error.to_string(), 400))
}

async fn in_time<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(ANSWER_WITHIN, work)
        .await
        .map_err(|_| failed(format!("no answer within {} s", ANSWER_WITHIN.as_secs())))?
}

impl Upstream {
    pub async fn connect(settings: &ServerSettings) -> Result<(Self, Vec<Tool>)> {
        in_time(async {
            let upstream = match (&settings.command, &settings.url) {
                (Some(command), None) => Self::start(command, &settings.pass_env).await?,
                (None, Some(url)) => Self::reach(url, settings).await?,
                _ => return Err(Error::input("it needs either a command or a url")),
            };
            let tools = upstream.service.list_all_tools().await.map_err(failed)?;
            Ok((upstream, tools))
        })
        .await
    }

    async fn start(command: &str, pass_env: &[String]) -> Result<Self> {
        let words = shell_words::split(command).map_err(|error| {
            Error::input("its command cannot be split into words").because(error)
        })?;
        let (program, arguments) = words
            .split_first()
            .ok_or_else(|| Error::input("its command is empty"))?;
        let secrets: Vec<Secret> = pass_env
            .iter()
            .map(|name| Secret::from_env(name, "what pass_env passes on"))
            .collect::<Result<_>>()?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(minimal_environment())
            .envs(pass_env.iter().zip(secrets.iter().map(Secret::expose)));
        command.kill_on_drop(true);
        let builder = TokioChildProcess::builder(command).max_line_length(4 * REPLY_BYTES);
        let (process, _) = builder.spawn().map_err(|error| {
            failed(format!("{} could not be started: {error}", quoted(program)))
        })?;
        Ok(Self {
            service: ().serve(process).await.map_err(failed)?,
            secrets,
        })
    }

    async fn reach(url: &str, settings: &ServerSettings) -> Result<Self> {
        let access = Access {
            allow_http: settings.allow_http,
            ca_file: settings.ca_file.clone(),
            proxy: None,
        };
        let client = Client::new(&parse_url(url)?, &access)?;
        let token = settings
            .token_env
            .as_deref()
            .map(|name| Secret::from_env(name, "the server's token"))
            .transpose()?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(url)
            .max_json_response_size(4 * REPLY_BYTES)
            .max_sse_event_size(4 * REPLY_BYTES);
        config.auth_header = token.as_ref().map(|token| token.expose().to_owned());
        let transport = StreamableHttpClientTransport::with_client(client.inner(), config);
        let service = ().serve(transport).await;
        let secrets = Vec::from_iter(token);
        Ok(Self {
            service: service.map_err(|error| failed(scrubbed(&secrets, error.to_string())))?,
            secrets,
        })
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Value> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let call = async {
            self.service
                .call_tool(request)
                .await
                .map_err(|error| failed(scrubbed(&self.secrets, error.to_string())))
        };
        let result = in_time(call).await?;
        let json = scrubbed(&self.secrets, serde_json::to_string(&result)?);
        if json.len() > REPLY_BYTES {
            return Err(failed(limits::exceeded("the result", REPLY_BYTES)));
        }
        Ok(serde_json::from_str(&json)?)
    }
}

fn scrubbed(secrets: &[Secret], text: String) -> String {
    secrets.iter().fold(text, |text, secret| secret.scrub(text))
}
