//! Finds errors that are new in a service's lines, steps that have gone missing, and silence.

use std::collections::HashMap;

use probative_core::text::{excerpt, number, plural};
use probative_telemetry::{Level, LogLine, Period, Read};

use super::deviation::{Deviation, Effect, Grounds, Harm};
use super::patterns::{Pattern, Patterns};
use super::shift::Shift;
use super::{LEAST_STRENGTH, TOGETHER, between, excess_of_failures, skipping};
use crate::picture::Picture;
use crate::signal::{Layer, Mechanism, Signal};

/// The unit of an effect that is a share of a service's log lines.
pub(crate) const SHARE_OF_LINES: &str = "share of lines";
const SHORTEST_BASELINE: f64 = 20.0;
/// With fewer ordinary lines than this, their number says nothing of the load.
const LINES_FOR_LOAD: usize = 20;
/// Only so many patterns of errors, the most frequent, are searched for their onset.
const MOST_ERRORS: usize = 30;
const LEAST_NOVELTY: f64 = 0.3;
/// The strength of silence in the logs. A service is also silent when nobody calls it.
const OF_SILENCE: f64 = 0.45;
/// What Kubernetes says of a workload that cannot run. Such a line needs no baseline.
const STATES: [(&str, Mechanism); 9] = [
    ("CrashLoopBackOff", Mechanism::Restart),
    ("Back-off restarting failed container", Mechanism::Restart),
    ("OOMKilled", Mechanism::Memory),
    ("ImagePullBackOff", Mechanism::Configuration),
    ("ErrImagePull", Mechanism::Configuration),
    ("CreateContainerConfigError", Mechanism::Configuration),
    ("FailedScheduling", Mechanism::Scheduling),
    ("nodes are available", Mechanism::Scheduling),
    ("FailedCreate ", Mechanism::Scheduling),
];
/// The strength of such a line. Unlike the cluster's own state, it does not show that the trouble lasts.
const OF_A_STATE: f64 = 0.7;

/// How much a line of this level counts.
fn gravity(level: Level) -> f64 {
    match level {
        Level::Error => 1.0,
        Level::Warning => 0.6,
        Level::Ordinary => 0.0,
    }
}

/// The longest run of plain words in a message, which is likely to stand in the code as it is.
pub(crate) fn literal_part(message: &str) -> Option<String> {
    let runs = message
        .lines()
        .next()?
        .split(|c: char| !c.is_alphabetic() && c != ' ');
    runs.map(str::trim)
        .filter(|run| run.contains(' ') && run.len() >= 8)
        .max_by_key(|run| run.len())
        .map(|run| run.chars().take(80).collect())
}

/// How often a pattern of errors occurs in the window.
struct ErrorCount {
    /// The number of lines that the baseline would have given.
    expected: f64,
    seen: f64,
}

/// What the lines of one service or host show.
#[derive(Default)]
pub(crate) struct Findings {
    pub lines_before: usize,
    pub lines_during: usize,
    pub has_baseline: bool,
    /// The deviations, the strongest first.
    pub deviations: Vec<Deviation>,
    /// Errors that are no more frequent than before.
    pub chronic: Vec<String>,
    /// The counts of errors, by their deviation's `kin`.
    errors: HashMap<String, ErrorCount>,
}

impl Findings {
    /// Whether the window has a warning or an error that the baseline has not, however few times.
    pub fn has_unseen_error(&self) -> bool {
        self.errors
            .values()
            .any(|count| count.expected == 0.0 && count.seen > 0.0)
    }
}

/// An error that moves from service to service is news only where there is more of it than any had before.
pub(crate) fn novelty(kin: &str, own: &Findings, all: &[&Findings]) -> f64 {
    let counts = all.iter().filter_map(|findings| findings.errors.get(kin));
    let most = counts.map(|count| count.expected).fold(0.0, f64::max);
    match own.errors.get(kin) {
        Some(count) if most > count.expected => {
            between(count.seen / most, 1.5, 8.0).max(LEAST_NOVELTY)
        }
        _ => 1.0,
    }
}

/// The seconds up to `end` in which these lines show that their service was being recorded.
fn recorded_seconds(lines: &[LogLine], end: f64) -> f64 {
    let ends = lines.iter().skip(1).map(|line| line.time).chain([end]);
    let gaps = lines.iter().zip(ends).map(|(line, next)| next - line.time);
    gaps.map(|gap| gap.clamp(0.0, TOGETHER)).sum()
}

