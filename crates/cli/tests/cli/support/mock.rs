use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::HeaderMap;
use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    /// The number of requests that came before this one.
    pub number: usize,
    pub method: String,
    pub path: String,
    pub raw_query: String,
    pub body: String,
    headers: HeaderMap,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.header("host"))
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// The value of a parameter of the query or of a form.
    pub fn param(&self, name: &str) -> Option<String> {
        let form = if self.header("content-type").contains("urlencoded") {
            &self.body
        } else {
            ""
        };
        let pairs: HashMap<_, _> = [self.raw_query.as_str(), form]
            .into_iter()
            .flat_map(|text| url::form_urlencoded::parse(text.as_bytes()))
            .collect();
        pairs.get(name).map(|value| value.to_string())
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.param(name).map(|value| value.parse().unwrap())
    }
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub status: u16,
    pub body: String,
    headers: Vec<(&'static str, String)>,
    delay: Duration,
}

impl Reply {
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self {
            status,
            body: body.into(),
            headers: Vec::new(),
            delay: Duration::ZERO,
        }
    }

    pub fn json(body: impl Into<Value>) -> Self {
        Self::text(200, body.into().to_string()).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn never() -> Self {
        Self::text(500, "").after(Duration::from_secs(3600))
    }
}

/// A server on loopback that keeps every request.
pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Mock {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let answer = Arc::new(answer);
        let kept = requests.clone();
        let handle = move |request: axum::extract::Request| async move {
            let (head, body) = request.into_parts();
            let body =
                String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into())
                    .unwrap();
            let method = head.method.to_string();
            let path = head.uri.path().to_owned();
            let raw_query = head.uri.query().unwrap_or("").to_owned();
            let request = {
                let mut kept = kept.lock().unwrap();
                let request = Request {
                    number: kept.len(),
                    method,
                    path,
                    raw_query,
                    body,
                    headers: head.headers,
                };
                kept.push(request.clone());
                request
            };
            let reply = answer(&request);
            tokio::time::sleep(reply.delay).await;
            let mut response = axum::http::Response::builder();
            for (name, value) in reply.headers {
                response = response.header(name, value);
            }
            response
                .status(reply.status)
                .body(axum::body::Body::from(reply.body))
                .unwrap()
        };
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(handle);
        runtime.spawn(axum::serve(listener, router).into_future());
        Self {
            url,
            requests,
            _runtime: runtime,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
