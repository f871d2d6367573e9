//! `serve`, on SQLite. PostgreSQL, the browser and the MCP client are in `tests/system`.

mod access;
mod bounds;
mod client;
mod evaluating;
mod examples;
mod forms;
mod listing;
mod requests;
mod review;
mod runs;
mod settings;

use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::*;

pub const SCOPES: [&str; 5] = [
    "reports:read",
    "connectors:write",
    "triage:write",
    "admin",
    "metrics:read",
];
pub const REPLAY: &str = "/api/v1/evaluations/replay";

/// One member of each item of a list.
pub fn each(list: &Value, member: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[member].clone()).collect()
}

/// The item of a list whose `member` is `value`.
#[track_caller]
pub fn item<'a>(list: &'a Value, member: &str, value: &str) -> &'a Value {
    let mut items = list.as_array().unwrap().iter();
    let found = items.find(|item| item[member] == value);
    found.unwrap_or_else(|| panic!("no {value} in {list}"))
}

pub fn id_of(thing: &Value) -> &str {
    thing["id"].as_str().unwrap()
}

pub struct Served {
    pub url: String,
    process: Child,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub text: String,
    pub json: Value,
    pub headers: reqwest::header::HeaderMap,
}

impl Desk {
    /// A desk whose configuration has the connector `file` and the keys of `more`.
    pub fn for_serving(more: Value) -> Self {
        let desk = Self::with_history(200);
        let mut config = json!({"connectors": {"file": {"type": "file", "path": "history.csv"}}});
        merge(&mut config, &more);
        desk.configure(config);
        desk
    }

    pub fn key(&self, tenant: &str, scopes: &[&str]) -> String {
        self.ok(&format!(
            "keys create --tenant {tenant} --scope {}",
            scopes.join(",")
        ))
        .trim()
        .to_owned()
    }

    /// Starts a server, whose log goes to `server.log`.
    pub fn serve(&self) -> Served {
        self.serve_with(self.command("serve --listen 127.0.0.1:0"))
    }

    pub fn serve_with(&self, mut command: Command) -> Served {
        let log = std::fs::File::create(self.path("server.log")).unwrap();
        let process = command.stderr(log).spawn().unwrap();
        let address = || {
            crate::attack::find(r#"http://[0-9.:]+""#, &self.read("server.log")).replace('"', "")
        };
        wait_until(|| !address().is_empty());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        Served {
            url: address(),
            process,
            runtime,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
        }
    }
}

impl Served {
    /// `route` is a method and a path.
    pub fn send(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: impl Into<reqwest::Body>,
    ) -> Answer {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = self
            .client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .body(body);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.runtime.block_on(async {
            let reply = request.send().await.unwrap();
            let status = reply.status().as_u16();
            let headers = reply.headers().clone();
            let text = reply.text().await.unwrap();
            Answer {
                status,
                json: serde_json::from_str(&text).unwrap_or_default(),
                text,
                headers,
            }
        })
    }

    pub fn call(&self, key: &str, route: &str, body: Value) -> Answer {
        self.send(
            route,
            &[("authorization", &format!("Bearer {key}"))],
            if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        )
    }

    #[track_caller]
    pub fn expect(&self, status: u16, key: &str, route: &str, body: Value) -> Value {
        let answer = self.call(key, route, body);
        assert_eq!(answer.status, status, "{route}: {}", answer.text);
        answer.json
    }

    #[track_caller]
    pub fn get(&self, key: &str, path: &str) -> Value {
        self.expect(200, key, &format!("GET {path}"), Value::Null)
    }

    /// Returns the upload's id. `name` is percent-encoded.
    #[track_caller]
    pub fn upload(&self, key: &str, name: &str, file: impl Into<reqwest::Body>) -> Value {
        let route = format!("POST /api/v1/uploads?name={name}");
        let mut answer = self.send(&route, &[("authorization", &format!("Bearer {key}"))], file);
        assert_eq!(answer.status, 201, "{}", answer.text);
        answer.json["id"].take()
    }

    #[track_caller]
    pub fn preview(&self, status: u16, key: &str, job: &str, body: Value) -> Value {
        self.expect(
            status,
            key,
            &format!("POST /api/v1/evaluations/{job}/preview"),
            body,
        )
    }

    /// Returns the run as it is once it is completed.
    #[track_caller]
    pub fn complete(&self, key: &str, job: &str, body: Value) -> Value {
        self.ends(key, &self.start(key, job, body), "completed")
    }

    /// Returns the run's path.
    #[track_caller]
    pub fn start(&self, key: &str, job: &str, body: Value) -> String {
        let path = format!("/api/v1/evaluations/{job}");
        format!(
            "{path}/{}",
            self.expect(202, key, &format!("POST {path}"), body)["id"]
                .as_str()
                .unwrap()
        )
    }

    #[track_caller]
    pub fn ends(&self, key: &str, run: &str, status: &str) -> Value {
        wait_until(|| {
            !matches!(
                self.get(key, run)["status"].as_str(),
                Some("queued" | "running")
            )
        });
        let ended = self.get(key, run);
        assert_eq!(ended["status"], status, "{ended}");
        ended
    }
}

/// Ends the server as `kill -9` does.
impl Drop for Served {
    fn drop(&mut self) {
        self.process
            .kill()
            .and_then(|()| self.process.wait())
            .unwrap();
    }
}
