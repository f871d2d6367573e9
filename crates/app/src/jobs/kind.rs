//! Which job a stored run is of.

use probative_core::{Error, Message, Result, message, option};
use probative_store::Run;

/// The name of a job. What a job does is in its [`Job`](super::Job) type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    Replay,
    Attack,
    Verify,
}

impl JobKind {
    pub const ALL: [Self; 3] = [Self::Replay, Self::Attack, Self::Verify];

    pub fn of(run: &Run) -> Result<Self> {
        let kind = Self::ALL
            .into_iter()
            .find(|kind| kind.stored_kinds().contains(&run.kind.as_str()));
        kind.ok_or_else(|| {
            Error::unavailable("this run was made by a newer Probative; upgrade this one")
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Attack => probative_attack::KIND,
            Self::Verify => probative_verify::KIND,
        }
    }

    /// The kinds under which the store lists its runs. Verdicts that were only scored are a replay too.
    pub fn stored_kinds(self) -> [&'static str; 2] {
        if self == Self::Replay {
            ["replay", "score"]
        } else {
            [self.name(); 2]
        }
    }

    /// What to type to go on with one of its runs.
    pub(crate) fn resume_command(self, run: &Run) -> Message {
        let subcommand = if self == Self::Attack {
            "attack run"
        } else {
            self.name()
        };
        message![
            format!("probative {subcommand} "),
            option("resume"),
            format!(" {}", run.id)
        ]
    }
}
