//! One need for data, in a form that `verify probe` can run again.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use probative_core::text::{quoted, shell_word};
use probative_core::{Error, Result};
use probative_history::{TimeOptions, parse_time};
use serde::{Deserialize, Serialize};

use crate::bench::Bench;
use crate::case::{Alert, Window};
use crate::probe::{Scope, Target};
use crate::probe_result::ProbeResult;
use crate::probes::Tool;

const KEYS: [&str; 5] = ["object", "detail", "from", "to", "site"];

/// One question for one probe, about one object in one window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub(crate) tool: Tool,
    pub(crate) object: String,
    /// The gateway's backend, the volume's metric, the text in the code, or the rule's organization.
    pub(crate) detail: Option<String>,
    pub(crate) window: Window,
    pub(crate) site: Option<String>,
}

impl Query {
    pub(crate) fn new(tool: Tool, target: Target, alert: &Alert) -> Self {
        Self {
            tool,
            object: target.object,
            detail: target.detail,
            window: alert.window,
            site: alert.site.clone(),
        }
    }

    pub(crate) async fn run(&self, bench: &Bench<'_>) -> ProbeResult {
        let object = match self.tool.scope() {
            Scope::Fault => bench.spelled(&self.object).await,
            Scope::Finding => self.object.clone(),
        };
        let target = Target::with_detail(&object, self.detail.as_deref());
        let mut result = ProbeResult {
            query: self.to_string(),
            object,
            ..ProbeResult::default()
        };
        if let Err(missing) = self.tool.probe().run(bench, &target, &mut result).await {
            result.is_unfinished |= missing.is_unfinished;
            result.missing = Some(missing.what);
        }
        result
    }
}

impl fmt::Display for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.tool.name())?;
        let mut part = |key: &str, value: &str| write!(formatter, " {key}={}", shell_word(value));
        part("object", &self.object)?;
        if let Some(detail) = &self.detail {
            part("detail", detail)?;
        }
        part("from", &self.window.start.to_string())?;
        part("to", &self.window.end.to_string())?;
        if let Some(site) = &self.site {
            part("site", site)?;
        }
        Ok(())
    }
}

fn malformed(cause: impl fmt::Display) -> Error {
    Error::input(format!(
        "{cause}; a query is TOOL object=NAME from=TIME to=TIME [detail=TEXT] [site=NAME]"
    ))
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = shell_words::split(text).map_err(malformed)?;
        let Some(tool) = words.first().and_then(|name| name.parse().ok()) else {
            let names: Vec<&str> = Tool::all().map(Tool::name).collect();
            return Err(malformed(format!("the tools are {}", names.join(", "))));
        };
        let mut parts = BTreeMap::new();
        for word in &words[1..] {
            let Some((key, value)) = word.split_once('=').filter(|(key, _)| KEYS.contains(key))
            else {
                return Err(malformed(format!("{} is not known", quoted(word))));
            };
            parts.insert(key, value);
        }
        let optional = |key: &str| parts.get(key).map(|value| (*value).to_owned());
        let needed = |key: &str| optional(key).ok_or_else(|| malformed(format!("it lacks {key}")));
        let time = |key: &str| parse_time(&needed(key)?, &TimeOptions::default());
        let window = Window {
            start: time("from")?,
            end: time("to")?,
        };
        window.check()?;
        Ok(Self {
            tool,
            object: needed("object")?,
            detail: optional("detail"),
            window,
            site: optional("site"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_being_written_and_read() {
        let query: Query = "code object=x from=2026-01-05T10:00:00.5Z to=2026-01-05T11:00:00Z"
            .parse()
            .unwrap();
        for name in ["a b", "it's \"x\"", "to=1999-01-01", "#", "支付\n\\", ""] {
            let query = Query {
                object: name.into(),
                detail: Some(name.into()),
                ..query.clone()
            };
            assert_eq!(query.to_string().parse::<Query>().unwrap(), query);
        }
    }
}
