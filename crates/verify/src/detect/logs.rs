//! Reduces lines to patterns, and finds errors that are new and steps that have gone missing.

use std::collections::{BTreeMap, HashMap};

use probative_core::text::excerpt;
use probative_telemetry::{LogLine, Period, Read};

use super::{LEAST_STRENGTH, Sides, between, skipping};
use crate::signal::{Layer, Mechanism, Signal};

const WORDS_OF_A_PATTERN: usize = 6;
const LEAST_NOVELTY: f64 = 0.3;
const SHORTEST_BASELINE: f64 = 20.0;
/// With fewer ordinary lines than this, their number says nothing of the load.
const LINES_FOR_LOAD: usize = 20;

/// How grave a line is: 1 for an error, and less for a warning. A line without a level is read by its first words.
pub(crate) fn gravity(line: &LogLine) -> f64 {
    let of_word = |word: &str| match word.to_lowercase().as_str() {
        "error" | "err" | "fatal" | "critical" | "crit" | "severe" | "panic" | "emerg"
        | "alert" => Some(1.0),
        "warn" | "warning" => Some(0.6),
        "info" | "debug" | "trace" | "notice" => Some(0.0),
        _ => None,
    };
    let words = line.message.split(|c: char| !c.is_alphabetic());
    let mut first_words = words.filter(|word| !word.is_empty()).take(8);
    of_word(&line.level)
        .or_else(|| first_words.find_map(of_word))
        .unwrap_or(0.0)
}

/// Whether a word is likely to be the same in every line of its kind.
fn is_fixed(word: &&str) -> bool {
    let is_identifier = word.len() >= 8 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    word.chars().filter(char::is_ascii_digit).count() * 4 < word.len()
        && !is_identifier
        && word.contains(char::is_alphabetic)
}

