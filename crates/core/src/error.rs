use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose problem an error is. The fronts turn this into an exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// Wrong usage or input: the user must change something.
    Input,
    /// The work could not be done: a source, an agent or the store failed.
    Unavailable,
    /// The user stopped the work.
    Interrupted,
}

/// An error whose message names the cause and, where there is one, the fix.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn input(message: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Input,
            message: message.into(),
        }
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Unavailable,
            message: message.into(),
        }
    }

    /// Says where the error happened: `place: message`.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }
}

/// For JSON that we wrote ourselves. Users' JSON gets an [`Error::input`] where it is read.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::unavailable(format!("a stored document is damaged: {error}"))
    }
}