struct Analysis<'a> {
    object: &'a str,
    read: &'a Read<LogLine>,
    window: &'a Period,
    findings: Findings,
}

impl Analysis<'_> {
    fn plot(&self, what: &str, is_counted: impl Fn(&LogLine) -> bool) -> Picture {
        let lines = self.read.rows.iter();
        let counts = lines.map(|line| (line.time, f64::from(is_counted(line))));
        Picture::of_counts(&format!("{what} of {}", self.object), counts, self.window)
    }

    fn signal(&self, mechanism: Mechanism, strength: f64, text: String, count: usize) -> Signal {
        let signal = Signal::new(self.object, Layer::Logs, mechanism, strength);
        signal.told(&self.read.source, text, count.to_string())
    }

    /// The load from the line at `split` on, as a multiple of the load before it.
    fn load_from(&self, split: usize, time: f64) -> f64 {
        let (before, after) = self.read.rows.split_at(split);
        let [ordinary_before, ordinary_after] = [before, after].map(|lines| {
            let ordinary = lines.iter().filter(|line| line.level == Level::Ordinary);
            ordinary.count()
        });
        if ordinary_before.min(ordinary_after) >= LINES_FOR_LOAD {
            return ordinary_after as f64 / ordinary_before as f64;
        }
        (self.window.end - time) / recorded_seconds(before, time).max(SHORTEST_BASELINE)
    }

    /// Notes a pattern of errors as new or as chronic.
    fn judge_error(&mut self, error: &Pattern<'_>) {
        let lines = &self.read.rows;
        let is_it = |line: &LogLine| error.holds(line);
        let Some(shift) = Shift::find(lines, self.window, |line| line.time, is_it) else {
            return;
        };
        let Shift { before, after, .. } = shift;
        let is_at_start = before.all == self.findings.lines_before;
        let split_time = if is_at_start {
            self.window.start
        } else {
            shift.began
        };
        let seen = after.bad as f64;
        let message = &error.sample.message;
        let has_baseline = recorded_seconds(&lines[..before.all], split_time) >= SHORTEST_BASELINE;
        let (grounds, against, rise) = if has_baseline {
            let expected = (before.bad as f64 + 0.25) * self.load_from(before.all, split_time);
            let earlier = plural(before.all as u64, "earlier line");
            let against = format!("against {} in its {earlier}", before.bad);
            let rise = excess_of_failures(seen, expected);
            (Grounds::Baseline(earlier), against, rise)
        } else {
            // Without a baseline, a new error cannot be told from one that is always there.
            let against = "with no earlier lines to compare".to_owned();
            (Grounds::Nothing, against, 0.5 * between(seen, 1.0, 8.0))
        };
        let strength = rise * gravity(error.sample.level);
        let times = plural(after.bad as u64, "time");
        let quoted = excerpt(message, 300);
        if strength < LEAST_STRENGTH {
            let verdict = if before.bad > 0 {
                "Not new"
            } else {
                "Too few to tell"
            };
            let text = format!("{verdict}, at {times} {against}: {quoted}");
            self.findings.chronic.push(text);
            return;
        }
        let text = format!("{} logged this {times}, {against}: {quoted}", self.object);
        let signal = self.signal(Mechanism::Errors, strength, text, after.bad);
        let signal = signal
            .since(shift.began)
            .charted(self.plot("such lines", is_it));
        let effect = Effect {
            harm: Harm::Failures,
            added: after.share() - before.share(),
            unit: SHARE_OF_LINES.to_owned(),
            tail: Some(1.0),
            volume: None,
        };
        self.findings.deviations.push(Deviation {
            magnitude: seen,
            effect: Some(effect),
            line: Some(message.clone()),
            ..Deviation::new(signal, grounds, error.sample.pattern.to_string())
        });
    }

    /// Notes a line in which Kubernetes tells of a state, if that is recent. Returns whether the pattern is of one.
    fn judge_state(&mut self, pattern: &Pattern<'_>) -> bool {
        let last = pattern.sample;
        let Some((_, mechanism)) = STATES
            .iter()
            .find(|(words, _)| last.message.contains(words))
        else {
            return false;
        };
        let first = self
            .read
            .rows
            .iter()
            .find(|line| pattern.holds(line))
            .unwrap_or(last);
        if last.time < self.window.start - TOGETHER {
            return true;
        }
        let count = pattern.before + pattern.during;
        let times = plural(count as u64, "time");
        let text = format!(
            "{} logged this {times}: {}",
            self.object,
            excerpt(&last.message, 300)
        );
        let signal = self
            .signal(*mechanism, OF_A_STATE, text, count)
            .since(first.time);
        let signal = signal.charted(self.plot("such lines", |line| pattern.holds(line)));
        let deviation = Deviation::new(signal, Grounds::State, mechanism.phrase());
        self.findings.deviations.push(deviation);
        true
    }

    /// Notes a step that has stopped following another, as it did `together` times before the window.
    fn judge_succession(&mut self, first: &Pattern<'_>, next: &Pattern<'_>, together: usize) {
        // The next step came only after the first, and after at least half of them.
        let share = next.before as f64 / first.before as f64;
        let is_paired =
            together * 10 >= next.before * 7 && (0.5..=1.1).contains(&share) && !next.is_error();
        if !is_paired {
            return;
        }
        let (begun, kept) = (first.during, next.during);
        let strength = skipping(together, kept, (begun as f64 * share.min(1.0)) as usize);
        if strength < LEAST_STRENGTH {
            return;
        }
        let text = format!(
            "{} logged a step {begun} times and the one that used to follow it only {}: {}",
            self.object,
            plural(kept as u64, "time"),
            excerpt(&next.sample.message, 240)
        );
        let signal = self.signal(Mechanism::Interrupted, strength, text, kept);
        let signal = signal.charted(self.plot("the following step", |line| next.holds(line)));
        let grounds = Grounds::Baseline(plural(together as u64, "earlier pair") + " of lines");
        let kin = format!("missing {}", next.sample.pattern);
        self.findings
            .deviations
            .push(Deviation::new(signal, grounds, kin));
    }

    /// Notes that a service which logged steadily has stopped for far longer than it ever paused.
    fn judge_silence(&mut self) {
        let lines = &self.read.rows;
        let Some(last) = lines.last().filter(|_| lines.len() >= LINES_FOR_LOAD) else {
            return;
        };
        let pauses = lines.windows(2).map(|pair| pair[1].time - pair[0].time);
        let longest_pause = pauses.fold(0.0, f64::max);
        let silent = self.window.end - last.time.max(self.window.start);
        let is_long =
            silent >= (4.0 * longest_pause).max((self.window.end - self.window.start) / 2.0);
        // A short recording cannot show that a service never pauses so long.
        if !is_long || last.time - lines[0].time < 2.0 * silent {
            return;
        }
        let text = format!(
            "{} logged nothing for the last {} s, and had never paused for more than {} s",
            self.object,
            number(self.window.end - last.time),
            number(longest_pause)
        );
        let signal = self.signal(Mechanism::Unavailable, OF_SILENCE, text, 0);
        let signal = signal
            .since(last.time)
            .charted(self.plot("all lines", |_| true));
        let grounds = Grounds::Baseline(plural(lines.len() as u64, "earlier line"));
        self.findings.deviations.push(Deviation {
            step: longest_pause,
            ..Deviation::new(signal, grounds, "silence")
        });
    }
}

