//! The one error type that crosses crates.

use std::fmt;
use std::sync::Arc;

use crate::{Message, message};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose problem an error is. Code decides by this, and never by the message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// Wrong usage or input: the user must change something.
    Input,
    /// The work could not be done, because a source or an agent failed.
    Unavailable,
    /// The database failed. A server or a worker waits for it to come back.
    Store,
    /// The user stopped the work.
    Interrupted,
}

/// An error whose message names the cause and, where there is one, the fix.
#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: Message,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self {
            kind,
            message: message.into(),
            source: None,
        }
    }

    pub fn input(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn unavailable(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// Adds the lower error that caused it, to the end of the message and as its source.
    #[must_use]
    pub fn because(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let message = message![self.message, format!(": {source}")];
        Self {
            kind: self.kind,
            message,
            source: Some(Arc::new(source)),
        }
    }

    /// Says where the error happened, as `place: message`.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        self.map_message(|message| message![format!("{place}: "), message])
    }

    /// Says which option's value is at fault, as `option: message`.
    #[must_use]
    pub fn in_option(self, name: &'static str) -> Self {
        self.map_message(|message| message![crate::option(name), ": ", message])
    }

    /// Adds more to the end of the message.
    #[must_use]
    pub fn and(self, more: impl Into<Message>) -> Self {
        self.map_message(|message| message.and(more))
    }

    #[must_use]
    pub fn map_message(self, change: impl FnOnce(Message) -> Message) -> Self {
        Self {
            message: change(self.message),
            ..self
        }
    }

    /// The first option that the message names: the one at fault, or the one that would mend it.
    pub fn option(&self) -> Option<&'static str> {
        self.message.options().next()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// This is for JSON that we wrote ourselves. A user's JSON gets an [`Error::input`] where it is read.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::unavailable("a stored document is damaged").because(error)
    }
}
