//! The reasons for which a run stops early.

use probative_core::{Error, ErrorKind, Message, message, option};
use probative_net::CallError;

/// Why work stopped before its end. What was stored stays, and can be resumed.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Cancelled,
    Budget(Message),
    /// Nothing will work until the user changes something.
    Fatal(Message),
    /// The store failed, and the work can go on once it is back.
    Store(Message),
    /// This agent's part of the run met a long row of failures.
    Hopeless(u32, Message),
}

impl Halt {
    /// Explains a call's failure after which no other call will work.
    pub(crate) fn of_fatal(error: &CallError) -> Self {
        let speaks_of_credit = error.body_mentions(&["credit", "quota", "billing"]);
        let cause = error.message.clone();
        let explained = match error.status.map(|status| status.as_u16()) {
            Some(402) => message!["the agent's credit is spent (", cause, ")"],
            Some(400 | 401 | 403) if !speaks_of_credit => message![
                "the agent refused the key, or none was sent (",
                cause,
                "). Check the key; ",
                option("token_env"),
                " NAME says which environment variable holds it",
            ],
            _ => message!["the agent cannot be used: ", cause],
        };
        Self::Fatal(explained)
    }

    /// Says which of several agents cannot be used.
    #[must_use]
    pub fn at(self, place: impl Into<Message>) -> Self {
        match self {
            Self::Fatal(message) => Self::Fatal(message![place, ": ", message]),
            other => other,
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Store => Self::Store(error.message),
            ErrorKind::Interrupted => Self::Cancelled,
            ErrorKind::Input | ErrorKind::Unavailable => Self::Fatal(error.message),
        }
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::new(ErrorKind::Interrupted, "interrupted"),
            Halt::Store(message) => Self::new(ErrorKind::Store, message),
            Halt::Budget(message) | Halt::Fatal(message) | Halt::Hopeless(_, message) => {
                Self::unavailable(message)
            }
        }
    }
}
