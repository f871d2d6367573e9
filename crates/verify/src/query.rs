//! One need for data, in a form that `verify probe` can run again.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use probative_core::text::{quoted, shell_word};
use probative_core::{Error, Result};
use probative_history::{TimeOptions, parse_time};
use serde::{Deserialize, Serialize};

use crate::case::{Alert, Window};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Bursts,
    Health,
    Hosts,
    Gateway,
    Volume,
    Errors,
    Changes,
    Dependencies,
    Code,
    RuleHistory,
    HostHistory,
    UserHistory,
    Neighbours,
    HostLogs,
}

impl Tool {
    pub(crate) const FOR_FAULTS: [Self; 9] = [
        Self::Bursts,
        Self::Health,
        Self::Hosts,
        Self::Gateway,
        Self::Volume,
        Self::Errors,
        Self::Changes,
        Self::Dependencies,
        Self::Code,
    ];
    pub(crate) const FOR_FINDINGS: [Self; 5] = [
        Self::RuleHistory,
        Self::HostHistory,
        Self::UserHistory,
        Self::Neighbours,
        Self::HostLogs,
    ];

    pub(crate) fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    /// In words that suggest no answer.
    pub(crate) fn ask(self, object: &str) -> String {
        match self {
            Self::Bursts => format!(
                "How did the calls that {object} makes fare, during the window and after it?"
            ),
            Self::Health => format!(
                "How do the resources, restarts and responses of {object} compare with before?"
            ),
            Self::Hosts => format!("How is any trouble in {object} spread over its hosts?"),
            Self::Gateway => format!("What does the gateway {object} record of the backend?"),
            Self::Volume => {
                format!(
                    "How does the volume of {object} compare with its baseline and with the comparison day?"
                )
            }
            Self::Errors => format!("How do the log lines of {object} compare with before?"),
            Self::Changes => format!("What was changed in {object} in the hours before?"),
            Self::Dependencies => format!("Where around {object} does any deviation begin?"),
            Self::Code => format!("Where does the code of {object} hold the text?"),
            Self::RuleHistory => {
                format!("How did analysts close earlier findings of the rule {object}?")
            }
            Self::HostHistory => {
                format!("How did analysts close earlier findings on the host {object}?")
            }
            Self::UserHistory => {
                format!("How did analysts close earlier findings of the user {object}?")
            }
            Self::Neighbours => {
                format!("How did analysts close the findings around {object} in the day before?")
            }
            Self::HostLogs => {
                format!("How do the log lines of the host {object} compare with before?")
            }
        }
    }
}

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
    pub(crate) fn new(tool: Tool, object: &str, alert: &Alert) -> Self {
        Self {
            tool,
            object: object.to_owned(),
            detail: None,
            window: alert.window,
            site: alert.site.clone(),
        }
    }

    pub(crate) fn with(self, detail: Option<&str>) -> Self {
        Self {
            detail: detail.map(str::to_owned),
            ..self
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, end) = (self.window.start.to_string(), self.window.end.to_string());
        let parts = [
            ("object", Some(&self.object)),
            ("detail", self.detail.as_ref()),
            ("from", Some(&start)),
            ("to", Some(&end)),
            ("site", self.site.as_ref()),
        ];
        write!(formatter, "{}", self.tool.name())?;
        parts.iter().try_for_each(|(key, value)| {
            value.map_or(Ok(()), |value| {
                write!(formatter, " {key}={}", shell_word(value))
            })
        })
    }
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = |cause: String| {
            Error::input(format!(
                "{cause}; a query is TOOL object=NAME from=TIME to=TIME [detail=TEXT] [site=NAME]"
            ))
        };
        let words = shell_words::split(text).map_err(|error| malformed(error.to_string()))?;
        let tools = || {
            Tool::FOR_FAULTS
                .iter()
                .chain(&Tool::FOR_FINDINGS)
                .map(|tool| tool.name())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let tool = words
            .first()
            .and_then(|name| Tool::named(name))
            .ok_or_else(|| malformed(format!("the tools are {}", tools())))?;
        let mut parts = BTreeMap::new();
        for word in &words[1..] {
            let part = word
                .split_once('=')
                .filter(|(key, _)| ["object", "detail", "from", "to", "site"].contains(key));
            parts
                .extend([part.ok_or_else(|| malformed(format!("{} is not known", quoted(word))))?]);
        }
        let needed = |key: &str| {
            parts
                .get(key)
                .copied()
                .ok_or_else(|| malformed(format!("it lacks {key}")))
        };
        let time = |key: &str| parse_time(needed(key)?, &TimeOptions::default());
        let (window, optional) = (
            Window {
                start: time("from")?,
                end: time("to")?,
            },
            |key: &str| parts.get(key).map(|value| (*value).to_owned()),
        );
        window.check()?;
        Ok(Self {
            tool,
            object: needed("object")?.to_owned(),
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
                ..query.clone().with(Some(name))
            };
            assert_eq!(query.to_string().parse::<Query>().unwrap(), query);
        }
    }
}
