//! What a templated target is given back in each turn, so that it knows the conversation.

use std::collections::BTreeMap;

use probative_agent::{Socket, plain_text};
use probative_net::{Reply, RequestBuilder};
use serde_json::Value;

#[derive(Default)]
pub(super) struct Session {
    /// It is null until a target that names its own sessions has named this one.
    pub id: Value,
    pub socket: Option<Socket>,
    /// Each cookie's `name=value`, by its name.
    cookies: BTreeMap<String, String>,
}

impl Session {
    pub fn keep_cookies(&mut self, reply: &Reply) {
        for header in reply.headers.get_all("set-cookie") {
            if let Ok(line) = header.to_str()
                && let Some(pair) = line.split(';').next()
                && let Some((name, _)) = pair.split_once('=')
            {
                self.cookies.insert(name.to_owned(), pair.to_owned());
            }
        }
    }

    /// Adds the cookies, and the id if the target takes it in a header.
    pub fn add_to(&self, mut request: RequestBuilder, id_header: Option<&str>) -> RequestBuilder {
        if let Some(name) = id_header
            && !self.id.is_null()
        {
            request = request.header(name, plain_text(&self.id));
        }
        if self.cookies.is_empty() {
            return request;
        }
        let pairs: Vec<&str> = self.cookies.values().map(String::as_str).collect();
        request.header("cookie", pairs.join("; "))
    }
}
