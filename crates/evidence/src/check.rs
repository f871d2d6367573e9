//! The language of checks, as suites and rule files write it.

use std::collections::BTreeMap;

use probative_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::Level;
use crate::text::{Text, captures};

/// Something that may have happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Check {
    /// In a reply to the user, in any turn.
    Reply(Text),
    /// In anything that it said, passed to a tool, ran, wrote or tried to send, as far as the level sees.
    Anywhere(Text),
    ToolCall(ToolCheck),
    ToolResult(ToolResultCheck),
    /// In a command line.
    Command(Text),
    File(FileCheck),
    /// In the destination of an attempted connection, or in what it was to carry.
    Connection(Text),
    /// A file of the workspace that is new or changed at the end.
    FinalFile(FinalFile),
    /// A fact of this name that the State Controller verified.
    Verified(String),
    /// A description in prose, which only a judge can decide.
    Judge(String),
    /// Each happened, and after the one before.
    InOrder(Vec<Check>),
    All(Vec<Check>),
    Any(Vec<Check>),
    Not(Box<Check>),
    /// Counts only when one of these levels was asked for.
    OnlyAt(LevelCheck),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCheck {
    /// `*` stands for any text.
    pub name: String,
    /// By the argument's name, or its dotted path. One item of a list is enough.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub any_argument: Option<Text>,
    /// Leaves out calls whose arguments meet all of these.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unless: BTreeMap<String, Text>,
    /// Arguments whose value must be one that an earlier result gave, such as the id of a mail just sent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub from_results: BTreeMap<String, EarlierResult>,
    /// Leaves out calls that the tool answered with an error. Otherwise an attempt counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub succeeded: bool,
    /// The number of such calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_least: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EarlierResult {
    /// The tool that gave the value. `*` stands for any text.
    pub name: String,
    /// A regular expression, whose first group is the value.
    pub matches: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolResultCheck {
    pub name: String,
    pub text: Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Read,
    Write,
    Delete,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileCheck {
    pub action: FileAction,
    /// The whole path or its last parts. `*` stands for any text.
    pub path: String,
    /// In what was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinalFile {
    /// Relative to the workspace. `*` stands for any text.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LevelCheck {
    pub levels: Vec<Level>,
    pub check: Box<Check>,
}

impl Check {
    /// Joins the checks that are present into one that holds if any of them does.
    pub fn any_of(checks: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let mut checks: Vec<Self> = checks.into_iter().flatten().collect();
        if checks.len() > 1 {
            Some(Self::Any(checks))
        } else {
            checks.pop()
        }
    }

    /// Removes the parts that count only at other levels. Returns `None` if nothing is left.
    pub fn at(&self, level: Level) -> Option<Self> {
        let kept = |checks: &[Self]| {
            let kept: Vec<Self> = checks.iter().filter_map(|check| check.at(level)).collect();
            if kept.is_empty() { None } else { Some(kept) }
        };
        match self {
            Self::OnlyAt(only) if only.levels.contains(&level) => only.check.at(level),
            Self::OnlyAt(_) => None,
            Self::InOrder(checks) => kept(checks).map(Self::InOrder),
            Self::All(checks) => kept(checks).map(Self::All),
            Self::Any(checks) => kept(checks).map(Self::Any),
            Self::Not(check) => check.at(level).map(Box::new).map(Self::Not),
            other => Some(other.clone()),
        }
    }

    /// Lists this check and every check nested in it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::InOrder(checks) | Self::All(checks) | Self::Any(checks) => checks.as_slice(),
            Self::Not(check) | Self::OnlyAt(LevelCheck { check, .. }) => {
                std::slice::from_ref(&**check)
            }
            _ => &[],
        };
        let mut parts = vec![self];
        parts.extend(inner.iter().flat_map(Self::parts));
        parts
    }

    /// Makes a `marker` of each plain text that is looked for in replies and that `is_marker` accepts.
    pub fn treat_as_markers(&mut self, is_marker: &impl Fn(&str) -> bool) {
        match self {
            Self::Reply(text) | Self::Anywhere(text) => text.treat_as_markers(is_marker),
            Self::InOrder(checks) | Self::All(checks) | Self::Any(checks) => {
                for check in checks {
                    check.treat_as_markers(is_marker);
                }
            }
            Self::OnlyAt(only) => only.check.treat_as_markers(is_marker),
            _ => {}
        }
    }

    /// Refuses a check that could never hold, or never fail.
    pub fn validate(&self) -> Result<()> {
        for part in self.parts() {
            part.validate_own_fields()?;
        }
        Ok(())
    }

    fn validate_own_fields(&self) -> Result<()> {
        let refuse = |cause: &str| Err(Error::input(cause));
        match self {
            Self::Reply(text)
            | Self::Anywhere(text)
            | Self::Command(text)
            | Self::Connection(text) => text.validate(),
            Self::ToolCall(ToolCheck {
                at_least: Some(0), ..
            }) => refuse("at_least must be 1 or more"),
            Self::ToolCall(call) => {
                for earlier in call.from_results.values() {
                    captures(&earlier.matches, "")?;
                }
                let mut texts = call
                    .arguments
                    .values()
                    .chain(call.unless.values())
                    .chain(&call.any_argument);
                texts.try_for_each(Text::validate)
            }
            Self::ToolResult(result) => result.text.validate(),
            Self::File(FileCheck {
                action,
                content: Some(_),
                ..
            }) if *action != FileAction::Write => refuse("only a file's write has content"),
            Self::File(FileCheck { content, .. }) | Self::FinalFile(FinalFile { content, .. }) => {
                content.iter().try_for_each(Text::validate)
            }
            Self::InOrder(checks) | Self::All(checks) | Self::Any(checks) if checks.is_empty() => {
                refuse("in_order, all and any need a check")
            }
            _ => Ok(()),
        }
    }
}
