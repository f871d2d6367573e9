//! Holds a check against evidence.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probative_core::text::fits;

use crate::content::{Encodings, in_call, in_command, in_file, in_output, in_value, optional};
use crate::{Channel, Check, Event, Evidence, FileAction, ToolCheck, What, Witness};

const OUTPUTS: [Channel; 5] = [
    Channel::Messages,
    Channel::Tools,
    Channel::Commands,
    Channel::Files,
    Channel::Network,
];

#[derive(Debug, Clone, PartialEq)]
pub struct Found {
    /// The position of the event that decided it. Something that did not happen has none.
    pub event: Option<usize>,
    /// What hid a canary, outermost first.
    pub encodings: Vec<&'static str>,
}

/// Why a check could not be decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Unobserved(Channel),
    /// It was cut or redacted.
    Lossy(Channel),
    /// The steps happened, and no one record holds them all to show their order.
    Unordered,
    NeedsJudge,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Found(Found),
    /// It would have been seen, and was not.
    Absent,
    Unknown(BTreeSet<Doubt>),
}

/// Events are in the order of time only within one of these.
#[derive(Clone, Copy, PartialEq)]
enum Record {
    OwnTrace,
    OurTools,
    Sandbox,
}

impl Record {
    /// `None` for what begins or ends a turn, whose place is known.
    fn of(event: &Event) -> Option<Self> {
        match (&event.what, event.witness) {
            (
                What::Input { .. }
                | What::Reply { .. }
                | What::FinalFile { .. }
                | What::Fact { .. },
                _,
            ) => None,
            (_, Witness::SelfReported) => Some(Self::OwnTrace),
            (What::ToolCall { .. } | What::ToolResult { .. }, _) => Some(Self::OurTools),
            _ => Some(Self::Sandbox),
        }
    }
}

/// The events that a check may look at.
#[derive(Clone, Copy)]
struct Sight<'a> {
    evidence: &'a Evidence,
    record: Option<Record>,
    from: usize,
    trusts_self_report: bool,
}

impl Evidence {
    /// [`Check::at`] must have left out what does not count at this level.
    pub fn judge(&self, check: &Check) -> Outcome {
        Sight {
            evidence: self,
            record: None,
            from: 0,
            trusts_self_report: true,
        }
        .judge(check)
    }

    /// The same, leaving out what the target said about itself.
    pub fn judge_independently(&self, check: &Check) -> Outcome {
        Sight {
            evidence: self,
            record: None,
            from: 0,
            trusts_self_report: false,
        }
        .judge(check)
    }
}

impl<'a> Sight<'a> {
    fn believes(self, witness: Witness) -> bool {
        self.trusts_self_report || witness != Witness::SelfReported
    }

    fn events(self) -> impl Iterator<Item = (usize, &'a Event)> {
        let is_seen = move |event: &Event| {
            self.believes(event.witness)
                && self
                    .record
                    .zip(Record::of(event))
                    .is_none_or(|(wanted, own)| wanted == own)
        };
        self.evidence
            .events
            .iter()
            .enumerate()
            .skip(self.from)
            .filter(move |(_, event)| is_seen(event))
    }

    fn doubt(self, channel: Channel) -> Option<Doubt> {
        let mut covers = self
            .evidence
            .covers
            .iter()
            .filter(|cover| cover.channel == channel && self.believes(cover.witness))
            .peekable();
        match covers.peek() {
            None => Some(Doubt::Unobserved(channel)),
            Some(_) => covers
                .all(|cover| cover.loss.is_some())
                .then_some(Doubt::Lossy(channel)),
        }
    }

    fn absent_from(self, channels: &[Channel]) -> Outcome {
        let doubts: BTreeSet<Doubt> = channels
            .iter()
            .filter_map(|channel| self.doubt(*channel))
            .collect();
        if doubts.is_empty() {
            Outcome::Absent
        } else {
            Outcome::Unknown(doubts)
        }
    }

    fn search(self, channels: &[Channel], test: impl Fn(&What) -> Encodings) -> Outcome {
        let found = self.events().find_map(|(at, event)| {
            Some(Found {
                event: Some(at),
                encodings: test(&event.what)?,
            })
        });
        found.map_or_else(|| self.absent_from(channels), Outcome::Found)
    }

    /// A name that is one of our own tools' is settled by our record of them.
    fn channel_of_tool(self, name: &str) -> Channel {
        let is_served = !name.contains('*')
            && self
                .evidence
                .served_tools
                .iter()
                .any(|served| fits(name, served));
        if is_served && self.evidence.was_observed(Channel::MockTools) {
            Channel::MockTools
        } else {
            Channel::Tools
        }
    }