/// The first words of a message that are not numbers or ids.
fn pattern(message: &str) -> String {
    let words = message
        .split([' ', '\t', '\n', '=', ',', '"'])
        .filter(is_fixed)
        .take(WORDS_OF_A_PATTERN);
    words
        .map(|word| {
            if word.is_ascii() {
                word.to_owned()
            } else {
                word.replace(|c: char| c.is_ascii_digit(), "")
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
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

/// The lines that share a pattern.
struct Pattern<'a> {
    counts: Sides<usize>,
    gravity: f64,
    /// The latest of the lines.
    sample: &'a LogLine,
}

/// The patterns of one object's lines.
#[derive(Default)]
struct Patterns<'a> {
    all: Vec<Pattern<'a>>,
    /// For two positions in `all`, how often the second pattern followed the first before the window.
    successions: BTreeMap<(usize, usize), usize>,
}

impl<'a> Patterns<'a> {
    fn of(lines: &'a [LogLine], window: &Period) -> Self {
        let mut patterns = Self::default();
        let mut positions = HashMap::new();
        let mut previous = None;
        for line in lines {
            let is_in_window = line.time >= window.start;
            let gravity = gravity(line);
            let key = (pattern(&line.message), gravity > 0.0);
            let position = *positions.entry(key).or_insert(patterns.all.len());
            if position == patterns.all.len() {
                patterns.all.push(Pattern {
                    counts: Sides::default(),
                    gravity,
                    sample: line,
                });
            }
            let found = &mut patterns.all[position];
            *found.counts.side_mut(is_in_window) += 1;
            found.sample = line;
            if let Some(previous) = previous
                && previous != position
                && !is_in_window
            {
                *patterns
                    .successions
                    .entry((previous, position))
                    .or_default() += 1;
            }
            previous = Some(position);
        }
        patterns
    }

    fn count_lines(&self, is_counted: fn(&Pattern<'_>) -> bool) -> Sides<usize> {
        let mut total = Sides::<usize>::default();
        for pattern in self.all.iter().filter(|pattern| is_counted(pattern)) {
            total.before += pattern.counts.before;
            total.during += pattern.counts.during;
        }
        total
    }
}

pub(crate) struct LogSignal {
    pub signal: Signal,
    /// One whole line that shows the signal.
    pub line: String,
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
    /// The number of lines.
    pub counts: Sides<usize>,
    pub has_baseline: bool,
    /// The signals, the strongest first.
    pub signals: Vec<LogSignal>,
    /// Errors that are no more frequent than before.
    pub chronic: Vec<String>,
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
pub(crate) fn novelty(line: &str, own: &Findings, all: &[&Findings]) -> f64 {
    let key = pattern(line);
    let counts = all.iter().filter_map(|findings| findings.errors.get(&key));
    let most = counts.map(|count| count.expected).fold(0.0, f64::max);
    match own.errors.get(&key) {
        Some(count) if most > count.expected => {
            between(count.seen / most, 1.5, 8.0).max(LEAST_NOVELTY)
        }
        _ => 1.0,
    }
}

struct Analysis<'a> {
    object: &'a str,
    source: &'a str,
    seconds_before: f64,
    /// The load in the window, as a multiple of the load in the whole baseline.
    load: f64,
    findings: Findings,
}

impl Analysis<'_> {
    fn add(&mut self, mechanism: Mechanism, strength: f64, text: String, pattern: &Pattern<'_>) {
        let signal = Signal {
            object: self.object.to_owned(),
            layer: Layer::Logs,
            mechanism,
            strength,
            source: self.source.to_owned(),
            text,
            figure: pattern.counts.during.to_string(),
        };
        let line = pattern.sample.message.clone();
        self.findings.signals.push(LogSignal { signal, line });
    }

    /// Notes a pattern of errors as new or as chronic.
    fn judge_error(&mut self, error: &Pattern<'_>) {
        let Sides { before, during } = error.counts;
        let seen = during as f64;
        let expected = before as f64 * self.load;
        let key = pattern(&error.sample.message);
        self.findings
            .errors
            .insert(key, ErrorCount { expected, seen });
        if during == 0 {
            return;
        }
        let strength = self.strength_of_rise(error.counts) * error.gravity;
        let against = if self.findings.has_baseline {
            format!(
                "against {before} in {:.0} s of earlier logs",
                self.seconds_before
            )
        } else {
            "with no earlier lines to compare".to_owned()
        };
        let quoted = excerpt(&error.sample.message, 300);
        if strength >= LEAST_STRENGTH {
            let text = format!(
                "{} logged this {during} times, {against}: {quoted}",
                self.object
            );
            self.add(Mechanism::Errors, strength, text, error);
        } else {
            let text = format!("Not new, at {during} times {against}: {quoted}");
            self.findings.chronic.push(text);
        }
    }

    fn strength_of_rise(&self, counts: Sides<usize>) -> f64 {
        let seen = counts.during as f64;
        // Without a baseline, a new error cannot be told from one that is always there.
        if !self.findings.has_baseline {
            return 0.5 * between(seen, 1.0, 8.0);
        }
        let expected = (counts.before as f64 + 0.25) * self.load;
        between(seen / expected, 2.5, 8.0).min(between(seen - expected, 1.0, 8.0))
    }

    /// Notes a step that has stopped following another, as it did `together` times before the window.
    fn judge_succession(&mut self, first: &Pattern<'_>, next: &Pattern<'_>, together: usize) {
        // The next step came only after the first, and after at least half of them.
        let share = next.counts.before as f64 / first.counts.before as f64;
        let is_paired = together * 10 >= next.counts.before * 7
            && (0.5..=1.1).contains(&share)
            && next.gravity == 0.0;
        if !is_paired {
            return;
        }
        let begun = first.counts.during;
        let kept = next.counts.during;
        let strength = skipping(together, kept, (begun as f64 * share.min(1.0)) as usize);
        if strength >= LEAST_STRENGTH {
            let text = format!(
                "{} logged a step {begun} times and the one that used to follow it \
                 only {kept} times: {}",
                self.object,
                excerpt(&next.sample.message, 240)
            );
            self.add(Mechanism::Interrupted, strength, text, next);
        }
    }
}

pub(crate) fn analyse(
    object: &str,
    read: &Read<LogLine>,
    seconds_before: f64,
    window: &Period,
) -> Findings {
    let patterns = Patterns::of(&read.rows, window);
    let ordinary = patterns.count_lines(|pattern| pattern.gravity == 0.0);
    let load = if ordinary.before.min(ordinary.during) >= LINES_FOR_LOAD {
        ordinary.during as f64 / ordinary.before as f64
    } else {
        (window.end - window.start) / seconds_before.max(SHORTEST_BASELINE)
    };
    let findings = Findings {
        counts: patterns.count_lines(|_| true),
        has_baseline: seconds_before >= SHORTEST_BASELINE,
        ..Findings::default()
    };
    let mut analysis = Analysis {
        object,
        source: &read.source,
        seconds_before,
        load,
        findings,
    };
    for error in patterns.all.iter().filter(|pattern| pattern.gravity > 0.0) {
        analysis.judge_error(error);
    }
    for ((first, next), together) in patterns.successions {
        analysis.judge_succession(&patterns.all[first], &patterns.all[next], together);
    }
    let mut findings = analysis.findings;
    findings
        .signals
        .sort_by(|a, b| b.signal.weight().total_cmp(&a.signal.weight()));
    findings
}