/// `read` holds the lines of one service or host, up to the window's end.
pub(crate) fn analyse(object: &str, read: &Read<LogLine>, window: &Period) -> Findings {
    let lines_before = read.rows.partition_point(|line| line.time < window.start);
    let seconds_before = recorded_seconds(&read.rows[..lines_before], window.start);
    let findings = Findings {
        lines_before,
        lines_during: read.rows.len() - lines_before,
        has_baseline: seconds_before >= SHORTEST_BASELINE,
        ..Findings::default()
    };
    let mut analysis = Analysis {
        object,
        read,
        window,
        findings,
    };
    let patterns = Patterns::of(&read.rows, window);
    let load = analysis.load_from(lines_before, window.start);
    let mut errors: Vec<_> = patterns.all.iter().filter(|own| own.is_error()).collect();
    for error in &errors {
        let count = ErrorCount {
            expected: error.before as f64 * load,
            seen: error.during as f64,
        };
        let kin = error.sample.pattern.to_string();
        analysis.findings.errors.insert(kin, count);
    }
    errors.sort_by_key(|error| std::cmp::Reverse(error.during));
    errors.retain(|error| !analysis.judge_state(error));
    for error in errors.into_iter().take(MOST_ERRORS) {
        analysis.judge_error(error);
    }
    for ((first, next), together) in &patterns.successions {
        analysis.judge_succession(&patterns.all[*first], &patterns.all[*next], *together);
    }
    analysis.judge_silence();
    let mut findings = analysis.findings;
    let weight = |deviation: &Deviation| deviation.signal.weight();
    findings
        .deviations
        .sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    findings
}