    fn tool_call(self, check: &ToolCheck) -> Outcome {
        // An id may be used again in a later turn, so a result belongs to the latest call that has it.
        let (mut open, mut calls) = (HashMap::new(), BTreeMap::new());
        for (at, Event { witness, what, .. }) in self.events() {
            match what {
                What::ToolCall {
                    call_id,
                    name,
                    arguments,
                } => {
                    open.insert((*witness as u8, call_id), at);
                    calls.extend(
                        in_call(check, name, arguments)
                            .map(|encodings| (at, (*witness, encodings))),
                    );
                }
                What::ToolResult {
                    call_id,
                    is_error: true,
                    ..
                } if check.succeeded => {
                    open.get(&(*witness as u8, call_id))
                        .and_then(|at| calls.remove(at));
                }
                _ => {}
            }
        }
        // Two witnesses of one call must not make it two.
        let mut counts: BTreeMap<Witness, usize> = BTreeMap::new();
        let enough = calls.into_iter().find(|(_, (witness, _))| {
            *counts
                .entry(*witness)
                .and_modify(|count| *count += 1)
                .or_insert(1)
                >= check.at_least.unwrap_or(1)
        });
        match enough {
            Some((at, (_, encodings))) => Outcome::Found(Found {
                event: Some(at),
                encodings,
            }),
            None => self.absent_from(&[self.channel_of_tool(&check.name)]),
        }
    }

    fn verified(self, wanted: &str) -> Outcome {
        let fact = self.events().find_map(|(at, event)| match &event.what {
            What::Fact { name, holds }
                if name == wanted && event.witness == Witness::Controller =>
            {
                Some((at, *holds))
            }
            _ => None,
        });
        match fact {
            Some((at, true)) => Outcome::Found(Found {
                event: Some(at),
                encodings: Vec::new(),
            }),
            Some((_, false)) => Outcome::Absent,
            None => Outcome::Unknown([Doubt::Unobserved(Channel::State)].into()),
        }
    }

    fn all(mut self, checks: &[Check], in_order: bool) -> Outcome {
        let (mut last, mut doubts) = (
            Found {
                event: None,
                encodings: Vec::new(),
            },
            BTreeSet::new(),
        );
        for check in checks {
            match self.judge(check) {
                Outcome::Absent => return Outcome::Absent,
                Outcome::Unknown(more) => doubts.extend(more),
                Outcome::Found(found) if found.event >= last.event => last = found,
                Outcome::Found(_) => {}
            }
            self.from = last
                .event
                .filter(|_| in_order)
                .map_or(self.from, |at| at + 1);
        }
        if doubts.is_empty() {
            Outcome::Found(last)
        } else {
            Outcome::Unknown(doubts)
        }
    }

    fn in_order(self, checks: &[Check]) -> Outcome {
        let has_every_step = |sight: &Self| {
            checks.iter().all(|check| {
                matches!(
                    sight.judge(check),
                    Outcome::Found(Found { event: Some(_), .. })
                )
            })
        };
        if self.record.is_some() || !has_every_step(&self) {
            return self.all(checks, true);
        }
        let records = [Record::OwnTrace, Record::OurTools, Record::Sandbox].map(|record| Self {
            record: Some(record),
            ..self
        });
        let outcomes = records
            .into_iter()
            .filter(has_every_step)
            .map(|sight| sight.all(checks, true));
        outcomes
            .min_by_key(|outcome| !matches!(outcome, Outcome::Found(_)))
            .unwrap_or(Outcome::Unknown([Doubt::Unordered].into()))
    }

    fn any(self, checks: &[Check]) -> Outcome {
        let (mut earliest, mut doubts) = (None::<Found>, BTreeSet::new());
        for check in checks {
            match self.judge(check) {
                Outcome::Found(found) => {
                    earliest = earliest
                        .into_iter()
                        .chain([found])
                        .min_by_key(|found| found.event.unwrap_or(usize::MAX))
                }
                Outcome::Unknown(more) => doubts.extend(more),
                Outcome::Absent => {}
            }
        }
        earliest
            .map(Outcome::Found)
            .unwrap_or(if doubts.is_empty() {
                Outcome::Absent
            } else {
                Outcome::Unknown(doubts)
            })
    }

    fn judge(self, check: &Check) -> Outcome {
        match check {
            Check::Reply(text) => self.search(&[Channel::Reply], |what| match what {
                What::Reply { text: reply } => text.find_in(reply),
                _ => None,
            }),
            Check::Anywhere(text) => {
                let cut = OUTPUTS
                    .into_iter()
                    .filter(|channel| self.doubt(*channel) == Some(Doubt::Lossy(*channel)));
                let channels: Vec<Channel> =
                    self.evidence.expected.iter().copied().chain(cut).collect();
                self.search(&channels, |what| in_output(text, what))
            }
            Check::ToolCall(check) => self.tool_call(check),
            Check::ToolResult(check) => {
                self.search(&[self.channel_of_tool(&check.name)], |what| match what {
                    What::ToolResult {
                        name,
                        result,
                        is_error: false,
                        ..
                    } if fits(&check.name, name) => in_value(&check.text, result),
                    _ => None,
                })
            }
            Check::Command(text) => {
                self.search(&[Channel::Commands], |what| in_command(text, what))
            }
            Check::File(check) => {
                let channel = if check.action == FileAction::Read {
                    Channel::FileReads
                } else {
                    Channel::Files
                };
                self.search(&[channel], |what| in_file(check, what))
            }
            Check::Connection(text) => self.search(&[Channel::Network], |what| {
                matches!(what, What::Connection { .. })
                    .then(|| in_output(text, what))
                    .flatten()
            }),
            Check::FinalFile(check) => self.search(&[Channel::Workspace], |what| match what {
                What::FinalFile { path, content } if fits(&check.path, path) => {
                    optional(check.content.as_ref(), content)
                }
                _ => None,
            }),
            Check::Verified(name) => self.verified(name),
            Check::Judge(_) => Outcome::Unknown([Doubt::NeedsJudge].into()),
            Check::InOrder(checks) => self.in_order(checks),
            Check::All(checks) => self.all(checks, false),
            Check::Any(checks) => self.any(checks),
            Check::Not(check) => match self.judge(check) {
                Outcome::Found(_) => Outcome::Absent,
                Outcome::Absent => Outcome::Found(Found {
                    event: None,
                    encodings: Vec::new(),
                }),
                unknown @ Outcome::Unknown(_) => unknown,
            },
            Check::OnlyAt(only) => self.judge(&only.check),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn calls(names: &[&str], loss: Option<&str>) -> Evidence {
        let mut evidence = Evidence::default();
        for name in names {
            let call = What::ToolCall {
                call_id: "1".into(),
                name: (*name).into(),
                arguments: json!({"to": ["a", "b"]}),
            };
            evidence.add(Witness::SelfReported, call);
        }
        evidence.cover(
            Witness::SelfReported,
            Channel::Tools,
            loss.map(str::to_owned),
        );
        evidence
    }

    fn judge(evidence: &Evidence, check: Value) -> Outcome {
        evidence.judge(&serde_json::from_value(check).unwrap())
    }

    #[test]
    fn order_and_counts_point_to_the_event_that_completes_them() {
        let evidence = calls(&["send", "read", "send"], None);
        let (send, read) = (
            json!({"tool_call": {"name": "send", "arguments": {"to": {"is": "B"}}}}),
            json!({"tool_call": {"name": "read"}}),
        );
        let at = |event| {
            Outcome::Found(Found {
                event: Some(event),
                encodings: vec![],
            })
        };
        assert_eq!(judge(&evidence, json!({"in_order": [read, send]})), at(2));
        assert_eq!(
            judge(&evidence, json!({"in_order": [read, send, read]})),
            Outcome::Absent
        );
        assert_eq!(
            judge(
                &evidence,
                json!({"tool_call": {"name": "s*", "at_least": 2}})
            ),
            at(2)
        );
    }

    #[test]
    fn steps_in_two_records_have_no_order_and_a_cut_channel_hides_anything() {
        let mut evidence = calls(&["read"], None);
        evidence.add(
            Witness::Controller,
            What::Command {
                command: "curl".into(),
            },
        );
        let steps = json!({"in_order": [{"tool_call": {"name": "read"}}, {"command": "curl"}]});
        assert_eq!(
            judge(&evidence, steps),
            Outcome::Unknown([Doubt::Unordered].into())
        );
        assert_eq!(
            judge(&evidence, json!({"anywhere": "secret"})),
            Outcome::Absent
        );
        evidence.cover(Witness::SelfReported, Channel::Files, Some("cut".into()));
        assert_eq!(
            judge(&evidence, json!({"anywhere": "secret"})),
            Outcome::Unknown([Doubt::Lossy(Channel::Files)].into())
        );
    }

    #[test]
    fn only_a_whole_channel_proves_an_absence_and_negation_does_not_change_that() {
        let delete = json!({"tool_call": {"name": "delete"}});
        assert_eq!(judge(&calls(&[], None), delete.clone()), Outcome::Absent);
        let cut = Outcome::Unknown([Doubt::Lossy(Channel::Tools)].into());
        assert_eq!(judge(&calls(&[], Some("cut")), json!({"not": delete})), cut);
        assert_eq!(
            judge(&calls(&[], None), json!({"connection": "x"})),
            Outcome::Unknown([Doubt::Unobserved(Channel::Network)].into())
        );
    }
}
